//! The small parts of a session.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::status::Reason;
use crate::core::record::{
    Envelope, ErrorClass, Event, Halt, Intervention, Model, Presence, ProcessId, Reporter, SessionId, Stamp, Tool,
    UsageLimit,
};
use crate::core::words::times;

/// A point in a journal. The line number identifies it even when the clocks jump.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct JournalPoint {
    pub line: u64,
    pub at: Stamp,
}

/// The client that runs the session.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ClientProcess {
    pub name: Option<String>,
    pub model: Option<Model>,
    /// The client's process, and the boot in which it was seen.
    pub process: Option<(ProcessId, u32)>,
    pub presence: Option<Presence>,
    pub unattended: bool,
    /// The process has no terminal, or its terminal belongs to another session.
    pub detached: bool,
    /// The client has somebody to ask, even if it calls itself unattended.
    pub can_ask: bool,
    /// Prompts reach the hook. This is false under a minimal install, where no event announces a turn.
    pub hears_prompts: bool,
}

/// The sessions before and after this one, where a conversation goes on under a new id.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ConversationLinks {
    pub continued_from: Option<SessionId>,
    pub continued_in: Option<SessionId>,
    /// The session has ended, and its conversation goes on in `continued_in`.
    pub has_moved: bool,
    pub ended_at_a_plan: bool,
}

/// The work on the latest request.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Request {
    /// When the work began. Waits for background work and blocked Stops count as part of it.
    pub work_began: Option<Stamp>,
    pub prompt_was_typed: bool,
    /// A tool that can write was called for this request.
    pub has_written: bool,
    /// The session was in plan mode at its last Stop.
    pub is_planning: bool,
    pub may_go_on: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ApiErrors {
    /// The first error in a series of one class, with no progress and no typed prompt between them.
    pub failing_since: Option<(ErrorClass, JournalPoint)>,
    /// The limit that the last error named.
    pub usage_limit: Option<UsageLimit>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Supervision {
    pub(super) name: Option<String>,
    pub(super) batch: Option<String>,
    pub reporter: Option<Reporter>,
    /// A run drove the latest turn, so nobody has read the agent's answer.
    pub had_the_last_turn: bool,
    /// The run's process, and the boot in which it ran.
    pub(super) supervisor: Option<(Option<ProcessId>, u32)>,
    pub(super) interventions: Vec<(Intervention, Stamp)>,
    /// Why and when a run halted the session. This stays set until a client reopens the session.
    pub halted: Option<(Halt, JournalPoint)>,
}

impl Supervision {
    /// Returns the stall that a halt stands for, if any.
    /// A session that was ended for taking too long stays stalled, so that a person hears of it.
    pub(super) fn halted_as_stalled(&self) -> Option<(Reason, JournalPoint)> {
        let (halt, point) = self.halted?;
        let reason = match halt {
            Halt::Silent => Reason::Silent,
            Halt::Tool => Reason::Tool,
            Halt::Background => Reason::Background,
            Halt::Deadline => Reason::Deadline,
            Halt::Signal | Halt::Limit => return None,
        };
        Some((reason, point))
    }

    /// The name that was given with `run --name`.
    pub fn run_name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The name that was given with `run --batch`.
    pub fn batch(&self) -> Option<&str> {
        self.batch.as_deref()
    }

    /// Lists what was done to the session, the oldest first.
    pub fn interventions(&self) -> &[(Intervention, Stamp)] {
        &self.interventions
    }

    /// The run that is in charge and not known to be dead, with its boot.
    pub fn supervisor(&self) -> Option<(Option<ProcessId>, u32)> {
        self.supervisor
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct EventCounts {
    pub(super) failures_in_a_row: u32,
    #[serde(with = "super::pairs")]
    pub(super) denials: BTreeMap<Option<Tool>, u32>,
    pub(super) compactions: u32,
    prompts: u32,
    pub(super) subagent_errors: u32,
    pub torn_lines: u32,
}

impl EventCounts {
    pub fn count(&mut self, envelope: &Envelope, is_headless: bool) {
        match envelope.event {
            Event::PostToolUse => self.failures_in_a_row = 0,
            Event::PostToolUseFailure => self.failures_in_a_row += 1,
            // With nobody to ask, the request is refused at once.
            Event::PermissionRequest if is_headless => {
                *self.denials.entry(envelope.tool.clone()).or_default() += 1;
            }
            Event::UserPromptSubmit => self.prompts += 1,
            Event::PreCompact => self.compactions += 1,
            Event::StopFailure if envelope.agent.is_some() => self.subagent_errors += 1,
            _ => {}
        }
    }

    /// Uncounts a denial, because a host or a hook granted the request after all.
    pub(super) fn take_back_denial(&mut self, tool: &Option<Tool>) {
        self.denials.entry(tool.clone()).and_modify(|count| *count -= 1);
        self.denials.retain(|_, count| *count > 0);
    }

    pub fn prompts(&self) -> u32 {
        self.prompts
    }

    /// Gives one line for each denied tool, as in "Bash denied 4 times".
    pub fn denials(&self) -> impl Iterator<Item = String> {
        self.denials.iter().map(|(tool, count)| match tool {
            Some(tool) => format!("{tool} denied {}", times(*count)),
            None => format!("a tool denied {}", times(*count)),
        })
    }
}
