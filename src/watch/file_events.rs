//! Wakes the watcher when a journal or a status file changes. These are only hints: a timer looks at everything too.

use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

use super::wake::WakeReason;

pub struct FileEvents {
    /// None where the system has no watch to spare.
    watcher: Option<RecommendedWatcher>,
    /// Folders that may not exist yet.
    unwatched: Vec<PathBuf>,
}

impl FileEvents {
    pub fn new(folders: Vec<PathBuf>, wakes: Sender<WakeReason>) -> Self {
        let forward = move |event: notify::Result<Event>| {
            for path in event.into_iter().filter(|event| !event.kind.is_access()).flat_map(|event| event.paths) {
                let _ = meaning(&path).map(|wake| wakes.send(wake));
            }
        };
        Self { watcher: notify::recommended_watcher(forward).ok(), unwatched: folders }
    }

    pub fn watch_new_folders(&mut self) {
        if let Some(watcher) = &mut self.watcher {
            self.unwatched
                .retain(|folder| !folder.is_dir() || watcher.watch(folder, RecursiveMode::NonRecursive).is_err());
        }
    }
}

fn meaning(path: &Path) -> Option<WakeReason> {
    let stem = path.file_stem()?.to_str()?;
    match path.extension()?.to_str()? {
        "jsonl" => stem.parse().ok().map(WakeReason::Journal),
        "json" => stem.parse().ok().map(WakeReason::StatusFile),
        _ => None,
    }
}
