//! Waits until a session has come to rest, with a verdict on the files as they are.

use std::time::{Duration, Instant};
use std::{io, thread};

use super::SessionReader;
use super::view::SessionView;
use crate::core::state::Reason;
use crate::storage::journal::JournalReader;

const POLL: Duration = Duration::from_millis(100);

/// A Stop that another hook blocks shows only once the status file has stayed busy for 0.3 s.
const CONFIRM: Duration = Duration::from_millis(400);

impl SessionView {
    /// An open session that has had no prompt has its work ahead of it, and one under a run may be resumed.
    pub fn is_at_rest(&self) -> bool {
        let is_yet_to_begin = self.session.is_open() && self.status.reason == Some(Reason::NoPrompt);
        !self.status.is_still_going() && !is_yet_to_begin && !self.session.is_supervised()
    }
}

impl SessionReader {
    /// The last view, which is at rest unless the time ran out.
    pub fn wait(&self, journal_reader: &mut JournalReader, timeout: Option<Duration>) -> io::Result<SessionView> {
        let started = Instant::now();
        let is_late = || timeout.is_some_and(|timeout| started.elapsed() >= timeout);
        let (mut resting_since, mut has_compared) = (None, false);
        loop {
            let view = self.read(journal_reader)?;
            // Once only: under a program that never stops writing, no verdict would ever be current.
            if view.has_passed()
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
