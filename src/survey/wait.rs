//! Waits until a session has come to rest, with a verdict on the files as they are.

use std::time::{Duration, Instant};
use std::{io, thread};

use super::{Sighting, Survey};
use crate::journal::Follower;
use crate::state::{Reason, State};
use crate::verify::{check_again_if_outdated, is_outdated};

const POLL: Duration = Duration::from_millis(100);

/// A Stop that another hook blocks shows only once the status file has stayed busy for 0.3 s.
const CONFIRM: Duration = Duration::from_millis(400);

impl Sighting {
    /// An open session that has had no prompt has its work ahead of it, and one under a run may be resumed.
    pub fn is_at_rest(&self) -> bool {
        let is_yet_to_begin = self.session.is_open() && self.status.reason == Some(Reason::NoPrompt);
        !self.status.is_still_going() && !is_yet_to_begin && !self.session.is_supervised()
    }
}

impl Survey {
    /// This costs a `git status`, so it is for a session that was asked for by name.
    pub fn note_if_outdated(&self, sighting: &mut Sighting) {
        if sighting.status.state == State::Complete && is_outdated(&self.store, sighting.id, &sighting.session) {
            sighting.status.notes.push("the files have changed since the verdict".into());
            sighting.status.next_action = format!("check it again: donewatch verify --session {}", sighting.id.short());
        }
    }

    /// The last sighting, which is at rest unless the time ran out.
    pub fn wait(&self, follower: &mut Follower, timeout: Option<Duration>) -> io::Result<Sighting> {
        let started = Instant::now();
        let is_late = || timeout.is_some_and(|timeout| started.elapsed() >= timeout);
        let (mut resting_since, mut has_compared) = (None, false);
        loop {
            let sighting = self.look(follower)?;
            // Once only: under a program that never stops writing, no verdict would ever be current.
            if sighting.has_passed()
                && !std::mem::replace(&mut has_compared, true)
                && check_again_if_outdated(&self.store, sighting.id, &sighting.session, &is_late)
                    .map_err(io::Error::other)?
            {
                continue;
            }
            resting_since = sighting.is_at_rest().then(|| resting_since.unwrap_or_else(Instant::now));
            let is_over = match resting_since {
                Some(since) => !sighting.session.is_open() || since.elapsed() >= CONFIRM,
                None => is_late(),
            };
            if is_over {
                return Ok(sighting);
            }
            thread::sleep(POLL);
        }
    }
}
