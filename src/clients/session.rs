//! What a client reveals about its sessions outside its hooks. None of it is stored.

use std::path::{Path, PathBuf};

use super::facts::Facts;
use crate::core::record::{Activity, ErrorClass, Millis, ProcessId};
use crate::platform::files::names_in;
use crate::storage::config::home_dir;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Label {
    /// The client's name, as in `Facts::name`.
    pub client: &'static str,
    pub project: String,
    /// The id by which the client resumes the session. It is empty if the client's process does not give it.
    pub client_id: String,
    pub folder: Option<PathBuf>,
    /// The title that the user gave the session. A title that the client made is prompt text, and is left out.
    pub title: Option<String>,
    /// The client folder that holds the session, if this environment names a different one.
    pub other_home: Option<PathBuf>,
    /// The command that opens the session, if it runs with no terminal.
    pub attach: Option<String>,
}

impl Label {
    pub(super) fn in_folder(facts: &Facts, client_id: &str, folder: Option<PathBuf>) -> Self {
        let project = folder.as_deref().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned();
        Self { client: facts.name, project, client_id: client_id.into(), folder, ..Self::default() }
    }

    /// Makes a label from the name of each transcript in `projects/DASHED-PATH/below`.
    /// The time that this takes grows with the number of transcripts.
    pub(super) fn of_transcripts(facts: &Facts, projects: &Path, below: &str) -> Vec<Self> {
        let list = |folder: &Path| names_in(folder).unwrap_or_default();
        let (home, mut labels) = (dashed(&home_dir().unwrap_or_default().to_string_lossy()), Vec::new());
        for name in list(projects) {
            let project = name.strip_prefix(&format!("{home}-")).unwrap_or(&name).trim_start_matches('-');
            for id in list(&projects.join(&name).join(below)).iter().filter_map(|name| name.strip_suffix(".jsonl")) {
                labels.push(Self { project: project.into(), ..Self::in_folder(facts, id, None) });
            }
        }
        labels
    }

    /// Whether the session belongs to the named project.
    /// With no folder, `project` may be a whole path with dashes for slashes, so a match at its end counts too.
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
    /// The client's own words for the status, if donewatch does not know them.
    pub unknown_status: Option<String>,
    pub sign: Option<Sign>,
}

/// The current state of a client that must be polled. It has no start time, and may lag behind the hooks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sign {
    Busy,
    Permission,
    Question,
    Idle,
    Failed(ErrorClass),
}

impl OpenSession {
    pub(super) fn bare(label: Label, process: ProcessId) -> Self {
        let (activity, changed_at, reports_interrupts, unknown_status, sign) = Default::default();
        Self { label, process, activity, changed_at, reports_interrupts, unknown_status, sign }
    }
}
