//! The places that an alert can go. A new sink is a file here and a line in `sinks!`.

mod board;
mod command;
mod desktop;
mod ntfy;
mod otlp;
mod post;
mod sink;
mod slack;
mod webhook;

use serde::Deserialize;
use toml::Spanned;
use toml::de::ValueDeserializer;

use crate::storage::config::{SourceError, nearest};

pub use sink::{Audience, Need, SendFailure, Sink};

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
