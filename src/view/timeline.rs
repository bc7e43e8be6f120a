//! A session's history as spells of state, with those that time alone brought, such as a stall.
//! Each line of the journal is seen once, and only a change of state takes memory.

use std::fmt;

use super::tone::Tone;
use crate::record::{Body, Event, Line, Millis, Stamp, Tool};
use crate::state::{Leases, Reason, SETTLING, Session, State, match_row};
use crate::survey::Sighting;

/// It lasts until the next one begins.
#[derive(Debug, Clone, PartialEq)]
pub struct Spell {
    /// In Unix time.
    pub from: Millis,
    pub state: State,
    pub reason: Option<Reason>,
    /// The tool that asks, or that hangs.
    pub tool: Option<Tool>,
    pub cause: Cause,
    /// Nothing runs, so its time does not count.
    pub is_over: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cause {
    Hook(Event),
    Presence,
    Contract,
    Checks,
    Run,
    Usage,
    Time,
}

#[derive(Clone)]
pub struct Timeline {
    leases: Leases,
    /// A fold of its own, because to classify in place settles the session.
    session: Session,
    spells: Vec<Spell>,
    /// Of the last record.
    latest: Option<Stamp>,
    pub last_hook: Option<(Event, Option<Tool>, Millis)>,
}

impl Timeline {
    pub fn new(leases: Leases) -> Self {
        Self { leases, session: Session::default(), spells: Vec::new(), latest: None, last_hook: None }
    }

    /// The observer of a `Follower`, which shows each line with the session that it led to.
    pub fn follow(&mut self, line: &Line, folded: &Session) {
        if folded.lines() == 1 {
            *self = Self::new(self.leases);
        }
        let Line::Record(record) = line else { return self.session.apply(line) };
        self.pass_time(record.at);
        self.session.apply(line);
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
            Body::Binding(_) => Cause::Contract,
            Body::Verifier(_) | Body::Verdict(_) => Cause::Checks,
            Body::Run(_) | Body::Intervention(_) => Cause::Run,
            Body::Usage(_) => Cause::Usage,
            Body::Delivery(_) | Body::Ack(_) => Cause::Time,
        };
        self.sample(record.at, record.at.wall, cause);
    }

    /// The spell that the last record left it in.
    pub fn current(&self) -> Option<&Spell> {
        self.spells.last()
    }

    /// All the spells, up to what was seen just now.
    pub fn spells(mut self, sighting: &Sighting) -> Vec<Spell> {
        let (Sighting { session, status, at, .. }, Some(latest)) = (sighting, self.latest) else { return Vec::new() };
        // A death that nothing recorded has no time, so the session counts as over from its last record.
        let seen = session.presence().filter(|presence| presence.alive).map(|presence| presence.since.wall);
        let from = status.since.wall.max(seen.unwrap_or(latest.wall)).min(at.wall).max(latest.wall);
        self.pass_time(latest.carried_to(from, *at));
        self.enter(Spell {
            from,
            state: status.state,
            reason: status.reason,
            tool: status.tool.clone(),
            cause: if sighting.observed.is_empty() { Cause::Time } else { Cause::Presence },
            is_over: !session.is_live() && !status.is_still_going(),
        });
        self.spells
    }

    fn pass_time(&mut self, until: Stamp) {
        let (Some(latest), Some(current)) = (self.latest, self.current()) else { return };
        if latest.boot != until.boot {
            // Nothing says when the machine went down.
            return self.enter(Spell { from: latest.wall, cause: Cause::Time, is_over: true, ..current.clone() });
        }
        let settling = SETTLING.into_iter().map(|span| latest.plus(span)).filter(|at| at.wall < until.wall);
        for at in settling.chain([until]) {
            self.sample(at, latest.wall, Cause::Time);
        }
    }

    /// A change is dated as the state table dates it, but not before `earliest`.
    fn sample(&mut self, at: Stamp, earliest: Millis, cause: Cause) {
        let found = match_row(&mut self.session, at, self.leases);
        self.enter(Spell {
            from: found.began.at.wall.min(at.wall).max(earliest),
            state: found.state,
            reason: found.reason,
            tool: found.tool,
            cause,
            is_over: !self.session.is_live() && found.state != State::Working,
        });
    }

    fn enter(&mut self, mut spell: Spell) {
        let is_same = |it: &Spell| (it.state, it.reason, it.is_over) == (spell.state, spell.reason, spell.is_over);
        // A clock that was set back must not make a spell end before it began.
        let from = self.current().map_or(spell.from, |last| last.from.max(spell.from));
        self.spells.pop_if(|last| last.from == from && !is_same(last));
        let last = self.spells.last_mut().filter(|last| is_same(last));
        spell.tool = spell.tool.filter(|_| spell.state != State::Working);
        match last {
            Some(last) => last.tool = last.tool.take().or(spell.tool),
            None => self.spells.push(Spell { from, ..spell }),
        }
    }
}

impl Spell {
    pub fn tone(&self) -> Tone {
        Tone::of(self.state, self.reason)
    }

    /// As in `failed/rate_limit`.
    pub fn name(&self) -> String {
        self.reason.map_or_else(|| self.state.to_string(), |reason| format!("{}/{reason}", self.state))
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hook(event) => event.fmt(f),
            Self::Presence => f.write_str("presence"),
            Self::Contract => f.write_str("binding"),
            Self::Checks => f.write_str("checks"),
            Self::Run => f.write_str("its run"),
            Self::Usage => f.write_str("telemetry"),
            Self::Time => f.write_str("time passed"),
        }
    }
}

#[cfg(test)]
mod tests;
