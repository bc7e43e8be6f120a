//! The answer: one state, its reason, and what to do about it.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use strum::{Display, EnumIter, EnumString, IntoEnumIterator, IntoStaticStr, VariantArray};

use crate::core::record::{Binding, Conclusion, Doubt, ErrorClass, Stamp, Token, Tool, Verdict};
use crate::core::words::state_name;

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

impl State {
    pub const NEED_A_PERSON: [Self; 4] = [Self::WaitingHuman, Self::Failed, Self::OutcomeMissing, Self::Stalled];
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr, EnumIter)]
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
    Deadline,
    Verifying,
    NotApproved,
    BadContract,
    ContractChanged,
    Contradictory,
    CheckFailed,
    Verified,
    DefaultChecks,
    Accepted,
    NoPrompt,
    EndedMidTurn,
    OutcomeUnknown,
    NoChanges,
    CheckError,
    UnstableTree,
    SharedTree,
    StaleVerdict,
    NeedsReview,
    Unchecked,
    /// Only an alert has this reason, and it can come in any state. Routes treat it as a kind of stall.
    OverBudget,
}

impl Reason {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::iter().filter(|reason| !matches!(reason, Self::Api(_))).chain(ErrorClass::iter().map(Self::Api))
    }

    pub fn state(self) -> State {
        match self {
            Self::Permission | Self::Question | Self::Interrupted => State::WaitingHuman,
            Self::Api(_) | Self::Crashed => State::Failed,
            Self::Tasks | Self::Wakeup => State::WaitingBackground,
            Self::Background | Self::Silent | Self::Tool | Self::Deadline | Self::OverBudget => State::Stalled,
            Self::Verifying => State::Working,
            Self::CheckFailed => State::OutcomeMissing,
            Self::Verified | Self::DefaultChecks | Self::Accepted => State::Complete,
            Self::NotApproved
            | Self::BadContract
            | Self::ContractChanged
            | Self::Contradictory
            | Self::NoPrompt
            | Self::EndedMidTurn
            | Self::OutcomeUnknown
            | Self::NoChanges
            | Self::CheckError
            | Self::UnstableTree
            | Self::SharedTree
            | Self::NeedsReview
            | Self::Unchecked
            | Self::StaleVerdict => State::Uncertain,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Api(class) => class.into(),
            other => other.into(),
        }
    }

    pub(super) fn of_a_pass(binding: &Binding, verdict: &Verdict) -> Self {
        match (verdict.accepted, binding.is_default()) {
            (true, _) => Self::Accepted,
            (_, true) => Self::DefaultChecks,
            _ => Self::Verified,
        }
    }
}

impl From<Conclusion> for Reason {
    fn from(conclusion: Conclusion) -> Self {
        match conclusion {
            Conclusion::Passed => Self::Verified,
            Conclusion::Failed => Self::CheckFailed,
            Conclusion::NoChanges => Self::NoChanges,
            Conclusion::Doubted(Doubt::NeedsReview) => Self::NeedsReview,
            Conclusion::Doubted(Doubt::Unchecked) => Self::Unchecked,
            Conclusion::Doubted(Doubt::SharedTree) => Self::SharedTree,
            Conclusion::Doubted(Doubt::UnstableTree) => Self::UnstableTree,
            Conclusion::Doubted(doubt) if doubt.is_staleness() => Self::StaleVerdict,
            Conclusion::Doubted(_) | Conclusion::Unjudged => Self::CheckError,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl<'a> Deserialize<'a> for Reason {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::all().find(|reason| reason.as_str() == name).ok_or_else(|| serde::de::Error::custom("no such reason"))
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
    /// Why the session is in this state. Only plain `working` has no reason.
    pub reason: Option<Reason>,
    /// The row of the state table that matched, for `show` to name.
    pub row: u8,
    /// The turn is over and nothing is awaited, so the state describes the work's result.
    pub is_of_the_outcome: bool,
    pub since: Stamp,
    /// The journal line that began this episode of the state. A new wait has a new one.
    pub episode: u64,
    pub tool: Option<Tool>,
    pub notes: Vec<String>,
    pub next_action: String,
}

impl Status {
    /// Makes a status for something that has a state but no journal, such as some tasks of a batch.
    pub fn bare(state: State, reason: Option<Reason>) -> Self {
        let (row, is_of_the_outcome, since, episode, tool, notes, next_action) = Default::default();
        Self { state, reason, row, is_of_the_outcome, since, episode, tool, notes, next_action }
    }

    /// Returns the state and its reason, as in `failed/rate_limit`.
    pub fn name(&self) -> String {
        state_name(self.state, self.reason)
    }

    /// Identifies this episode of the state. The reason may be refined while an episode lasts,
    /// so it is part of the token only for `uncertain` and for a budget alert.
    pub fn episode_token(&self) -> Token {
        if self.reason == Some(Reason::OverBudget) {
            return Self::budget_token(self.episode);
        }
        let reason = self.reason.filter(|_| self.state == State::Uncertain).map_or("", Reason::as_str);
        Token::of(&format!("{} {reason} {}", self.state, self.episode))
    }

    pub(super) fn budget_token(episode: u64) -> Token {
        Token::of(&format!("{} {episode}", Reason::OverBudget))
    }

    /// Returns the state that alerts treat this one as. Work that needs a review is as urgent as a missing result.
    pub fn alerts_as(&self) -> State {
        if self.reason == Some(Reason::NeedsReview) { State::OutcomeMissing } else { self.state }
    }

    /// Whether the turn ended with nothing to check, which is ordinary and no cause for alarm.
    pub fn is_unchecked_turn(&self) -> bool {
        matches!(self.reason, Some(Reason::OutcomeUnknown | Reason::NoChanges))
    }

    pub fn is_still_going(&self) -> bool {
        matches!(self.state, State::Working | State::WaitingBackground)
    }

    /// Returns a sort key that puts first the sessions that most need a person.
    pub fn urgency(&self) -> (State, bool) {
        match self.reason {
            // The user interrupted the turn and knows it, so it ranks with any other session where it is their turn.
            Some(Reason::Interrupted) => (State::Uncertain, true),
            Some(Reason::NoPrompt) => (State::Complete, true),
            _ => (self.alerts_as(), self.is_unchecked_turn()),
        }
    }
}
