//! What every sink provides.

use std::time::Duration;

use crate::alerts::route::alert::Message;
use crate::core::record::{Millis, SendError};
use crate::observe::sessions::SessionView;
use crate::storage::config::Secret;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Audience {
    /// Gets one message for all the sessions that one rate limit holds.
    Person,
    Program,
    /// Keeps track of every change of state, whether or not anyone is needed.
    StateLog,
}

#[derive(Debug, Clone, Copy)]
pub struct SendFailure {
    pub cause: SendError,
    /// How long the other side asked to be left alone.
    pub retry_after: Option<Millis>,
}

impl From<SendError> for SendFailure {
    fn from(cause: SendError) -> Self {
        Self { cause, retry_after: None }
    }
}

/// Something without which a sink cannot send.
pub enum Need<'a> {
    Secret(&'a Secret),
    Program(String),
    Desktop,
}

pub trait Sink: Send + Sync {
    fn audience(&self) -> Audience;

    /// Tells it from other sinks of its kind. Only a hash of it is stored.
    fn target(&self) -> String;

    /// A repeat must do no harm, since a watcher can die between sending and noting that it has.
    fn send(&self, message: &Message, timeout: Duration) -> Result<(), SendFailure>;

    fn needs(&self) -> Vec<Need<'_>> {
        Vec::new()
    }

    /// Whether its messages stay with this user, so that they may name the project unasked.
    fn is_private(&self) -> bool {
        false
    }

    fn check_owner(&self, _owner: &str) -> Result<(), String> {
        Ok(())
    }

    /// The sink has the last word on what its route would send.
    fn follows(&self, _view: &SessionView, is_routed: bool, _has_told_before: bool) -> bool {
        is_routed
    }
}
