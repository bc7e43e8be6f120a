//! Looks at the client's process, its status file and the verifier, and says what the journal lacks.

use std::io;

use super::{Sighting, Survey};
use crate::claude::StatusFile;
use crate::journal::Follower;
use crate::process::{identify, is_alive, now};
use crate::record::{
    Body, Envelope, Event, Line, Millis, Presence, ProcessId, Record, Run, SessionId, Stamp, StartSource, Verifier,
};
use crate::state::Session;
use crate::verify::observe_standing;

/// After this much silence, in awake time, a process that cannot be looked at counts as gone.
const UNSEEN_FOR: Millis = 24 * 60 * 60_000;

/// A journal that never stops growing must not hold up its reader.
const MAX_LOOKS: usize = 8;

/// Of the state table.
const LAST_ROW_OF_A_TURN: u8 = 7;

impl Survey {
    /// Brings the follower up to date. A long-lived caller keeps it, and so reads each line once.
    pub fn look(&self, follower: &mut Follower) -> io::Result<Sighting> {
        self.look_with(follower, |_, _| {})
    }

    /// Shows each new line to `observer` on the way.
    pub fn look_with(
        &self,
        follower: &mut Follower,
        mut observer: impl FnMut(&Line, &Session),
    ) -> io::Result<Sighting> {
        follower.refresh_with(&self.store, &mut observer)?;
        let mut sighting = self.observe(follower)?;
        // A process writes its last record before it goes: what was seen counts only if the journal stood still.
        for _ in 1..MAX_LOOKS {
            if !follower.refresh_with(&self.store, &mut observer)? {
                break;
            }
            sighting = self.observe(follower)?;
        }
        Ok(sighting)
    }

    fn observe(&self, follower: &Follower) -> io::Result<Sighting> {
        let (id, at) = (follower.id, now());
        let mut session = follower.session_with_losses(&self.store);
        let mut observed = Vec::new();
        let mut add = |session: &mut Session, body: Option<Body>| {
            body.iter().for_each(|body| session.apply_record(&Record::new(at, body.clone())));
            observed.extend(body);
        };
        let resumption = self.silent_resumption(id, &session)?;
        add(&mut session, resumption.map(Body::Event));
        let file = self.status_file(id, &session)?;
        let (presence, verifier) = (new_presence(&session, file.as_ref(), at), dead_verifier(&session, at));
        add(&mut session, presence.map(Body::Presence));
        add(&mut session, verifier.map(Body::Verifier));
        let run = dead_run(&session, at);
        add(&mut session, run.map(Body::Run));
        let mut sighting =
            Sighting { label: file.map(Into::into), observed, ..Sighting::new(id, session, at, self.leases) };
        // To read a contract is the dearest part of a look, and says nothing about a turn that goes on.
        if sighting.status.row > LAST_ROW_OF_A_TURN {
            observe_standing(&self.store, id, &mut sighting.session);
            sighting.advance(at, self.leases);
        }
        Ok(sighting)
    }

    /// Under a minimal install no hook announces a resume, and the old verdict would stand while the work goes on.
    fn silent_resumption(&self, id: SessionId, session: &Session) -> io::Result<Option<Envelope>> {
        if session.is_open() || session.hears_prompts() || session.verdict().is_none() {
            return Ok(None);
        }
        let (Some(key), Some((old, _))) = (self.store.key()?, session.process()) else { return Ok(None) };
        let process = StatusFile::all(&self.client_folder)
            .filter(|file| key.session(&file.session_id) == id)
            .find_map(|file| identify(file.pid?).filter(|&process| process != old && file.is_of(process)));
        let start = Envelope { source: Some(StartSource::Resume), process, ..Envelope::bare(Event::SessionStart) };
        Ok(process.map(|_| start))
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

fn dead_run(session: &Session, now: Stamp) -> Option<Run> {
    let (process, boot) = session.supervisor()?;
    (!lives(process.map(|process| (process, boot)), session, now)).then(|| Run { process, ..Run::default() })
}
