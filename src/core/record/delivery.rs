//! What became of alerts. The journal is the router's only memory, so a new watcher goes on where the last one was.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::stamp::Millis;

/// Stands for an episode of one state, or for a route. The same text gives the same token in every release.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Token(pub u64);

impl Token {
    pub fn of(text: &str) -> Self {
        let digest = Sha256::digest(text);
        Self(u64::from_be_bytes(std::array::from_fn(|index| digest[index])))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub episode: Token,
    pub route: Token,
    /// The kind of sink, to name it in a note.
    pub sink: String,
    pub outcome: DeliveryOutcome,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryOutcome {
    Sent,
    /// A message about the same rate limit had gone out already.
    Covered,
    Failed {
        cause: SendError,
        attempt: u32,
        /// None where there will be no more tries.
        retry_in: Option<Millis>,
    },
}

/// Why a sink did not take an alert. It holds no text, since an address or an answer can hold a secret.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SendError {
    TimedOut,
    Unreachable,
    Status(u16),
    Exit(i32),
    CannotStart,
    NoSecret,
    BadRequest,
    BoardBusy,
    BoardRefused,
}

impl SendError {
    pub fn may_pass(self) -> bool {
        match self {
            Self::Status(status) => matches!(status, 408 | 429 | 500..),
            Self::TimedOut | Self::Unreachable | Self::Exit(_) | Self::NoSecret | Self::BoardBusy => true,
            Self::CannotStart | Self::BadRequest | Self::BoardRefused => false,
        }
    }
}

impl fmt::Display for SendError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimedOut => f.write_str("it timed out"),
            Self::Unreachable => f.write_str("no connection"),
            Self::Status(status) => write!(f, "HTTP {status}"),
            Self::Exit(code) => write!(f, "exit {code}"),
            Self::CannotStart => f.write_str("its program cannot start"),
            Self::NoSecret => f.write_str("its secret's variable or file is missing"),
            Self::BadRequest => f.write_str("its address or a header is not valid"),
            Self::BoardBusy => f.write_str("the board is locked or cannot be written"),
            Self::BoardRefused => f.write_str("its task is missing, malformed or claimed by another"),
        }
    }
}
