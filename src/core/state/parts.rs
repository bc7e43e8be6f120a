//! The parts of a session that are only data.

use serde::{Deserialize, Serialize};

use super::point::JournalPoint;
use crate::core::record::{ErrorClass, Presence, ProcessId, SessionId, Stamp, UsageLimit};

/// The client that runs the session.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ClientProcess {
    pub name: Option<String>,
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
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ApiErrors {
    /// The first of a burst of errors of one class, with nothing achieved or typed between them.
    pub failing_since: Option<(ErrorClass, JournalPoint)>,
    /// The limit that the last error named.
    pub usage_limit: Option<UsageLimit>,
}
