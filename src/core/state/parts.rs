//! The small parts of a session.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::status::Reason;
use crate::core::record::{
    Envelope, ErrorClass, Event, Halt, Intervention, Model, Presence, ProcessId, Reporter, SessionId, Stamp, Tool,
    UsageLimit,
};
use crate::core::words::times;

/// A point in a journal. The line number is what stays put when clocks do not.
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
    /// With the boot in which it was seen.
    pub process: Option<(ProcessId, u32)>,
    pub presence: Option<Presence>,
    pub unattended: bool,
    /// Its process has no terminal, or that of another session.
    pub detached: bool,
    /// It has somebody to ask, although it may call itself unattended.
    pub can_ask: bool,
    /// False under a minimal install, where turns begin unannounced.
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
    /// Waits for background work and blocks are part of the work.
    pub work_began: Option<Stamp>,
    pub prompt_was_typed: bool,
    /// A tool that can write was called for it.
    pub has_written: bool,
    /// The session was in plan mode at its last Stop.
    pub is_planning: bool,
    pub may_go_on: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ApiErrors {
    /// The first of a burst of errors of one class, with nothing achieved or typed between them.
    pub failing_since: Option<(ErrorClass, JournalPoint)>,
    /// The limit that the last error named.
    pub usage_limit: Option<UsageLimit>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Supervision {
    pub(super) name: Option<String>,
    pub(super) batch: Option<String>,
    pub reporter: Option<Reporter>,
    /// A run had the latest turn, so nobody has read its answer.
    pub had_the_last_turn: bool,
    /// With the boot in which it ran.
    pub(super) supervisor: Option<(Option<ProcessId>, u32)>,
    pub(super) interventions: Vec<(Intervention, Stamp)>,
    /// Stands until a client takes up the session again.
    pub halted: Option<(Halt, JournalPoint)>,
}

impl Supervision {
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

    /// `run --name`.
    pub fn run_name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// `run --batch`.
    pub fn batch(&self) -> Option<&str> {
        self.batch.as_deref()
    }

    /// The oldest first.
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

    /// A host or a hook granted the request after all.
    pub(super) fn take_back_denial(&mut self, tool: &Option<Tool>) {
        self.denials.entry(tool.clone()).and_modify(|count| *count -= 1);
        self.denials.retain(|_, count| *count > 0);
    }

    pub fn prompts(&self) -> u32 {
        self.prompts
    }

    /// As in "Bash denied 4 times".
    pub fn denials(&self) -> impl Iterator<Item = String> {
        self.denials.iter().map(|(tool, count)| match tool {
            Some(tool) => format!("{tool} denied {}", times(*count)),
            None => format!("a tool denied {}", times(*count)),
        })
    }
}
