//! What wakes the watcher. A change of a journal or a status file is only a hint: a timer looks at everything too.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Sender;

use anyhow::Result;
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

use crate::alerts::route::{Route, SendFailure};
use crate::core::record::{DeliveryOutcome, SessionId, Token};

pub(super) enum WakeReason {
    Journal(SessionId),
    /// The status file of the client with this pid has changed.
    StatusFile(u32),
    /// A message with a session's variables.
    Variables(Vec<u8>),
    ThreadResult(ThreadResult),
}

/// What a thread reports when it ends.
pub enum ThreadResult {
    Sent { route: Arc<Route>, alerts: Vec<PendingAlert>, result: Result<(), SendFailure> },
    Compared { id: SessionId, was_current: bool },
}

pub struct PendingAlert {
    pub id: SessionId,
    pub episode: Token,
    pub earlier: Option<DeliveryOutcome>,
}

pub struct FileEvents {
    /// This is `None` if the system has no file watch to spare.
    watcher: Option<RecommendedWatcher>,
    watched: Vec<PathBuf>,
}

impl FileEvents {
    pub fn new(wakes: Sender<WakeReason>) -> Self {
        let forward = move |event: notify::Result<Event>| {
            for path in event.into_iter().filter(|event| !event.kind.is_access()).flat_map(|event| event.paths) {
                let _ = meaning(&path).map(|wake| wakes.send(wake));
            }
        };
        Self { watcher: notify::recommended_watcher(forward).ok(), watched: Vec::new() }
    }

    /// Watches each of the folders. A folder that does not exist yet is picked up by a later call.
    pub fn watch(&mut self, folders: impl Iterator<Item = PathBuf>) {
        let Some(watcher) = &mut self.watcher else { return };
        for folder in folders {
            if !self.watched.contains(&folder) && watcher.watch(&folder, RecursiveMode::NonRecursive).is_ok() {
                self.watched.push(folder);
            }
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
