//! Decides whether a route has something to say about a session, and when. No I/O and no clock.

use super::routes::Route;
use super::sinks::{Audience, SendFailure};
use crate::core::record::{Activity, Delivery, DeliveryOutcome, ErrorClass, Millis, Reporter, SessionId, Stamp, Token};
use crate::core::state::{Reason, State};
use crate::observe::sessions::SessionView;

/// The pause before each retry.
const BACKOFF: [Millis; 6] = [1_000, 2_000, 5_000, 15_000, 60_000, 300_000];
const LONGEST_RETRY_AFTER: Millis = 60 * 60_000;

/// If no status file says whether the client is idle, it counts as idle after this much silence.
const QUIET: Millis = 3_000;

/// The alert for the first session to hit a rate limit waits this long, so that it can include other sessions.
const GATHERING: Millis = 2_000;
/// For this long after a rate-limit alert, other sessions that hit a limit get no alert of their own.
/// That holds only while a session from the first alert is still limited.
const SAME_LIMIT: Millis = 15 * 60_000;

impl Route {
    /// Returns the token of the episode that an alert is about.
    /// For a `StateLog` sink, the token also changes within a state: at the session's end, and at a new binding.
    pub fn episode(&self, view: &SessionView) -> Token {
        let SessionView { session, status, .. } = view;
        let episode = status.episode_token();
        if self.sink.audience() != Audience::StateLog {
            return episode;
        }
        let binding = session.binding().map(|binding| binding.id);
        Token::of(&format!("{} {} {binding:?} {}", episode.0, session.is_open(), status.name()))
    }

    pub fn concerns(&self, view: &SessionView) -> bool {
        let is_kept_out = view.status.reason == Some(Reason::OverBudget) && self.sink.audience() == Audience::StateLog;
        let has_told_before = view.session.alerts.last_delivery(self.token).is_some();
        !is_kept_out && self.sink.follows(view, self.objection(view).is_none(), has_told_before)
    }

    /// Returns the reason, in the route's settings or in the session, why no alert should be sent.
    fn objection(&self, view: &SessionView) -> Option<&'static str> {
        let SessionView { session, status, .. } = view;
        let is_for_news = self.sink.audience() != Audience::StateLog;
        if self.states.as_ref().is_some_and(|states| !states.iter().any(|state| state.calls_for_an_alert(status))) {
            Some("the state is not among the route's")
        } else if self.min_turn.is_some_and(|least| session.last_turn_took().is_none_or(|took| took <= least.millis()))
        {
            Some("the turn was shorter than min_turn")
        } else if status.reason == Some(Reason::Accepted) && self.sink.audience() == Audience::Person {
            Some("a person has accepted it")
        } else if session
            .supervision
            .reporter
            .is_some_and(|it| is_for_news || (it == Reporter::BoardWorker && self.kind == "board"))
        {
            Some("its batch tells of it")
        } else if is_for_news && !view.is_worth_an_alert() {
            Some("the user knows of it, or a run is still in charge")
        } else {
            (is_for_news && view.is_acknowledged()).then_some("it is acknowledged")
        }
    }

    /// Explains for the log why `due_in` returns `None`.
    pub fn why_silent(&self, view: &SessionView) -> &'static str {
        self.objection(view).unwrap_or(match self.last_try(view) {
            _ if !self.concerns(view) => "the sink does not follow this session",
            Some(_) => "it was sent already, or given up",
            None => "the client is still busy",
        })
    }

    /// Returns the outcome and time of the last attempt to send for the current episode.
    /// For a `StateLog` sink only the latest delivery counts, since it must be told again when a state comes back.
    pub fn last_try(&self, view: &SessionView) -> Option<(DeliveryOutcome, Stamp)> {
        let (session, episode) = (&view.session, self.episode(view));
        let is_latest = session.alerts.last_delivery(self.token).is_some_and(|delivery| delivery.episode == episode);
        session.alerts.delivery(self.token, episode).filter(|_| is_latest || self.sink.audience() != Audience::StateLog)
    }

    pub fn delivery(&self, episode: Token, outcome: DeliveryOutcome) -> Delivery {
        Delivery { episode, route: self.token, sink: self.kind.into(), outcome }
    }

    fn gathers(&self, view: &SessionView) -> bool {
        self.sink.audience() == Audience::Person && view.status.reason == Some(Reason::Api(ErrorClass::RateLimit))
    }
}

/// Returns how long until the route should send, if the state lasts.
/// Returns `None` if the route has nothing to send, or has already sent it.
pub fn due_in(route: &Route, view: &SessionView, now: Stamp) -> Option<Millis> {
    if !route.concerns(view) {
        return None;
    }
    let remaining = |span: Millis, from: Stamp| span.saturating_sub(now.awake_since(from)).max(0);
    let retry = match route.last_try(view) {
        None => 0,
        Some((DeliveryOutcome::Failed { retry_in: Some(pause), .. }, at)) => remaining(pause, at),
        Some(_) => return None,
    };
    let gathering = if route.gathers(view) { GATHERING } else { 0 };
    let lasting = route.after.millis().max(gathering).max(quiet_period(view)?);
    Some(retry.max(remaining(lasting, view.status.since)))
}

/// Returns how long a turn's end must last before it is believed, since another Stop hook may still block it.
/// Returns `None` while the client is busy.
fn quiet_period(SessionView { session, status, .. }: &SessionView) -> Option<Millis> {
    if !matches!(status.state, State::Complete | State::Uncertain) || !session.is_open() {
        return Some(0);
    }
    match session.presence().and_then(|presence| presence.activity) {
        Some(Activity::Idle | Activity::Shell | Activity::Menu) => Some(0),
        Some(_) => None,
        None => Some(QUIET),
    }
}

/// The sessions that one message covers, or the fact that an earlier message has covered them.
#[derive(Debug, PartialEq)]
pub enum Grouping {
    /// Send one message for these sessions. The first is the session that was passed to `grouping`.
    Tell(Vec<SessionId>),
    AlreadyTold,
}

pub fn grouping<'a>(
    route: &Route,
    first: &SessionView,
    all: impl Iterator<Item = &'a SessionView>,
    now: Stamp,
) -> Grouping {
    let mut members = vec![first.id];
    for other in all.filter(|other| route.gathers(first) && route.gathers(other) && other.id != first.id) {
        match route.last_try(other) {
            Some((DeliveryOutcome::Sent, at)) if now.wall_since(at) < SAME_LIMIT => return Grouping::AlreadyTold,
            _ if due_in(route, other, now).is_some() => members.push(other.id),
            _ => {}
        }
    }
    Grouping::Tell(members)
}

/// Turns the result of a send into a delivery outcome. `earlier` is the outcome of the last attempt at the same alert.
pub fn outcome_of(sent: Result<(), SendFailure>, earlier: Option<DeliveryOutcome>) -> DeliveryOutcome {
    let Err(SendFailure { cause, retry_after }) = sent else { return DeliveryOutcome::Sent };
    let failures = match earlier {
        Some(DeliveryOutcome::Failed { attempt, .. }) => attempt,
        _ => 0,
    };
    let pause = BACKOFF.get(failures as usize).filter(|_| cause.may_pass());
    let asked = retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER);
    DeliveryOutcome::Failed {
        cause,
        attempt: failures.saturating_add(1),
        retry_in: pause.map(|pause| asked.max(*pause)),
    }
}

#[cfg(test)]
mod tests;
