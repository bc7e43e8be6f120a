//! The result of one check, and the findings that it is made of.

use serde::{Deserialize, Serialize};

use crate::core::record::{CheckOutcome, Doubt, sha256_hex};

#[derive(Debug, Clone)]
pub struct Judgement {
    pub outcome: CheckOutcome,
    pub found: String,
    /// The separate findings behind `found` and `notes`, for a kind of check that can find several things.
    pub findings: Vec<Finding>,
    pub exit: Option<i32>,
    /// The end of a command's output.
    pub tail: Option<String>,
    /// The SHA-256 of what was observed.
    /// If it is None, the digest of the outputs read is used, or else that of `found`.
    pub digest: Option<String>,
    pub doubt: Option<Doubt>,
    /// Remarks that are worth knowing, but do not change the outcome.
    pub notes: Vec<String>,
    /// The diff that a person is asked to review.
    pub diff: Option<String>,
    /// The tests that fail on the old code and pass on the new.
    pub proofs: Vec<String>,
}

impl Judgement {
    pub fn new(outcome: CheckOutcome, found: impl Into<String>) -> Self {
        let (findings, exit, tail, digest, doubt, notes, diff, proofs) = Default::default();
        Self { outcome, found: found.into(), findings, exit, tail, digest, doubt, notes, diff, proofs }
    }

    /// Joins several judgements into one, whose outcome and text come from the most severe.
    /// Returns None if `parts` is empty.
    pub fn joined(parts: Vec<Self>) -> Option<Self> {
        let gravity = |part: &Self| match (part.outcome, part.doubt) {
            (CheckOutcome::Failed, _) => 4,
            (CheckOutcome::Error, None) => 3,
            (CheckOutcome::Error, Some(Doubt::NeedsReview)) => 2,
            (CheckOutcome::Error, _) => 1,
            _ => 0,
        };
        let gravest = parts.iter().max_by_key(|part| gravity(part))?;
        let join = |texts: Vec<&str>, between| Some(texts.join(between)).filter(|text| !text.is_empty());
        let told = parts.iter().filter(|part| part.outcome == gravest.outcome);
        Some(Self {
            found: join(told.clone().map(|part| &*part.found).filter(|found| !found.is_empty()).collect(), "; ")
                .unwrap_or_default(),
            tail: join(
                told.clone().filter_map(|part| part.tail.as_deref().filter(|tail| !tail.is_empty())).collect(),
                "\n\n",
            ),
            diff: join(told.filter_map(|part| part.diff.as_deref()).collect(), ""),
            findings: parts.iter().flat_map(|part| part.findings_or_one("check", "", "")).collect(),
            notes: parts.iter().flat_map(|part| part.notes.clone()).collect(),
            proofs: parts.iter().flat_map(|part| part.proofs.clone()).collect(),
            ..gravest.clone()
        })
    }

    /// Returns the findings. A judgement that failed or had an error, and lists none, gets a single finding.
    pub fn findings_or_one(&self, rule: &str, subject: &str, evidence: &str) -> Vec<Finding> {
        let severity = match self.outcome {
            _ if !self.findings.is_empty() => return self.findings.clone(),
            CheckOutcome::Passed | CheckOutcome::Skipped => return Vec::new(),
            CheckOutcome::Failed => Severity::Failure,
            CheckOutcome::Error if self.doubt == Some(Doubt::NeedsReview) => Severity::Review,
            CheckOutcome::Error => Severity::Error,
        };
        vec![Finding::new(rule, severity, subject.into(), &format!("{}{evidence}", self.found)).saying(&self.found)]
    }

    pub fn passed(found: impl Into<String>) -> Self {
        Self::new(CheckOutcome::Passed, found)
    }
}

/// An error that fails the check. Its text says what is wrong with the work.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unmet(pub String);

/// An error which means that no verdict can be trusted. It holds the doubt and its cause.
#[derive(Debug, thiserror::Error)]
#[error("{1}")]
pub struct Doubted(pub Doubt, pub String);

/// An error which means that the check could not be judged. A command's output tells why.
/// The output is kept apart from the cause, since the output may hold a secret and the cause may leave the machine.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Printed {
    pub cause: String,
    /// The command could not run before the work either.
    pub is_of_the_set_up: bool,
    pub output: String,
}

impl From<anyhow::Error> for Judgement {
    fn from(error: anyhow::Error) -> Self {
        let outcome = if error.is::<Unmet>() { CheckOutcome::Failed } else { CheckOutcome::Error };
        let tail = error.downcast_ref().map(|printed: &Printed| printed.output.clone());
        Self {
            doubt: error.downcast_ref().map(|Doubted(doubt, _)| *doubt),
            tail,
            ..Self::new(outcome, format!("{error:#}"))
        }
    }
}

/// Fails the check unless the condition holds.
macro_rules! require {
    ($condition:expr, $($found:tt)+) => {
        anyhow::ensure!($condition, $crate::verify::check::Unmet(format!($($found)+)))
    };
}
pub(crate) use require;

/// How severe a finding is. The most severe variant comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The check fails.
    Failure,
    /// The check could not be judged.
    Error,
    /// A person must review the finding.
    Review,
    /// The finding does not change the outcome.
    Note,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub rule: String,
    pub severity: Severity,
    /// The test that the finding is about, or else the check.
    pub subject: String,
    /// The test's file, package or target.
    pub place: Option<String>,
    /// What was found, in a sentence.
    #[serde(default)]
    pub message: String,
    /// The lines that a reviewer should read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<Excerpt>,
    /// What the finding's test printed when it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// Digests of the finding's test before and after the work changed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<[String; 2]>,
    /// Who accepted the finding, or why. It is set when an acceptance has turned a review into a note.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    /// The file's path from the top of the work tree.
    pub file: String,
    pub line: usize,
    /// A diff, or lines of source.
    pub text: String,
}

impl Finding {
    /// Two findings of one rule and subject have the same id only if they have the same `evidence`.
    /// An acceptance is remembered by the id, so the evidence must hold all that a reviewer decides on.
    pub fn new(rule: &str, severity: Severity, subject: String, evidence: &str) -> Self {
        let id = sha256_hex([rule, &subject, evidence].join("\0"))[..12].to_owned();
        let (place, message, excerpt, output, step, accepted) = Default::default();
        Self { id, rule: rule.into(), severity, subject, place, message, excerpt, output, step, accepted }
    }

    pub fn saying(self, message: &str) -> Self {
        Self { message: message.into(), ..self }
    }

    /// Returns the same finding, with an id that also changes with `evidence`.
    pub fn resting_on(self, evidence: &str) -> Self {
        Self { id: Self::new(&self.id, self.severity, String::new(), evidence).id, ..self }
    }
}
