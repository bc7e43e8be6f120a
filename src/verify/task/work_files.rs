//! The files of a session's work, as its verdict saw them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::storage::config::StoredPath;
use crate::work::baseline::sha256_of_file;
use crate::work::tree::{FileStamp, LARGE_FILE};

/// A glance looks at no more of a session's files than this, spread evenly over them.
const MAX_WATCHED: usize = 200;

#[derive(Default, Serialize, Deserialize)]
pub struct WorkFiles(BTreeMap<StoredPath, (Option<FileStamp>, Option<String>)>);

fn content_of(file: &Path) -> Option<String> {
    match file.symlink_metadata().ok()? {
        link if link.is_symlink() => Some(format!("link to {}", file.read_link().ok()?.display())),
        folder if !folder.is_file() => Some("no file".into()),
        large if large.len() > LARGE_FILE => Some(format!("{} {:?}", large.len(), large.modified().ok())),
        _ => sha256_of_file(file).ok(),
    }
}

impl WorkFiles {
    pub fn of(files: BTreeSet<PathBuf>) -> Self {
        let sample = files.iter().step_by(files.len().div_ceil(MAX_WATCHED).max(1));
        Self(sample.map(|file| (StoredPath(file.clone()), (FileStamp::at(file), content_of(file)))).collect())
    }

    pub fn first_changed(&self) -> Option<&Path> {
        let has_changed =
            |file, (stamp, content): &(_, _)| FileStamp::at(file) != *stamp && content_of(file) != *content;
        self.0.iter().find(|(file, seen)| has_changed(file, seen)).map(|(file, _)| &**file)
    }
}
