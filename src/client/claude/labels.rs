//! Finds the project behind each session that the client keeps. Only status files and the names of transcripts are read.

use std::path::Path;

use super::facts::FACTS;
use super::status_file::StatusFile;
use crate::client::session::{Label, dashed};
use crate::config::home_dir;
use crate::platform::files::names_in;

/// The later of two labels for one session is the better. It takes time in proportion to the client's whole history.
pub fn all_labels(config_dir: &Path) -> Vec<Label> {
    let list = |folder: &Path| names_in(folder).unwrap_or_default();
    let home = dashed(&home_dir().unwrap_or_default().to_string_lossy());
    let (projects, mut labels) = (config_dir.join("projects"), Vec::new());
    for name in list(&projects) {
        let project = name.strip_prefix(&format!("{home}-")).unwrap_or(&name).trim_start_matches('-');
        for id in list(&projects.join(&name)).iter().filter_map(|name| name.strip_suffix(".jsonl")) {
            labels.push(Label { client: FACTS.name, project: project.into(), client_id: id.into(), folder: None });
        }
    }
    labels.extend(StatusFile::all(config_dir).map(StatusFile::label));
    labels
}

/// The client shortens a longer name of a project's folder.
const LONGEST_FOLDER_NAME: usize = 200;

/// Whether the client keeps a conversation of that id that began in `folder`. The transcript is not read.
pub fn began_in(config_dir: &Path, client_id: &str, folder: &Path) -> bool {
    let dashed = dashed(&folder.to_string_lossy());
    let projects = config_dir.join("projects");
    let has_it = |name: &String| projects.join(name).join(format!("{client_id}.jsonl")).exists();
    if dashed.len() <= LONGEST_FOLDER_NAME {
        return has_it(&dashed);
    }
    let start = &dashed[..LONGEST_FOLDER_NAME];
    names_in(&projects).unwrap_or_default().iter().filter(|name| name.starts_with(start)).any(has_it)
}
