//! Work that outlives a turn: background tasks, teammates and scheduled wake-ups.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::core::record::{Envelope, Event, Millis, Policy, ProcessId, Stamp, Tag, Tasks, Wakeup};

/// A wake-up may fire this much before the time that the client gave for it.
const EARLY: Millis = 5_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Background {
    /// Of the teammates, only those at work.
    pub tasks: Tasks,
    pub team: Team,
    pub shells: Vec<ProcessId>,
    wakeups: Vec<Wakeup>,
    /// The last Stop had no list of tasks.
    pub unlisted: bool,
    /// Awaited work was stopped, and no turn has reached its Stop since.
    pub cut_short: bool,
}

impl Background {
    /// An absent list is not an empty one: what was known still holds.
    pub fn on_stop(&mut self, envelope: &Envelope) {
        self.shells.clone_from(&envelope.shells);
        self.unlisted = envelope.tasks.is_none();
        if let Some(tasks) = envelope.tasks {
            if !tasks.has_agents() {
                self.team = Team::default();
            }
            self.team.listed = tasks.teammate;
            self.tasks = Tasks { teammate: self.team.at_work(), ..tasks };
        }
        if let Some(wakeups) = &envelope.wakeups {
            self.wakeups.clone_from(wakeups);
        }
        self.cut_short = false;
    }

    pub fn forget(&mut self) {
        (self.tasks, self.team, self.shells) = Default::default();
        self.wakeups.clear();
    }

    /// A contract can waive a dev server or a monitor. Any other work may still write files.
    pub fn awaits_tasks(&self, policy: Policy) -> bool {
        if policy.ignores_background { self.tasks.has_agents() || self.tasks.other > 0 } else { self.tasks.any() }
    }

    /// A recurring wake-up never ends, so a contract does not wait for one.
    pub fn next_wakeup(&self, under_contract: bool) -> Option<&Wakeup> {
        let awaited = self.wakeups.iter().filter(|wakeup| !(under_contract && wakeup.recurring));
        awaited.min_by_key(|wakeup| wakeup.due.unwrap_or(Millis::MAX))
    }

    /// Whether a prompt is a wake-up that has come due. Nothing else marks one.
    pub fn is_due(&self, text: Tag, now: Stamp) -> bool {
        let has_come = |wakeup: &Wakeup| wakeup.due.is_none_or(|due| now.wall >= due.saturating_sub(EARLY));
        self.wakeups.iter().any(|wakeup| wakeup.prompt == Some(text) && has_come(wakeup))
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Team {
    /// By the last Stop.
    pub listed: u32,
    /// With their names.
    idle: BTreeMap<Tag, Option<Tag>>,
    /// Subagents are among them, since nothing tells the two apart at their start.
    started: BTreeSet<Tag>,
}

impl Team {
    /// Returns whether an idle teammate was given work.
    pub fn follow(&mut self, envelope: &Envelope) -> bool {
        let idle_before = self.idle.len();
        match (envelope.event, envelope.agent) {
            (Event::SubagentStart, Some(agent)) => {
                self.started.insert(agent);
                self.idle.remove(&agent);
            }
            (Event::PreToolUse, Some(agent)) => _ = self.idle.remove(&agent),
            (Event::SubagentStop, Some(agent)) => _ = self.started.remove(&agent),
            (event @ (Event::TeammateIdle | Event::StopFailure | Event::Interrupt), Some(agent)) => {
                let is_a_member = self.started.remove(&agent) || event == Event::TeammateIdle;
                self.idle.extend(is_a_member.then_some((agent, envelope.teammate)));
            }
            // The lead can stop before the teammate has read its message.
            (Event::PostToolUse, _) if envelope.teammate.is_some() => {
                self.idle.retain(|_, name| *name != envelope.teammate);
            }
            _ => {}
        }
        self.listed > 0 && self.idle.len() < idle_before
    }

    /// One that was ended while idle still counts among the idle, so those that have started count too.
    pub fn at_work(&self) -> u32 {
        let listed = self.listed as usize;
        listed.saturating_sub(self.idle.len()).max(self.started.len()).min(listed) as u32
    }

    pub fn nobody_works(&mut self) {
        self.idle.extend(std::mem::take(&mut self.started).into_iter().map(|agent| (agent, None)));
    }
}
