//! Looks at the client's process, its status file and the verifier, and says what the journal lacks.

use std::io;

use super::{Sighting, Survey};
use crate::claude::StatusFile;
use crate::journal::Follower;
use crate::process::{is_alive, now};
use crate::record::{Body, Millis, Presence, ProcessId, Record, SessionId, Stamp, Verifier};
use crate::state::Session;
use crate::verify::contract_changed;

/// After this much silence, in awake time, a process that cannot be looked at counts as gone.
const UNSEEN_FOR: Millis = 24 * 60 * 60_000;

/// A journal that never stops growing must not hold up its reader.
const MAX_LOOKS: usize = 8;

impl Survey {
    /// Brings the follower up to date. A long-lived caller keeps it, and so reads each line once.
    pub fn look(&self, follower: &mut Follower) -> io::Result<Sighting> {
        follower.refresh(&self.store)?;
        let mut sighting = self.observe(follower)?;
        // A process writes its last record before it goes: what was seen counts only if the journal stood still.
        for _ in 1..MAX_LOOKS {
            if !follower.refresh(&self.store)? {
                break;
            }
            sighting = self.observe(follower)?;
        }
        Ok(sighting)
    }

    fn observe(&self, follower: &Follower) -> io::Result<Sighting> {
        let (id, at) = (follower.id, now());
        let mut session = follower.session_with_losses(&self.store);
        let file = self.status_file(id, &session)?;
        let presence = new_presence(&session, file.as_ref(), at).map(Body::Presence);
        let observed: Vec<_> = presence.into_iter().chain(dead_verifier(&session, at).map(Body::Verifier)).collect();
        for body in &observed {
            session.apply_record(&Record::new(at, body.clone()));
        }
        if let Some(changed) = session.binding().and_then(|binding| contract_changed(&self.store, id, binding)) {
            session.observe_contract(changed);
        }
        Ok(Sighting { label: file.map(Into::into), observed, ..Sighting::new(id, session, at, self.leases) })
    }

    /// One process serves several sessions in turn, and its file speaks only of the latest.
    fn status_file(&self, id: SessionId, session: &Session) -> io::Result<Option<StatusFile>> {
        let Some((process, _)) = session.process() else { return Ok(None) };
        let Some(file) = StatusFile::read(&StatusFile::path(&self.client_folder, process)) else { return Ok(None) };
        let is_this_session = self.store.key()?.is_some_and(|key| key.session(&file.session_id) == id);
        Ok((is_this_session && file.is_of(process)).then_some(file))
    }
}

fn lives(process: Option<(ProcessId, u32)>, session: &Session, now: Stamp) -> bool {
    let last = session.last_record_at();
    let seen = process.and_then(|(process, boot)| is_alive(process, boot));
    seen.unwrap_or_else(|| last.boot == now.boot && now.awake_since(last) < UNSEEN_FOR)
}

/// None where the journal says as much already.
fn new_presence(session: &Session, file: Option<&StatusFile>, now: Stamp) -> Option<Presence> {
    // With no record that can be read, there is neither a process nor a time to go by.
    if !session.is_open() || session.last_record_at() == Stamp::default() {
        return None;
    }
    let alive = lives(session.process(), session, now);
    let known = session.presence();
    let known_activity = known.and_then(|presence| presence.activity);
    let activity = file.and_then(StatusFile::activity);
    let changed_at = file.and_then(StatusFile::changed_at).filter(|_| alive && activity.is_some());
    let is_same_spell = changed_at.is_none_or(|wall| known.is_some_and(|presence| presence.since.wall == wall));
    let since = changed_at.map_or(now, |wall| session.last_record_at().carried_to(wall, now));
    (!alive || activity != known_activity || !is_same_spell).then_some(Presence { alive, activity, since })
}

fn dead_verifier(session: &Session, now: Stamp) -> Option<Verifier> {
    let (process, boot) = session.verifier()?;
    (!lives(process.map(|process| (process, boot)), session, now)).then_some(Verifier { process, alive: false })
}
