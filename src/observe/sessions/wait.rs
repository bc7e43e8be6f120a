//! Waits until a session has come to rest, with a verdict on the files as they are.

use std::time::{Duration, Instant};
use std::{io, thread};

use super::SessionReader;
use super::view::SessionView;
use crate::core::state::Reason;
use crate::storage::journal::JournalReader;
use crate::verify::judge::{Trigger, Verification};

const POLL: Duration = Duration::from_millis(100);

/// How long an open session must stay at rest. A Stop that another hook blocks shows only after the status file has
/// stayed busy for 0.3 s.
const CONFIRM: Duration = Duration::from_millis(400);

impl SessionView {
    /// Whether no more work is expected.
    /// An open session with no prompt has yet to begin, and a session under a run may be resumed.
    pub fn is_at_rest(&self) -> bool {
        let is_yet_to_begin = self.session.is_open() && self.status.reason == Some(Reason::NoPrompt);
        !self.status.is_still_going() && !is_yet_to_begin && !self.session.is_supervised()
    }

    fn has_lost_its_verifier(&self) -> bool {
        self.is_at_rest()
            && self.status.reason == Some(Reason::CheckError)
            && self.session.is_judgeable()
            && self.session.verdict().is_none()
    }
}

impl SessionReader {
    /// Waits until the session is at rest or the time runs out, and returns the last view.
    /// A passed verdict is not renewed for a session that is over.
    pub fn wait(&self, journal_reader: &mut JournalReader, timeout: Option<Duration>) -> io::Result<SessionView> {
        let started = Instant::now();
        let is_late = || timeout.is_some_and(|timeout| started.elapsed() >= timeout);
        let (mut resting_since, mut has_compared, mut has_verified) = (None, false, false);
        loop {
            let mut view = self.read(journal_reader)?;
            // Each kind of rerun happens only once: if a program never stops writing, no verdict would ever be current.
            if view.has_lost_its_verifier() && !std::mem::replace(&mut has_verified, true) {
                let verification = Verification::new(&self.store, view.id, None, Trigger::Outdated);
                Verification { is_cancelled: &is_late, ..verification }.run().map_err(io::Error::other)?;
                continue;
            } else if view.has_passed() && !view.session.is_live() {
                self.look_closely(&mut view);
            } else if view.has_passed()
                && !std::mem::replace(&mut has_compared, true)
                && self.check_again_if_outdated(view.id, &is_late).map_err(io::Error::other)?
            {
                continue;
            }
            resting_since = view.is_at_rest().then(|| resting_since.unwrap_or_else(Instant::now));
            let is_over = match resting_since {
                Some(since) => !view.session.is_open() || since.elapsed() >= CONFIRM,
                None => is_late(),
            };
            if is_over {
                return Ok(view);
            }
            thread::sleep(POLL);
        }
    }
}
