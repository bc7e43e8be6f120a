//! Lists the open sessions and those that ended last, at a cost that history does not raise.
//! `open/<id>` and `ended/<time>-<id>` are empty files. The journals alone are the truth.

use std::path::PathBuf;
use std::{fs, io};

use indexmap::IndexSet;
use strum::VariantArray;

use super::{Flag, Store, session_lock};
use crate::config::files::{create_folder, if_present, names_in, open_for_append};
use crate::process::now;
use crate::record::{Millis, SessionId};

const RECENTLY_ENDED: usize = 10;

/// More than are shown, since a session that is resumed leaves the list.
const KEPT: usize = 2 * RECENTLY_ENDED;

/// A watcher that starts late must still find a session that has just ended.
const KEPT_FOR: Millis = 60 * 60_000;

impl Store {
    fn open_marker(&self, id: SessionId) -> PathBuf {
        self.root().join(format!("open/{id}"))
    }

    pub fn is_listed_open(&self, id: SessionId) -> bool {
        self.open_marker(id).exists()
    }

    /// Called after the append, so that whoever retires the session meanwhile is undone.
    pub fn mark_open(&self, id: SessionId) -> io::Result<()> {
        if self.is_listed_open(id) { Ok(()) } else { open_for_append(&self.open_marker(id)).map(drop) }
    }

    /// Lists the session as ended, unless its journal has grown past `length` since the caller read it.
    pub fn retire(&self, id: SessionId, at: Millis, length: u64) -> io::Result<()> {
        let folder = self.root().join("ended");
        create_folder(&folder)?;
        if_present(fs::rename(self.open_marker(id), folder.join(format!("{at:015}-{id}"))))?;
        if fs::metadata(self.journal(id)).is_ok_and(|journal| journal.len() > length) {
            self.mark_open(id)?;
        }
        self.ended_sessions().map(drop)
    }

    pub fn open_sessions(&self) -> io::Result<Vec<SessionId>> {
        Ok(names_in(&self.root().join("open"))?.iter().filter_map(|name| name.parse().ok()).collect())
    }

    /// The newest first: all of the last hour, and a few more. The markers of the rest are removed.
    pub fn ended_sessions(&self) -> io::Result<Vec<SessionId>> {
        let folder = self.root().join("ended");
        let mut names = names_in(&folder)?;
        names.sort_unstable_by(|a, b| b.cmp(a));
        let (now, mut kept) = (now().wall, IndexSet::new());
        for name in &names {
            let Some((at, id)) = parse_ended(name) else { continue };
            let is_wanted = kept.len() < KEPT || now.saturating_sub(at) < KEPT_FOR;
            // A session that was resumed and ended again has an older marker too.
            if !(is_wanted && kept.insert(id)) {
                let _ = fs::remove_file(folder.join(name));
            }
        }
        Ok(kept.into_iter().collect())
    }

    pub fn recently_ended(&self) -> io::Result<Vec<SessionId>> {
        let still_ended = self.ended_sessions()?.into_iter().filter(|&id| !self.is_listed_open(id));
        Ok(still_ended.take(RECENTLY_ENDED).collect())
    }

    /// Removes all that is stored of the session. The journal goes last, so that a removal cut short is taken up again.
    pub fn forget(&self, id: SessionId) -> io::Result<()> {
        if_present(fs_err::remove_dir_all(self.task_folder(id)))?;
        Flag::VARIANTS.iter().try_for_each(|flag| self.set_flag(id, *flag, false))?;
        let ended = self.root().join("ended");
        let markers = names_in(&ended)?.into_iter().filter(|name| parse_ended(name).is_some_and(|(_, it)| it == id));
        let own = [self.lock_file(&session_lock(id)), self.open_marker(id), self.journal(id)];
        markers
            .map(|name| ended.join(name))
            .chain(own)
            .try_for_each(|file| if_present(fs_err::remove_file(file)).map(drop))
    }

    pub fn all_sessions(&self) -> io::Result<Vec<SessionId>> {
        let names = names_in(&self.journal_folder())?;
        Ok(names.iter().filter_map(|name| name.strip_suffix(".jsonl")?.parse().ok()).collect())
    }
}

fn parse_ended(name: &str) -> Option<(Millis, SessionId)> {
    let (at, id) = name.rsplit_once('-')?;
    Some((at.parse().ok()?, id.parse().ok()?))
}
