//! Records when each changed file was written.
//! The changes are noted whenever another session starts to write in the work tree.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::core::record::Millis;
use crate::platform::now;
use crate::storage::config::StoredPath;
use crate::work::author::Window;
use crate::work::tree::{CLOCK_TICK, Changes, Content, last_change};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct WriteTimes {
    pub root: StoredPath,
    /// When the latest scan began.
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

impl WriteTimes {
    pub fn new(root: StoredPath, began: Millis) -> Self {
        Self { root, latest: began, files: BTreeMap::new() }
    }

    /// Adds the changes that a scan found. `began` is the time at which that scan started.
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

/// Returns the period in which a file's latest write happened. The write is known to have come after `earliest`.
pub fn window_of(file: &Path, earliest: Millis) -> Window {
    let (stamp, now) = (last_change(file), now().wall);
    if stamp + CLOCK_TICK < earliest || stamp > now + CLOCK_TICK {
        // The file's time is of no use: it was moved here with its folder, or its file system has another clock.
        (earliest, now)
    } else if file.symlink_metadata().is_err() {
        (earliest, now.min(stamp + CLOCK_TICK))
    } else {
        (stamp.max(earliest), now.min(stamp + CLOCK_TICK))
    }
}
