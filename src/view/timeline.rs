//! Builds a session's history as episodes of state, including those that only time causes, such as a stall.
//! Each line of the journal is seen once, and only a change of state takes memory.

use std::fmt;

use super::tone::Tone;
use crate::core::record::{Body, Event, Line, Millis, Stamp, Tool};
use crate::core::state::{Leases, Reason, SETTLING, Session, State, fold, match_row};
use crate::core::words::state_name;
use crate::observe::sessions::SessionView;

/// An unbroken period in one state. It lasts until the next episode begins.
#[derive(Debug, Clone, PartialEq)]
pub struct Episode {
    /// When the episode began, in Unix time.
    pub from: Millis,
    pub state: State,
    pub reason: Option<Reason>,
    /// The tool that is waiting for an answer, or that hangs.
    pub tool: Option<Tool>,
    pub cause: Cause,
    /// Whether the session had ended. Nothing runs in such an episode, so its time does not count.
    pub is_over: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cause {
    Hook(Event),
    Presence,
    Contract,
    ChecksStarted,
    Checks,
    NoChanges,
    Acceptance,
    Run,
    Intervention,
    Usage,
    Time,
}

#[derive(Clone)]
pub struct Timeline {
    leases: Leases,
    /// A separate fold of the journal, because `match_row` changes the session that it classifies.
    session: Session,
    episodes: Vec<Episode>,
    /// The time of the last record.
    latest: Option<Stamp>,
    pub last_hook: Option<(Event, Option<Tool>, Millis)>,
}

impl Timeline {
    pub fn new(leases: Leases) -> Self {
        Self { leases, session: Session::default(), episodes: Vec::new(), latest: None, last_hook: None }
    }

    /// Takes in one line from a `JournalReader`. `folded` is the reader's session after that line.
    pub fn follow(&mut self, line: &Line, folded: &Session) {
        if folded.lines() == 1 {
            *self = Self::new(self.leases);
        }
        let Line::Record(record) = line else { return fold::apply(&mut self.session, line) };
        self.pass_time(record.at);
        fold::apply(&mut self.session, line);
        if !self.session.is_known() {
            return;
        }
        self.latest = Some(record.at);
        let cause = match &record.body {
            Body::Event(envelope) => {
                self.last_hook = Some((envelope.event, envelope.tool.clone(), record.at.wall));
                Cause::Hook(envelope.event)
            }
            Body::Presence(_) => Cause::Presence,
            Body::Binding(_) | Body::TaskDropped | Body::ContinuedFrom(_) => Cause::Contract,
            Body::Verifier(verifier) if verifier.alive => Cause::ChecksStarted,
            Body::Verdict(verdict) if verdict.accepted => Cause::Acceptance,
            Body::Verdict(verdict) if verdict.no_changes => Cause::NoChanges,
            Body::Verifier(_) | Body::Verdict(_) => Cause::Checks,
            Body::Run(run) if !run.alive => Cause::Run,
            Body::Run(_) | Body::Intervention(_) => Cause::Intervention,
            Body::Usage(_) => Cause::Usage,
            Body::Delivery(_) | Body::Ack(_) | Body::Seen(_) | Body::PassOutdated | Body::ContinuedIn(_) => Cause::Time,
        };
        self.sample(record.at, record.at.wall, cause);
    }

    /// Returns the episode that the session was in at the last record.
    pub fn current(&self) -> Option<&Episode> {
        self.episodes.last()
    }

    /// Returns all the episodes, ending with the current state in `view`.
    pub fn episodes(mut self, view: &SessionView) -> Vec<Episode> {
        let (SessionView { session, status, at, .. }, Some(latest)) = (view, self.latest) else { return Vec::new() };
        // If the client died and nothing recorded when, the session counts as over from its last record.
        let seen = session.presence().filter(|presence| presence.alive).map(|presence| presence.since.wall);
        let from = status.since.wall.max(seen.unwrap_or(latest.wall)).min(at.wall).max(latest.wall);
        self.pass_time(latest.carried_to(from, *at));
        self.enter(Episode {
            from,
            state: status.state,
            reason: status.reason,
            tool: status.tool.clone(),
            cause: if view.observed.is_empty() { Cause::Time } else { Cause::Presence },
            is_over: !session.is_live() && !status.is_still_going(),
        });
        self.episodes
    }

    fn pass_time(&mut self, until: Stamp) {
        let (Some(latest), Some(current)) = (self.latest, self.current()) else { return };
        if latest.boot != until.boot {
            // The machine has restarted. Nothing says when it went down, so the episode ends at the last record.
            return self.enter(Episode { from: latest.wall, cause: Cause::Time, is_over: true, ..current.clone() });
        }
        let settling = SETTLING.into_iter().map(|span| latest.plus(span)).filter(|at| at.wall < until.wall);
        for at in settling.chain([until]) {
            self.sample(at, latest.wall, Cause::Time);
        }
    }

    /// Records the state at `at`. A change gets the time that the state table gives it, but no earlier than `earliest`.
    fn sample(&mut self, at: Stamp, earliest: Millis, cause: Cause) {
        let found = match_row(&mut self.session, at, self.leases);
        self.enter(Episode {
            from: found.began.at.wall.min(at.wall).max(earliest),
            state: found.state,
            reason: found.reason,
            tool: found.tool,
            cause,
            is_over: !self.session.is_live() && found.state != State::Working,
        });
    }

    fn enter(&mut self, mut episode: Episode) {
        let is_same =
            |it: &Episode| (it.state, it.reason, it.is_over) == (episode.state, episode.reason, episode.is_over);
        // A clock that was set back must not make an episode end before it began.
        let from = self.current().map_or(episode.from, |last| last.from.max(episode.from));
        self.episodes.pop_if(|last| last.from == from && !is_same(last));
        let last = self.episodes.last_mut().filter(|last| is_same(last));
        episode.tool = episode.tool.filter(|_| episode.state != State::Working);
        match last {
            Some(last) => last.tool = last.tool.take().or(episode.tool),
            None => self.episodes.push(Episode { from, ..episode }),
        }
    }
}

impl Episode {
    pub fn tone(&self) -> Tone {
        Tone::of(self.state, self.reason)
    }

    /// Returns the state with its reason, as in `failed/rate_limit`.
    pub fn name(&self) -> String {
        state_name(self.state, self.reason)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hook(Event::UserPromptSubmit) => f.write_str("a prompt was sent"),
            Self::Hook(Event::Stop) => f.write_str("the agent stopped"),
            Self::Hook(Event::PermissionRequest) => f.write_str("a dialog opened"),
            Self::Hook(Event::PreToolUse) => f.write_str("a tool started"),
            Self::Hook(Event::PostToolUse) => f.write_str("a tool finished"),
            Self::Hook(Event::SessionEnd) => f.write_str("the session ended"),
            Self::Hook(event) => write!(f, "the event {event}"),
            Self::Presence => f.write_str("the client's status changed"),
            Self::Contract => f.write_str("a contract was chosen or dropped"),
            Self::ChecksStarted => f.write_str("the checks started"),
            Self::Checks => f.write_str("the checks ended"),
            Self::NoChanges => f.write_str("no file had changed"),
            Self::Acceptance => f.write_str("a person accepted the work"),
            Self::Run => f.write_str("the run ended"),
            Self::Intervention => f.write_str("donewatch stepped in"),
            Self::Usage => f.write_str("telemetry arrived"),
            Self::Time => f.write_str("time passed"),
        }
    }
}

#[cfg(test)]
mod tests;
