//! The answer: one state, its reason, and what to do about it.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::record::{ErrorClass, Stamp, Tool};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, EnumString, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum State {
    WaitingHuman,
    Failed,
    OutcomeMissing,
    Stalled,
    Uncertain,
    Working,
    WaitingBackground,
    Complete,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    Permission,
    Question,
    Interrupted,
    Api(ErrorClass),
    Crashed,
    Tasks,
    Wakeup,
    Background,
    Silent,
    Tool,
    Verifying,
    NotApproved,
    BadContract,
    ContractChanged,
    Contradictory,
    CheckFailed,
    Verified,
    DefaultChecks,
    NoPrompt,
    EndedMidTurn,
    OutcomeUnknown,
    NoChanges,
    CheckError,
}

impl Reason {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Api(class) => class.into(),
            other => other.into(),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Status {
    pub state: State,
    /// None only for plain `working`.
    pub reason: Option<Reason>,
    /// The row of the state table that matched.
    pub row: u8,
    pub since: Stamp,
    /// The journal line that began this spell of the state. A new wait has a new one.
    pub episode: u64,
    pub tool: Option<Tool>,
    pub notes: Vec<String>,
    pub next_action: String,
}

impl Status {
    /// As in `failed/rate_limit`.
    pub fn name(&self) -> String {
        self.reason.map_or_else(|| self.state.to_string(), |reason| format!("{}/{reason}", self.state))
    }

    /// A turn that ended with nothing to check, which is ordinary and no alarm.
    pub fn is_unchecked_turn(&self) -> bool {
        matches!(self.reason, Some(Reason::OutcomeUnknown | Reason::NoChanges))
    }

    pub fn is_still_going(&self) -> bool {
        matches!(self.state, State::Working | State::WaitingBackground)
    }

    /// Lower comes first in a list: those who need a person most.
    pub fn urgency(&self) -> (State, bool) {
        match self.reason {
            // The user did this, so they know: it ranks with any other turn that is theirs.
            Some(Reason::Interrupted) => (State::Uncertain, true),
            Some(Reason::NoPrompt) => (State::Complete, true),
            _ => (self.state, self.is_unchecked_turn()),
        }
    }
}
