//! When each changed file was written. A look is taken whenever another session takes over the writing in a tree.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::task::{Task, TaskFolder};
use super::tree::{CLOCK_TICK, Changes, Content, last_change};
use crate::config::StoredPath;
use crate::config::files::modified_at;
use crate::journal::{Follower, Store};
use crate::process::{now, top_of};
use crate::record::{Millis, SessionId};

/// From when until when a write can have happened.
pub type Window = (Millis, Millis);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Looks {
    pub root: StoredPath,
    /// When the latest began.
    latest: Millis,
    pub files: BTreeMap<StoredPath, Writes>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Writes {
    content: Content,
    /// When the file was last seen as the baseline has it.
    pub since: Millis,
    pub windows: Vec<Window>,
}

impl Looks {
    pub fn new(root: StoredPath, began: Millis) -> Self {
        Self { root, latest: began, files: BTreeMap::new() }
    }

    /// `began` is when the look that found the changes did.
    pub fn add(&mut self, changes: &Changes, began: Millis) {
        self.files.retain(|path, _| changes.files.contains_key(path));
        for (path, change) in &changes.files {
            if self.files.get(path).is_none_or(|writes| writes.content != change.now) {
                let window = window_of(&self.root.join(path), self.latest);
                let first = Writes { content: None, since: self.latest, windows: Vec::new() };
                let writes = self.files.entry(path.clone()).or_insert(first);
                writes.content = change.now.clone();
                writes.windows.push(window);
            }
        }
        self.latest = began;
    }
}

/// Of a file's latest write, which is known to have come after `earliest`.
pub fn window_of(file: &Path, earliest: Millis) -> Window {
    let (stamp, now) = (last_change(file), now().wall);
    if stamp + CLOCK_TICK < earliest || stamp > now + CLOCK_TICK {
        // It came with its folder, or its file system has another clock.
        (earliest, now)
    } else if file.symlink_metadata().is_err() {
        (earliest, now.min(stamp + CLOCK_TICK))
    } else {
        (stamp.max(earliest), now.min(stamp + CLOCK_TICK))
    }
}

/// The tasks of open sessions in the tree that began before `last_writer` was last heard of.
pub fn tasks_to_look_at(store: &Store, root: &Path, last_writer: SessionId) -> Vec<(SessionId, Task)> {
    let heard = store.journal(last_writer).metadata().ok().map(|journal| modified_at(&journal) + CLOCK_TICK);
    let tasks = store
        .open_sessions()
        .into_iter()
        .flatten()
        .filter_map(|id| Some((id, TaskFolder::of(store, id).latest_task()?)));
    tasks.filter(|(_, task)| top_of(&task.root) == root && task.began <= heard).collect()
}

/// `root` is the top of the work tree.
pub fn look_at_tasks(store: &Store, root: &Path, last_writer: SessionId) -> Result<()> {
    for (id, task) in tasks_to_look_at(store, root, last_writer) {
        let (session, folder) = (Follower::read(store, id)?.session, TaskFolder::of(store, id));
        if session.binding().is_none() || session.is_delivered() {
            continue;
        }
        let Some(baseline) = folder.baseline(&task) else { continue };
        let (began, mut looks) = (now().wall, folder.looks(&task));
        looks.add(&baseline.changes(&folder.place(&task.root))?, began);
        folder.save_looks(task.binding, &looks)?;
    }
    Ok(())
}
