//! What a client tells of its sessions outside its hooks. Nothing of it is stored.

use std::path::PathBuf;

use crate::record::{Activity, Millis, ProcessId};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Label {
    /// `Facts::name`.
    pub client: &'static str,
    pub project: String,
    /// What the client resumes the session by.
    pub client_id: String,
    pub folder: Option<PathBuf>,
    /// Only one that the user gave. One that the client made is prompt text.
    pub title: Option<String>,
    /// The client's own folder, where this environment names another.
    pub other_home: Option<PathBuf>,
    /// The command that opens it, if it runs with no terminal.
    pub attach: Option<String>,
}

impl Label {
    /// With no folder, the project may be a whole path with dashes, in which no one can tell where its last part begins.
    pub fn is_of_project(&self, name: &str) -> bool {
        let (project, name) = (self.project.to_lowercase(), name.to_lowercase());
        project == name || (self.folder.is_none() && format!("-{project}").ends_with(&format!("-{}", dashed(&name))))
    }
}

pub fn dashed(path: &str) -> String {
    let dash = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    path.encode_utf16().map(dash).collect()
}

/// The session that a client's process has, or had when it was killed.
pub struct OpenSession {
    pub label: Label,
    pub process: ProcessId,
    pub activity: Option<Activity>,
    /// When the activity began, in Unix time.
    pub changed_at: Option<Millis>,
    pub reports_interrupts: bool,
    /// What the client says of it, where donewatch does not know the words.
    pub unknown_status: Option<String>,
}
