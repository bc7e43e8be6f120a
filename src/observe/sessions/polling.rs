//! The events that a polled client owes: what it or its processes show, and no hook has said.

use std::time::Duration;
use std::{io, thread};

use super::SessionReader;
use crate::clients::Sign;
use crate::core::record::{Envelope, Event, Millis, Notice, SessionId, Stamp};
use crate::core::state::Session;
use crate::platform::is_alive;
use crate::storage::journal::JournalReader;

/// On a busy machine a pane's title was seen 1.6 s behind the hook.
const LAG: Millis = 2_000;
const LOOK_EVERY: Duration = Duration::from_millis(500);

pub(super) fn owed_event(session: &Session, sign: Option<Sign>, now: Stamp) -> Option<Envelope> {
    let bare = |event| Envelope {
        unattended: session.is_unattended(),
        detached: session.is_detached(),
        ..Envelope::bare(event)
    };
    let notice = |notice| Some(Envelope { notice: Some(notice), ..bare(Event::Notification) });
    if let (shells @ [_, ..], Some((_, boot))) = (session.silent_shells(), session.process()) {
        return shells.iter().all(|&it| is_alive(it, boot) == Some(false)).then(|| notice(Notice::ShellsEnded))?;
    }
    let asks = session.asks_since().is_some();
    let is_quiet =
        session.asks_since().into_iter().chain([session.last_active_at()]).all(|at| now.awake_since(at) >= LAG);
    match sign.filter(|_| session.is_in_a_turn() && is_quiet)? {
        Sign::Busy if asks => notice(Notice::Answered),
        Sign::Permission if !asks => notice(Notice::PermissionPrompt),
        Sign::Question if !asks => notice(Notice::ElicitationDialog),
        Sign::Idle => notice(Notice::TurnOver),
        Sign::Failed(class) => Some(Envelope { error: Some(class), ..bare(Event::StopFailure) }),
        _ => None,
    }
}

impl SessionReader {
    /// The verifier of a Stop waits here, since only it has the session's environment.
    pub fn await_silent_shells(&self, id: SessionId) -> io::Result<()> {
        let mut journal_reader = JournalReader::read(&self.store, id)?;
        while !journal_reader.session.silent_shells().is_empty()
            && !self.read_and_record(&mut journal_reader)?.session.silent_shells().is_empty()
        {
            thread::sleep(LOOK_EVERY);
        }
        Ok(())
    }
}
