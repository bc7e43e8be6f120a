//! The sessions that the watcher follows, each as it was last seen.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::post::{FileVersion, version_of};
use crate::claude::StatusFile;
use crate::journal::{Follower, log_fault};
use crate::process::{is_alive, now};
use crate::record::{Millis, SessionId, Stamp};
use crate::survey::{Sighting, Survey};

/// A session that ended longer ago than this is no news, even to a route that has not heard of it.
const NEWS_FOR: Millis = 60 * 60_000;

/// A session is looked at this often even if nothing seems to have happened.
const LOOKAHEAD: Millis = 10 * 60_000;

/// No hook tells that the work of an open session was undone.
const WHILE_PASSED: Millis = 5_000;

struct Followed {
    follower: Follower,
    sighting: Sighting,
    /// When time alone may change its state.
    next_look: Stamp,
    status_file: Option<FileVersion>,
}

#[derive(Default)]
pub struct Roster {
    sessions: BTreeMap<SessionId, Followed>,
    stale: BTreeSet<SessionId>,
}

impl Roster {
    pub fn get(&self, id: SessionId) -> Option<&Sighting> {
        self.sessions.get(&id).map(|followed| &followed.sighting)
    }

    /// Those that are open, or have only just ended.
    pub fn news(&self, now: Stamp) -> impl Iterator<Item = &Sighting> {
        let all = self.sessions.values().map(|followed| &followed.sighting);
        all.filter(move |it| it.session.is_live() || now.wall_since(it.session.last_record_at()) < NEWS_FOR)
    }

    /// Whether some session's state can change with no hook to say so.
    pub fn needs_watching(&self) -> bool {
        self.sessions.values().any(|followed| followed.sighting.needs_watching())
    }

    pub fn has_stale(&self) -> bool {
        !self.stale.is_empty()
    }

    pub fn touch(&mut self, id: SessionId) {
        self.stale.insert(id);
    }

    pub fn touch_process(&mut self, pid: u32) {
        let is_its = |it: &&Followed| it.sighting.session.process().is_some_and(|(process, _)| process.pid == pid);
        self.stale.extend(self.sessions.values().filter(is_its).map(|followed| followed.follower.id));
    }

    pub fn touch_all(&mut self) {
        self.stale.extend(self.sessions.keys());
    }

    /// Finds what the hints missed, and what gives none, such as a death. It reads no journal.
    pub fn scan(&mut self, survey: &Survey) -> io::Result<()> {
        let store = &survey.store;
        let listed: BTreeSet<_> = store.open_sessions()?.into_iter().chain(store.ended_sessions()?).collect();
        self.sessions.retain(|id, _| listed.contains(id));
        let has_changed = |followed: &Followed| {
            let session = &followed.sighting.session;
            let client = session.process().filter(|_| session.is_open());
            let ours = [session.verifier(), session.supervisor()].into_iter().flatten();
            let ours = ours.filter_map(|(process, boot)| Some((process?, boot)));
            version_of(&store.journal(followed.follower.id)).map_or(0, |(_, length, ..)| length)
                != followed.follower.length()
                || client.into_iter().chain(ours).any(|(process, boot)| is_alive(process, boot) == Some(false))
                || status_file(survey, &followed.sighting) != followed.status_file
        };
        self.stale.extend(listed.into_iter().filter(|id| self.sessions.get(id).is_none_or(has_changed)));
        Ok(())
    }

    /// Looks at each session that is stale or due. Returns those whose state has changed, and the wait until the next is due.
    pub fn refresh(&mut self, survey: &Survey) -> (Vec<SessionId>, Millis) {
        let moment = now();
        let due = self.sessions.values().filter(|followed| followed.next_look.awake <= moment.awake);
        self.stale.extend(due.map(|followed| followed.follower.id));
        let mut changed = Vec::new();
        for id in std::mem::take(&mut self.stale) {
            let (follower, before) = match self.sessions.remove(&id) {
                Some(followed) => (followed.follower, Some(followed.sighting)),
                None => (Follower::new(id), None),
            };
            match look(survey, follower, before.as_ref()) {
                Ok(followed) if !followed.sighting.session.is_known() => {}
                Ok(followed) => {
                    let name = |sighting: &Sighting| sighting.status.name();
                    changed.extend((before.as_ref().map(name) != Some(name(&followed.sighting))).then_some(id));
                    self.sessions.insert(id, followed);
                }
                Err(error) => log_fault(&survey.store, "the watcher cannot read a journal", Some(error.kind())),
            }
        }
        let next = self.sessions.values().map(|followed| followed.next_look.awake_since(moment)).min();
        (changed, next.unwrap_or(LOOKAHEAD))
    }
}

fn status_file(survey: &Survey, Sighting { session, .. }: &Sighting) -> Option<FileVersion> {
    let (process, _) = session.process().filter(|_| session.is_open())?;
    version_of(&StatusFile::path(&survey.client_folder, process))
}

fn look(survey: &Survey, mut follower: Follower, before: Option<&Sighting>) -> io::Result<Followed> {
    // Taken first, so that a change during the look shows at the next scan.
    let status_file = before.and_then(|before| status_file(survey, before));
    let mut sighting = survey.look_and_record(&mut follower)?;
    // The client removes its status file, and the label with it, when it exits.
    sighting.label = sighting.label.or_else(|| before?.label.clone());
    if !sighting.session.is_live() {
        let _ = survey.store.retire(follower.id, sighting.at.wall, follower.length());
    }
    let limit = if sighting.has_passed() && sighting.session.is_open() { WHILE_PASSED } else { LOOKAHEAD };
    let next_look = sighting.at.plus(sighting.changes_in(survey.leases, limit).unwrap_or(limit));
    Ok(Followed { follower, sighting, next_look, status_file })
}
