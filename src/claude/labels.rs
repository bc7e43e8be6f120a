//! Finds the project and the id behind a hashed session, by hashing the ids that the client keeps.
//! Only status files and the names of transcripts are read, and nothing found is stored.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::StatusFile;
use crate::config::files::names_in;
use crate::config::home_dir;
use crate::journal::Key;
use crate::record::SessionId;

#[derive(Debug, Clone, PartialEq)]
pub struct Label {
    pub project: String,
    /// What `claude --resume` takes.
    pub client_id: String,
    pub folder: Option<PathBuf>,
}

/// As the client names the folder of a project's transcripts.
fn dashed(path: &str) -> String {
    path.replace(|it: char| !it.is_ascii_alphanumeric(), "-")
}

impl Label {
    /// Without a status file only the dashed path is known, in which no one can tell where the last folder begins.
    pub fn is_of_project(&self, name: &str) -> bool {
        let (project, name) = (self.project.to_lowercase(), name.to_lowercase());
        project == name || (self.folder.is_none() && format!("-{project}").ends_with(&format!("-{}", dashed(&name))))
    }
}

impl From<StatusFile> for Label {
    fn from(file: StatusFile) -> Self {
        let name = file.cwd.as_deref().and_then(Path::file_name).unwrap_or_default();
        Self { project: name.to_string_lossy().into_owned(), client_id: file.session_id, folder: file.cwd }
    }
}

#[derive(Debug, Default)]
pub struct Labels(pub HashMap<SessionId, Label>);

impl Labels {
    /// Takes time in proportion to the client's whole history.
    pub fn search(config_dir: &Path, key: &Key) -> Self {
        let list = |folder: &Path| names_in(folder).unwrap_or_default();
        let home = dashed(&home_dir().unwrap_or_default().to_string_lossy());
        let mut labels = HashMap::new();
        let projects = config_dir.join("projects");
        for dashed in list(&projects) {
            let project = dashed.strip_prefix(&format!("{home}-")).unwrap_or(&dashed).trim_start_matches('-');
            for id in list(&projects.join(&dashed)).iter().filter_map(|name| name.strip_suffix(".jsonl")) {
                labels.insert(key.session(id), Label { project: project.into(), client_id: id.into(), folder: None });
            }
        }
        for file in StatusFile::all(config_dir) {
            labels.insert(key.session(&file.session_id), file.into());
        }
        Self(labels)
    }
}
