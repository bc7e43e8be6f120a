//! Lists the open sessions and those that ended last, at a cost that history does not raise.
//! `open/<id>` and `ended/<time>-<id>` are empty files. The journals alone are the truth.

use std::path::PathBuf;
use std::{fs, io};

use super::Store;
use crate::config::files::{create_folder, if_present, names_in, open_for_append};
use crate::record::{Millis, SessionId};

pub const RECENTLY_ENDED: usize = 10;

impl Store {
    fn open_marker(&self, id: SessionId) -> PathBuf {
        self.root().join(format!("open/{id}"))
    }

    /// Called after the append, so that whoever retires the session meanwhile is undone.
    pub fn mark_open(&self, id: SessionId) -> io::Result<()> {
        let marker = self.open_marker(id);
        if marker.exists() { Ok(()) } else { open_for_append(&marker).map(drop) }
    }

    /// Lists the session as ended, unless its journal has grown past `length` since the caller read it.
    pub fn retire(&self, id: SessionId, at: Millis, length: u64) -> io::Result<()> {
        let folder = self.root().join("ended");
        create_folder(&folder)?;
        if_present(fs::rename(self.open_marker(id), folder.join(format!("{at:015}-{id}"))))?;
        if fs::metadata(self.journal(id)).is_ok_and(|journal| journal.len() > length) {
            self.mark_open(id)?;
        }
        Ok(())
    }

    pub fn open_sessions(&self) -> io::Result<Vec<SessionId>> {
        Ok(names_in(&self.root().join("open"))?.iter().filter_map(|name| name.parse().ok()).collect())
    }

    /// The newest first. A session that was resumed and ended again has several markers.
    fn ended_markers(&self) -> io::Result<Vec<(SessionId, String)>> {
        let mut names = names_in(&self.root().join("ended"))?;
        names.sort_unstable_by(|a, b| b.cmp(a));
        Ok(names.into_iter().filter_map(|name| Some((name.get(16..32)?.parse().ok()?, name))).collect())
    }

    pub fn recently_ended(&self) -> io::Result<Vec<SessionId>> {
        let mut recent = Vec::new();
        for (id, _) in self.ended_markers()? {
            if recent.len() < RECENTLY_ENDED && !recent.contains(&id) && !self.open_marker(id).exists() {
                recent.push(id);
            }
        }
        Ok(recent)
    }

    pub fn all_sessions(&self) -> io::Result<Vec<SessionId>> {
        let names = names_in(&self.root().join("journal"))?;
        Ok(names.iter().filter_map(|name| name.strip_suffix(".jsonl")?.parse().ok()).collect())
    }
}
