//! Records whether each alert was delivered.
//! The journal is the router's only memory, so a new watcher continues where the last one stopped.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::stamp::Millis;

/// A hash that identifies a route, or an episode of one state. The same text gives the same token in every release.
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
        /// The wait before the next attempt, or `None` if there will be no other.
        retry_in: Option<Millis>,
    },
}

/// Why a sink did not take an alert. It holds no text, since a URL or a response can contain a secret.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum SendError {
    #[error("it timed out")]
    TimedOut,
    #[error("no connection")]
    Unreachable,
    #[error("HTTP {0}")]
    Status(u16),
    #[error("exit {0}")]
    Exit(i32),
    #[error("its program cannot start")]
    CannotStart,
    #[error("its secret's variable or file is missing")]
    NoSecret,
    #[error("its address or a header is not valid")]
    BadRequest,
    #[error("the board is locked or cannot be written")]
    BoardBusy,
    #[error("its task is missing, malformed or claimed by another")]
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
