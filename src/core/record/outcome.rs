//! What a session promised (its binding) and what was found (its verdicts).

use serde::{Deserialize, Serialize};
use strum::Display;

use super::id::SessionId;
use super::is_default;
use super::presence::ProcessId;
use super::stamp::Millis;
use super::usage::Cost;

/// The contract that applies where a prompt names none.
pub const DEFAULT_TASK: &str = "default";

/// The name of the task and of the check that `done:"COMMAND"` makes. No contract file can have this name.
pub const TYPED_TASK: &str = "typed command";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Binding {
    /// Identifies one piece of work. The id stays the same for as long as the baseline does.
    pub id: u64,
    /// The contract's name. `None` if no contract has the typed name, which is then prompt text and never stored.
    pub task: Option<String>,
    /// SHA-256 of the contract and all that it refers to.
    pub contract: Option<String>,
    pub policy: Policy,
    #[serde(skip_serializing_if = "is_default")]
    pub problem: Option<BindingProblem>,
    #[serde(skip_serializing_if = "is_default")]
    pub has_arguments: bool,
    /// The session in which the work began, if it was not this one.
    #[serde(skip_serializing_if = "is_default")]
    pub began_in: Option<SessionId>,
}

impl Binding {
    pub fn is_default(&self) -> bool {
        self.task.as_deref() == Some(DEFAULT_TASK)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BindingProblem {
    NotApproved,
    BadContract,
    /// The key was lost, so the session continued under a new hash and its task stayed with the old one.
    KeyLost,
}

/// The part of a contract that the state depends on, so that a journal replays by itself.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    #[serde(skip_serializing_if = "is_default")]
    pub lease: Option<Millis>,
    #[serde(skip_serializing_if = "is_default")]
    pub background_lease: Option<Millis>,
    /// The contract sets `wait_for_background = false`.
    #[serde(skip_serializing_if = "is_default")]
    pub ignores_background: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub budget: Option<Cost>,
}

/// Records that a verifier started on the session, or was found dead.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Verifier {
    pub process: Option<ProcessId>,
    pub alive: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Verdict {
    /// The number of journal lines that the verifier had read. This identifies the Stop that the verdict judges.
    pub follows: u64,
    /// A digest of the changes that the verifier saw.
    pub tree: Option<String>,
    pub checks: Vec<CheckResult>,
    /// If there is a doubt, the checks prove neither success nor failure.
    #[serde(skip_serializing_if = "is_default")]
    pub doubt: Option<Doubt>,
    /// The session did no work, so a pass does not count. If `checks` is empty too, the default contract did not run.
    #[serde(skip_serializing_if = "is_default")]
    pub no_changes: bool,
    /// The contract had an unapproved edit at the time of the verdict.
    #[serde(skip_serializing_if = "is_default")]
    pub contract_changed: bool,
    /// The gate returned the failure to the agent, so the turn goes on.
    #[serde(skip_serializing_if = "is_default")]
    pub sent_back: bool,
    /// Another Stop hook may yet send the turn back, and no status file would show that.
    #[serde(skip_serializing_if = "is_default")]
    pub awaits_other_hooks: bool,
    /// A person has overruled the checks for this state of the files.
    #[serde(skip_serializing_if = "is_default")]
    pub accepted: bool,
}

/// Why checks that passed do not make the work `complete`, and checks that failed do not make it missing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    NeedsReview,
    /// The work changed code that no check covers.
    Unchecked,
    SharedTree,
    UnstableTree,
    WorkChanged,
    NewContract,
    UnreadableTree,
    TaskFolderLost,
    KeyLost,
    UnwritableState,
    UnfinishedBinding,
    #[serde(other)]
    VerifierFailed,
}

impl Doubt {
    /// Whether running the checks again settles the doubt.
    pub fn is_staleness(self) -> bool {
        matches!(self, Self::WorkChanged | Self::NewContract)
    }
}

/// The overall result of one run of the checks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Conclusion {
    Passed,
    Failed,
    NoChanges,
    Doubted(Doubt),
    Unjudged,
}

impl Verdict {
    pub fn failed(&self) -> impl Iterator<Item = &str> {
        let counts = self.doubt.is_none() && !self.accepted;
        let failed = self.checks.iter().filter(move |check| counts && check.result == CheckOutcome::Failed);
        failed.map(|check| check.name.as_str())
    }

    pub fn conclusion(&self) -> Conclusion {
        let is_passed = |check: &CheckResult| check.result == CheckOutcome::Passed;
        if self.accepted && self.doubt.is_none() {
            Conclusion::Passed
        } else if self.failed().next().is_some() {
            Conclusion::Failed
        } else if let Some(doubt) = self.doubt.or_else(|| self.checks.iter().find_map(|check| check.doubt)) {
            Conclusion::Doubted(doubt)
        } else if self.no_changes {
            Conclusion::NoChanges
        } else if !self.checks.is_empty() && self.checks.iter().all(is_passed) {
            Conclusion::Passed
        } else {
            Conclusion::Unjudged
        }
    }

    pub fn has_passed(&self) -> bool {
        self.conclusion() == Conclusion::Passed
    }

    /// Whether the verdict leaves nothing to do, so that the next request is new work.
    pub fn ends_the_work(&self) -> bool {
        self.has_passed() || (self.conclusion() == Conclusion::NoChanges && self.checks.is_empty())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub name: String,
    pub result: CheckOutcome,
    #[serde(default)]
    pub exit: Option<i32>,
    /// When the result was observed, in Unix time.
    #[serde(default)]
    pub at: Option<Millis>,
    #[serde(default)]
    pub duration_ms: Option<Millis>,
    /// SHA-256 of what was observed.
    #[serde(default)]
    pub digest: Option<String>,
    /// Why the result is `error` although the check itself ran well.
    #[serde(default, skip_serializing_if = "is_default")]
    pub doubt: Option<Doubt>,
}

impl CheckResult {
    pub fn new(name: &str, result: CheckOutcome) -> Self {
        Self { name: name.into(), result, exit: None, at: None, duration_ms: None, digest: None, doubt: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CheckOutcome {
    Passed,
    Failed,
    Skipped,
    /// The check could not be judged, which never counts as a pass.
    Error,
}
