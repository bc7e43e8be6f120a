//! What wakes the watcher.

use std::sync::Arc;

use anyhow::Result;

use crate::alerts::route::{Route, SendFailure};
use crate::core::record::{DeliveryOutcome, SessionId, Token};

pub(super) enum WakeReason {
    Journal(SessionId),
    /// With the client's pid.
    StatusFile(u32),
    /// A message with a session's variables.
    Variables(Vec<u8>),
    ThreadResult(ThreadResult),
}

/// What a thread reports when it ends.
pub enum ThreadResult {
    Sent { route: Arc<Route>, alerts: Vec<PendingAlert>, result: Result<(), SendFailure> },
    Compared { id: SessionId, was_current: bool },
}

pub struct PendingAlert {
    pub id: SessionId,
    pub episode: Token,
    pub earlier: Option<DeliveryOutcome>,
}
