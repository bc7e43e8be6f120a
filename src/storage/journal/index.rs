//! Lists the open sessions and those that ended last, at a cost that does not grow with the history.
//! `open/<id>`, `ended/<time>-<id>` and `kept/<id>` are empty marker files. Only the journals are authoritative.

use std::path::PathBuf;
use std::{fs, io};

use indexmap::IndexSet;

use crate::core::record::{Millis, SessionId};
use crate::platform::files::{create_folder, if_present, names_in, open_for_append, replace};
use crate::platform::now;

const RECENTLY_ENDED: usize = 10;

/// The number of ended sessions to keep listed. It is more than are shown, since a resumed session leaves the list.
const KEPT: usize = 2 * RECENTLY_ENDED;

/// How long every ended session stays listed, so that a watcher that starts late still finds it.
const KEPT_FOR: Millis = 60 * 60_000;

/// The index in the state folder at this path.
pub struct Index(pub(super) PathBuf);

impl Index {
    fn open_marker(&self, id: SessionId) -> PathBuf {
        self.0.join(format!("open/{id}"))
    }

    fn kept_marker(&self, id: SessionId) -> PathBuf {
        self.0.join(format!("kept/{id}"))
    }

    /// Lists the ended sessions that may still need attention. Each stays here until a reader finds that it does not.
    pub fn kept_sessions(&self) -> io::Result<Vec<SessionId>> {
        Ok(names_in(&self.0.join("kept"))?.iter().filter_map(|name| name.parse().ok()).collect())
    }

    pub fn release(&self, id: SessionId) -> io::Result<()> {
        if_present(fs::remove_file(self.kept_marker(id))).map(drop)
    }

    pub fn is_listed_open(&self, id: SessionId) -> bool {
        self.open_marker(id).exists()
    }

    /// Call this after the append, so that a session that another process retires meanwhile is listed as open again.
    pub fn mark_open(&self, id: SessionId) -> io::Result<()> {
        if self.is_listed_open(id) { Ok(()) } else { open_for_append(&self.open_marker(id)).map(drop) }
    }

    pub(super) fn mark_ended(&self, id: SessionId, at: Millis) -> io::Result<()> {
        let folder = self.0.join("ended");
        create_folder(&folder)?;
        if self.is_listed_open(id) {
            open_for_append(&self.kept_marker(id))?;
        }
        if_present(fs::rename(self.open_marker(id), folder.join(format!("{at:015}-{id}")))).map(drop)
    }

    pub(super) fn forget(&self, id: SessionId) -> io::Result<()> {
        let markers = [self.open_marker(id), self.kept_marker(id)];
        markers.into_iter().try_for_each(|file| if_present(fs_err::remove_file(file)).map(drop))
    }

    /// Removes sessions from the list of ended ones, except the `newest` and those for which `is_wanted` holds.
    pub fn unlist_ended(&self, newest: usize, is_wanted: impl Fn(SessionId) -> bool) -> io::Result<()> {
        let folder = self.0.join("ended");
        let mut names = names_in(&folder)?;
        names.sort_unstable_by(|a, b| b.cmp(a));
        let mut unwanted =
            names.iter().skip(newest).filter(|name| parse_ended(name).is_some_and(|(_, id)| !is_wanted(id)));
        unwanted.try_for_each(|name| if_present(fs_err::remove_file(folder.join(name))).map(drop))
    }

    pub fn open_sessions(&self) -> io::Result<Vec<SessionId>> {
        Ok(names_in(&self.0.join("open"))?.iter().filter_map(|name| name.parse().ok()).collect())
    }

    /// Lists the ended sessions, newest first: all from the last hour, and older ones up to a total of `KEPT`.
    /// The markers of the rest are removed.
    pub fn ended_sessions(&self) -> io::Result<Vec<SessionId>> {
        let folder = self.0.join("ended");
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
}

fn parse_ended(name: &str) -> Option<(Millis, SessionId)> {
    let (at, id) = name.rsplit_once('-')?;
    Some((at.parse().ok()?, id.parse().ok()?))
}

pub struct Starts(pub PathBuf);

impl Starts {
    pub fn last_start(&self, task: &str) -> io::Result<Option<String>> {
        if_present(fs_err::read_to_string(self.0.join(task)))
    }

    pub fn alias_of(&self, own: SessionId) -> Option<SessionId> {
        std::fs::read_to_string(self.0.join(format!("alias-{own}"))).ok()?.parse().ok()
    }

    pub fn note_alias(&self, own: SessionId, of_the_run: SessionId) -> io::Result<()> {
        replace(&self.0.join(format!("alias-{own}")), of_the_run.to_string().as_bytes())
    }

    pub fn note_start(&self, task: &str, seed: &str) -> io::Result<()> {
        replace(&self.0.join(task), seed.as_bytes())
    }
}
