//! The places that an alert can go, and what each provides. A new sink is a file here and a line in `sinks!`.

mod board;
mod command;
mod desktop;
mod ntfy;
mod otlp;
mod post;
mod slack;
mod webhook;

use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;
use toml::de::ValueDeserializer;

use crate::alerts::route::alert::Message;
use crate::core::record::{Millis, SendError};
use crate::observe::sessions::SessionView;
use crate::storage::config::{Secret, SourceError, nearest};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Audience {
    /// A person, who gets one message for all the sessions that the same rate limit has stopped.
    Person,
    Program,
    /// A log that gets every change of state, whether or not a person is needed.
    StateLog,
}

#[derive(Debug, Clone, Copy)]
pub struct SendFailure {
    pub cause: SendError,
    /// How long the receiver asked us to wait before the next attempt.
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

    /// Returns a string that distinguishes this sink from others of its kind. Only a hash of it is stored.
    fn target(&self) -> String;

    /// Sends the message. A repeat must do no harm, since a watcher can die after sending and before recording that.
    fn send(&self, message: &Message, timeout: Duration) -> Result<(), SendFailure>;

    fn needs(&self) -> Vec<Need<'_>> {
        Vec::new()
    }

    /// Whether the sink's messages stay with this user. If so, they name the project by default.
    fn is_private(&self) -> bool {
        false
    }

    fn check_owner(&self, _owner: &str) -> Result<(), String> {
        Ok(())
    }

    /// Whether to send for this session. By default the route decides, through `is_routed`, but a sink may overrule it.
    fn follows(&self, _view: &SessionView, is_routed: bool, _has_told_before: bool) -> bool {
        is_routed
    }
}

macro_rules! sinks {
    ($($name:ident::$keys:ident),* $(,)?) => {
        pub fn parse(typed: &Spanned<String>, keys: ValueDeserializer) -> Result<(&'static str, Box<dyn Sink>), SourceError> {
            match typed.get_ref().trim().to_lowercase().as_str() {
                $(stringify!($name) => Ok((stringify!($name), Box::new($name::$keys::deserialize(keys)?))),)*
                other => Err(SourceError::new(typed.span(), unknown(other, &[$(stringify!($name)),*]))),
            }
        }
    };
}

sinks![desktop::Desktop, command::Command, webhook::Webhook, slack::Slack, ntfy::Ntfy, board::BoardSink, otlp::Otlp];

fn unknown(typed: &str, names: &[&str]) -> String {
    match nearest(typed, names.iter().copied()) {
        Some(name) => format!("unknown sink `{typed}`: did you mean `{name}`?"),
        None => format!("unknown sink `{typed}`: write one of {}", names.join(", ")),
    }
}
