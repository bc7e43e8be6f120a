//! The sessions that the watcher follows, each as it was last seen.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::lock::{FileVersion, version_of};
use crate::clients::homes;
use crate::core::record::{Millis, SessionId, Stamp};
use crate::observe::sessions::{SessionReader, SessionView};
use crate::platform::{is_alive, now};
use crate::storage::journal::{JournalReader, Store, log_fault};
use crate::verify::judge::forget_untracked_files_if_finished;

/// A session that ended longer ago than this causes no alert, even on a route that has not heard of it.
const NEWS_FOR: Millis = 60 * 60_000;

/// A session is looked at this often even if nothing seems to have happened.
const LOOKAHEAD: Millis = 10 * 60_000;

/// How often to look at an open session that has passed, since no hook reports that its work was undone.
const WHILE_PASSED: Millis = 5_000;

const MAX_ENDED: usize = 50;

const WHILE_POLLED: Millis = 2_000;

struct Followed {
    journal_reader: JournalReader,
    view: SessionView,
    /// The next time at which the passing of time alone may change the session's state.
    next_look: Stamp,
    status_file: Option<FileVersion>,
}

#[derive(Default)]
pub struct WatchedSessions {
    sessions: BTreeMap<SessionId, Followed>,
    stale: BTreeSet<SessionId>,
}

impl WatchedSessions {
    pub fn get(&self, id: SessionId) -> Option<&SessionView> {
        self.sessions.get(&id).map(|followed| &followed.view)
    }

    /// Lists the sessions that are open or have only just ended.
    pub fn news(&self, now: Stamp) -> impl Iterator<Item = &SessionView> {
        let all = self.sessions.values().map(|followed| &followed.view);
        all.filter(move |it| it.session.is_live() || now.wall_since(it.session.last_record_at()) < NEWS_FOR)
    }

    /// Whether some session's state can change with no hook to say so.
    pub fn needs_watching(&self) -> bool {
        self.sessions.values().any(|followed| followed.view.needs_watching())
    }

    /// Drops the oldest ended sessions, which after a burst would fill the memory and slow every list for an hour.
    /// It is called only while no alert is pending.
    pub fn let_go_of_the_oldest(&mut self, store: &Store) {
        let is_over = |it: &Followed| !it.view.session.is_live() && !it.view.needs_watching();
        if self.sessions.values().filter(|it| is_over(it)).count() > 2 * MAX_ENDED {
            // Where the index cannot be written or read, the next round tries again.
            let _ = store.index().unlist_ended(MAX_ENDED, |id| !self.sessions.get(&id).is_some_and(is_over));
            let _ = self.keep_only_listed(store);
        }
    }

    /// Drops the sessions that the index no longer lists, and returns those that it does list.
    fn keep_only_listed(&mut self, store: &Store) -> io::Result<BTreeSet<SessionId>> {
        let listed = BTreeSet::from_iter([store.index().open_sessions()?, store.index().ended_sessions()?].concat());
        self.sessions.retain(|id, _| listed.contains(id));
        Ok(listed)
    }

    pub fn has_stale(&self) -> bool {
        !self.stale.is_empty()
    }

    pub fn touch(&mut self, id: SessionId) {
        self.stale.insert(id);
    }

    pub fn touch_process(&mut self, pid: u32) {
        let is_its = |it: &&Followed| it.view.session.process().is_some_and(|(process, _)| process.pid == pid);
        self.stale.extend(self.sessions.values().filter(is_its).map(|followed| followed.journal_reader.id));
    }

    pub fn touch_all(&mut self) {
        self.stale.extend(self.sessions.keys());
    }

    /// Finds the changes that file events missed, and those that cause none, such as a process dying.
    /// It reads no journal.
    pub fn scan(&mut self, reader: &SessionReader) -> io::Result<()> {
        let store = &reader.store;
        let listed = self.keep_only_listed(store)?;
        let has_changed = |followed: &Followed| {
            let session = &followed.view.session;
            let client = session.process().filter(|_| session.is_open());
            let ours = [session.verifier(), session.supervision.supervisor()].into_iter().flatten();
            let ours = ours.filter_map(|(process, boot)| Some((process?, boot)));
            version_of(&store.journal(followed.journal_reader.id)).map_or(0, |(_, length, ..)| length)
                != followed.journal_reader.length()
                || client.into_iter().chain(ours).any(|(process, boot)| is_alive(process, boot) == Some(false))
                || status_file(store, &followed.view) != followed.status_file
        };
        self.stale.extend(listed.into_iter().filter(|id| self.sessions.get(id).is_none_or(has_changed)));
        Ok(())
    }

    /// Looks at each session that is stale or due.
    /// Returns the sessions whose state has changed, and the wait until the next session is due.
    pub fn refresh(&mut self, reader: &SessionReader) -> (Vec<SessionId>, Millis) {
        let moment = now();
        let due = self.sessions.values().filter(|followed| followed.next_look.awake <= moment.awake);
        self.stale.extend(due.map(|followed| followed.journal_reader.id));
        let mut changed = Vec::new();
        for id in std::mem::take(&mut self.stale) {
            let (journal_reader, before) = match self.sessions.remove(&id) {
                Some(followed) => (followed.journal_reader, Some(followed.view)),
                None => (JournalReader::new(id), None),
            };
            match follow(reader, journal_reader, before.as_ref()) {
                Ok(followed) if !followed.view.session.is_known() => {}
                Ok(followed) => {
                    let name = |view: &SessionView| view.status.name();
                    changed.extend((before.as_ref().map(name) != Some(name(&followed.view))).then_some(id));
                    self.sessions.insert(id, followed);
                }
                Err(error) => log_fault(&reader.store, "the watcher cannot read a journal", Some(error.kind())),
            }
        }
        let next = self.sessions.values().map(|followed| followed.next_look.awake_since(moment)).min();
        (changed, next.unwrap_or(LOOKAHEAD))
    }
}

fn status_file(store: &Store, SessionView { session, .. }: &SessionView) -> Option<FileVersion> {
    let (process, _) = session.process().filter(|_| session.is_open())?;
    homes(store).find_map(|home| version_of(&home.presence_folder()?.join(format!("{}.json", process.pid))))
}

fn follow(
    reader: &SessionReader,
    mut journal_reader: JournalReader,
    before: Option<&SessionView>,
) -> io::Result<Followed> {
    // The file's version is taken first, so that a change during the reading shows at the next scan.
    let status_file = before.and_then(|view| status_file(&reader.store, view));
    let mut view = reader.read_and_record(&mut journal_reader)?;
    // The client removes its status file, and the label with it, when it exits.
    view.label = view.label.or_else(|| before?.label.clone());
    if !view.session.is_live() {
        reader.update_index(&view, &journal_reader);
        // If this fails, the daily sweep tries again.
        let _ = forget_untracked_files_if_finished(&reader.store, view.id);
    }
    let limit = match view.session.is_open() {
        true if view.needs_polling() => WHILE_POLLED,
        true if view.has_passed() => WHILE_PASSED,
        _ => LOOKAHEAD,
    };
    let next_look = view.at.plus(view.changes_in(reader.leases, limit).unwrap_or(limit));
    Ok(Followed { journal_reader, view, next_look, status_file })
}
