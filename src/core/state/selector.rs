//! A state as a person names it: `failed`, or with a reason, `failed/rate_limit`.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use strum::VariantArray;

use super::status::{Reason, State, Status};

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Selector {
    state: State,
    reason: Option<Reason>,
}

impl Selector {
    pub fn matches(self, status: &Status) -> bool {
        self.state == status.reason.map_or(status.state, Reason::state)
            && self.reason.is_none_or(|reason| status.reason == Some(reason))
    }

    /// Like `matches`, but also true for a status that alerts as the selected state (see `Status::alerts_as`).
    pub fn calls_for_an_alert(self, status: &Status) -> bool {
        self.matches(status) || (self == status.alerts_as().into() && status.alerts_as() != status.state)
    }
}

impl From<State> for Selector {
    fn from(state: State) -> Self {
        Self { state, reason: None }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.state)?;
        self.reason.map_or(Ok(()), |reason| write!(f, "/{reason}"))
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase().replace(['-', ' '], "_");
        let (state, reason) = text.split_once('/').map_or((&*text, None), |(state, reason)| (state, Some(reason)));
        let state = pick("state", state, State::VARIANTS.iter().copied())?;
        let reasons = Reason::all().filter(|reason| reason.state() == state);
        Ok(Self { state, reason: reason.map(|reason| pick("reason", reason, reasons)).transpose()? })
    }
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// Finds the valid value that was typed.
/// The error is worded like serde's, so that the code that reads a file adds the nearest valid word.
fn pick<T: ToString>(what: &str, typed: &str, valid: impl Iterator<Item = T>) -> Result<T, String> {
    let mut names = Vec::new();
    for value in valid {
        if value.to_string() == typed {
            return Ok(value);
        }
        names.push(format!("`{}`", value.to_string()));
    }
    Err(format!("unknown {what} `{typed}`, expected one of {}", names.join(", ")))
}
