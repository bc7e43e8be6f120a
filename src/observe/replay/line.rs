//! One line of a replay file, as it is written.

use std::fmt;

use chrono::{DateTime, FixedOffset};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::core::record::{CheckResult, Doubt, Millis, Record};
use crate::core::state::{State, Status};

#[derive(Deserialize)]
#[serde(expecting = "an object with `at`, and one of `hook`, `client`, `verdict`, `journal` and `expect`")]
pub(super) struct Written<'a> {
    pub at: String,
    #[serde(borrow)]
    pub hook: Option<&'a RawValue>,
    pub attended: Option<bool>,
    pub client: Option<ClientLine>,
    pub verdict: Option<VerdictLine>,
    pub journal: Option<Exported>,
    pub expect: Option<Expect>,
}

#[derive(Deserialize)]
pub(super) struct Exported {
    pub session: String,
    pub line: Fact,
}

/// A line that `show --export` writes. The other kinds of line cannot express bindings, runs, sleep or lost events.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    Record(Box<Record>),
    Torn,
    UnknownVersion,
    ContractChanged(bool),
    Doubt(Doubt),
    /// The leases of a turn and of background work, if the settings changed them.
    Leases(Millis, Millis),
}

#[derive(Deserialize)]
pub(super) struct ClientLine {
    pub session: String,
    pub status: Option<String>,
    pub waiting_for: Option<String>,
    pub alive: Option<bool>,
}

#[derive(Deserialize)]
pub(super) struct VerdictLine {
    pub session: String,
    pub task: Option<String>,
    pub checks: Vec<CheckResult>,
}

/// Unknown keys are refused, since with a misspelt `reason` any reason would meet the expectation.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Expect {
    pub session: String,
    pub state: State,
    pub reason: Option<String>,
}

pub struct Expectation {
    pub(super) state: State,
    /// The expected reason, or `None` to accept any.
    pub(super) reason: Option<String>,
}

impl Expectation {
    pub(super) fn is_met_by(&self, status: &Status) -> bool {
        let is_the_reason = |wanted: &String| status.reason.is_some_and(|reason| reason.as_str() == wanted);
        self.state == status.state && self.reason.as_ref().is_none_or(is_the_reason)
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.state.fmt(f)?;
        self.reason.iter().try_for_each(|reason| write!(f, "/{reason}"))
    }
}

/// Parses a time into Unix time. A time without a zone is refused, because it is ambiguous.
pub fn parse_time(text: &str) -> Result<Millis, String> {
    let time = text.trim().parse::<DateTime<FixedOffset>>();
    time.map(|time| time.timestamp_millis())
        .map_err(|_| format!("{text:.40} is not a time with a zone: write one like 2026-12-01T12:00:00Z"))
}
