//! Which teammates are at work. The client lists each as running for as long as it exists, and not by its agent's id.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::core::record::{Envelope, Event, Tag};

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
