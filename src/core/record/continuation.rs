//! A conversation that goes on under a new id.

use serde::{Deserialize, Serialize};

use super::id::SessionId;

/// What the new session takes over, besides the binding that follows this record.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Continuation {
    pub from: SessionId,
    /// How often the gate has blocked since the last typed prompt.
    pub blocks: u32,
    pub hears_prompts: bool,
    /// A prompt named a task whose binder never finished.
    pub owes_a_task: bool,
}
