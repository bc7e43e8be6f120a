//! Decides whether a route has something to say about a session, and when. No I/O and no clock.

use super::Route;
use super::sinks::{Audience, Failure};
use crate::record::{Activity, Delivery, ErrorClass, Handover, Millis, SessionId, Stamp, Token};
use crate::state::{Reason, State};
use crate::survey::Sighting;

/// Before each further try.
const BACKOFF: [Millis; 6] = [1_000, 2_000, 5_000, 15_000, 60_000, 300_000];
const LONGEST_RETRY_AFTER: Millis = 60 * 60_000;

/// With no status file to say that the client is idle, this much silence says it.
const QUIET: Millis = 3_000;

/// The first session to hit a rate limit waits this long for the others.
const GATHERING: Millis = 2_000;
/// Later ones count as the same limit for this long, while a session of that message is still held by it.
const SAME_LIMIT: Millis = 15 * 60_000;

impl Route {
    /// A record also follows what happens within a state: the session's end, and a new binding.
    pub fn episode(&self, sighting: &Sighting) -> Token {
        let Sighting { session, status, .. } = sighting;
        let episode = status.episode_token();
        if self.sink.audience() != Audience::Record {
            return episode;
        }
        let binding = session.binding().map(|binding| binding.id);
        Token::of(&format!("{} {} {binding:?} {}", episode.0, session.is_open(), status.name()))
    }

    pub fn concerns(&self, sighting: &Sighting) -> bool {
        let Sighting { session, status, .. } = sighting;
        if status.reason == Some(Reason::OverBudget) && self.sink.audience() == Audience::Record {
            return false;
        }
        let is_named =
            self.states.as_ref().is_none_or(|states| states.iter().any(|state| state.calls_for_an_alert(status)));
        let is_long_enough =
            self.min_turn.is_none_or(|least| session.last_turn_took().is_some_and(|took| took > least.millis()));
        let is_news = match self.sink.audience() {
            Audience::Record => true,
            _ => sighting.is_news() && !session.is_acknowledged(status.episode_token()),
        };
        self.sink.follows(sighting, is_named && is_long_enough && is_news, session.last_delivery(self.token).is_some())
    }

    /// How the last try for the current episode went. A record must hear again of a state that has come back.
    pub fn last_try(&self, sighting: &Sighting) -> Option<(Handover, Stamp)> {
        let (session, episode) = (&sighting.session, self.episode(sighting));
        let is_latest = session.last_delivery(self.token).is_some_and(|delivery| delivery.episode == episode);
        session.delivery(self.token, episode).filter(|_| is_latest || self.sink.audience() != Audience::Record)
    }

    pub fn delivery(&self, episode: Token, outcome: Handover) -> Delivery {
        Delivery { episode, route: self.token, sink: self.kind.into(), outcome }
    }

    fn gathers(&self, sighting: &Sighting) -> bool {
        self.sink.audience() == Audience::Person && sighting.status.reason == Some(Reason::Api(ErrorClass::RateLimit))
    }
}

/// How long until the route should send, if the state lasts. None where it has nothing to say, or has said it.
pub fn due_in(route: &Route, sighting: &Sighting, now: Stamp) -> Option<Millis> {
    if !route.concerns(sighting) {
        return None;
    }
    let remaining = |span: Millis, from: Stamp| span.saturating_sub(now.awake_since(from)).max(0);
    let retry = match route.last_try(sighting) {
        None => 0,
        Some((Handover::Failed { retry_in: Some(pause), .. }, at)) => remaining(pause, at),
        Some(_) => return None,
    };
    let gathering = if route.gathers(sighting) { GATHERING } else { 0 };
    let lasting = route.after.millis().max(gathering).max(settling(sighting)?);
    Some(retry.max(remaining(lasting, sighting.status.since)))
}

/// How long a turn's end must last before it is believed, since another Stop hook may yet block it.
/// None for as long as the client is busy.
fn settling(Sighting { session, status, .. }: &Sighting) -> Option<Millis> {
    if !matches!(status.state, State::Complete | State::Uncertain) || !session.is_open() {
        return Some(0);
    }
    match session.presence().and_then(|presence| presence.activity) {
        Some(Activity::Idle | Activity::Shell | Activity::Menu) => Some(0),
        Some(_) => None,
        None => Some(QUIET),
    }
}

/// Who else a message speaks for.
#[derive(Debug, PartialEq)]
pub enum Company {
    /// The first is the session that was asked about.
    Tell(Vec<SessionId>),
    AlreadyTold,
}

pub fn company<'a>(route: &Route, first: &Sighting, all: impl Iterator<Item = &'a Sighting>, now: Stamp) -> Company {
    let mut members = vec![first.id];
    for other in all.filter(|other| route.gathers(first) && route.gathers(other) && other.id != first.id) {
        match route.last_try(other) {
            Some((Handover::Sent, at)) if now.wall_since(at) < SAME_LIMIT => return Company::AlreadyTold,
            _ if due_in(route, other, now).is_some() => members.push(other.id),
            _ => {}
        }
    }
    Company::Tell(members)
}

/// `earlier` is how the last try for the same alert went.
pub fn outcome_of(sent: Result<(), Failure>, earlier: Option<Handover>) -> Handover {
    let Err(Failure { cause, retry_after }) = sent else { return Handover::Sent };
    let failures = match earlier {
        Some(Handover::Failed { attempt, .. }) => attempt,
        _ => 0,
    };
    let pause = BACKOFF.get(failures as usize).filter(|_| cause.may_pass());
    let asked = retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER);
    Handover::Failed { cause, attempt: failures.saturating_add(1), retry_in: pause.map(|pause| asked.max(*pause)) }
}

#[cfg(test)]
mod tests;
