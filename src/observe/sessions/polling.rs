//! Makes the events for which a client has no hook, from what the client or its processes show.

use crate::clients::Sign;
use crate::core::record::{Envelope, Event, Millis, Notice, Stamp};
use crate::core::state::Session;
use crate::platform::is_alive;

/// How long to wait before trusting what a client shows. On a busy machine, a pane's title lagged the hook by 1.6 s.
const LAG: Millis = 2_000;

pub(super) fn owed_event(session: &Session, sign: Option<Sign>, now: Stamp) -> Option<Envelope> {
    let notice = |notice| Some(Envelope { notice: Some(notice), ..session.bare_event(Event::Notification) });
    if let (shells @ [_, ..], Some((_, boot))) = (session.silent_shells(), session.process()) {
        return shells.iter().all(|&it| is_alive(it, boot) == Some(false)).then(|| notice(Notice::Jobs))?;
    }
    let asks = session.asks_since().is_some();
    let is_quiet =
        session.asks_since().into_iter().chain([session.last_active_at()]).all(|at| now.awake_since(at) >= LAG);
    match sign.filter(|_| session.is_in_a_turn() && is_quiet)? {
        Sign::Busy if asks => notice(Notice::Answered),
        Sign::Permission if !asks => notice(Notice::PermissionPrompt),
        Sign::Question if !asks => notice(Notice::ElicitationDialog),
        Sign::Idle => notice(Notice::TurnOver),
        Sign::Failed(class) => Some(Envelope { error: Some(class), ..session.bare_event(Event::StopFailure) }),
        _ => None,
    }
}
