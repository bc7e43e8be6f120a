//! All that a run of the checks found. The journal gets only the `CheckResult`s: the rest may hold paths and output.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::core::record::{CheckOutcome, CheckResult, Doubt, Verdict};
use crate::core::state::Reason;
use crate::verify::check::{Finding, Severity};
use crate::verify::kinds::Contract;

/// The client refuses a longer reason than 10,000 characters.
const MAX_FEEDBACK: usize = 9_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckReport {
    #[serde(flatten)]
    pub result: CheckResult,
    pub kind: String,
    pub expected: String,
    pub found: String,
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// The end of what a command printed, unless it passed.
    pub output: Option<String>,
    #[serde(default)]
    pub notes: Vec<String>,
    /// Of the tests, where they need a review.
    #[serde(default)]
    pub diff: Option<String>,
    /// The tests that fail on the old code and pass on the new.
    #[serde(default)]
    pub proofs: Vec<String>,
    /// It failed beside a person's edit and no work of the session's, so the agent is not asked to mend it.
    #[serde(default)]
    pub is_a_persons: bool,
    /// A person has accepted the whole work, whatever this check says.
    #[serde(default)]
    pub is_overruled: bool,
}

impl CheckReport {
    /// The findings that wait for a person.
    pub fn reviews(&self) -> impl Iterator<Item = &Finding> {
        let needs_a_review = self.result.doubt == Some(Doubt::NeedsReview);
        self.findings.iter().filter(move |finding| needs_a_review && finding.severity == Severity::Review)
    }
}

impl From<CheckResult> for CheckReport {
    fn from(result: CheckResult) -> Self {
        let (kind, expected, found, findings, output, notes, diff, proofs, is_a_persons, is_overruled) =
            Default::default();
        Self { result, kind, expected, found, findings, output, notes, diff, proofs, is_a_persons, is_overruled }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct VerdictReport {
    pub task: String,
    /// Digest of the work that was judged.
    pub tree: String,
    /// A person accepted these files, and the checks had last run on others.
    #[serde(default)]
    pub has_older_checks: bool,
    pub no_changes: bool,
    /// Even if its checks passed, the session would have earned nothing.
    #[serde(default)]
    pub lacks_work: bool,
    pub checks: Vec<CheckReport>,
    /// With its cause in words, which may name files.
    #[serde(default)]
    pub doubt: Option<(Doubt, String)>,
    /// A person has accepted the work, for this reason, which may be empty.
    #[serde(default)]
    pub accepted: Option<String>,
}

impl VerdictReport {
    pub fn of(contract: &Contract) -> Self {
        Self { task: contract.frozen.task.clone(), ..Self::default() }
    }

    /// The first doubt stands.
    pub fn doubt_if(&mut self, cause: Option<impl Display>, doubt: Doubt) {
        self.doubt = self.doubt.take().or(cause.map(|cause| (doubt, format!("{cause:#}"))));
    }

    /// What the journal may know of it.
    pub fn verdict(&self) -> Verdict {
        let (tree, doubt) = (Some(self.tree.clone()), self.doubt.as_ref().map(|(doubt, _)| *doubt));
        let accepted = self.accepted.is_some();
        Verdict { tree, checks: self.results(), doubt, accepted, no_changes: self.no_changes, ..Verdict::default() }
    }

    /// Work that passes only since a person has accepted some part of it is not called verified. An old failure is no part of it.
    pub fn reason(&self) -> Reason {
        let is_accepted = self.accepted.is_some()
            || self
                .accepted_findings()
                .any(|finding| !["old_failure", "failure_of_unknown_age"].contains(&&*finding.rule));
        if is_accepted && self.verdict().has_passed() { Reason::Accepted } else { self.verdict().conclusion().into() }
    }

    pub fn results(&self) -> Vec<CheckResult> {
        self.checks.iter().map(|check| check.result.clone()).collect()
    }

    /// The cause of a doubt, and what the checks have noted.
    pub fn notes(self) -> Vec<String> {
        if let Some(why) = self.accepted {
            return Vec::from_iter((!why.is_empty()).then(|| format!("accepted: {why}")));
        }
        let of_check = |it: CheckReport| it.result.doubt.map(|_| it.found).into_iter().chain(it.notes);
        self.doubt.map(|(_, cause)| cause).into_iter().chain(self.checks.into_iter().flat_map(of_check)).collect()
    }

    pub fn with(&self, outcome: CheckOutcome) -> impl Iterator<Item = &CheckReport> {
        self.checks.iter().filter(move |check| check.result.result == outcome)
    }

    /// The failed checks that the agent can be asked to mend.
    pub fn for_the_agent(&self) -> impl Iterator<Item = &CheckReport> {
        self.with(CheckOutcome::Failed).filter(|check| !check.is_a_persons)
    }

    /// The findings that wait for a person.
    pub fn reviews(&self) -> impl Iterator<Item = &Finding> {
        self.checks.iter().flat_map(CheckReport::reviews)
    }

    pub fn accepted_findings(&self) -> impl Iterator<Item = &Finding> {
        self.checks.iter().flat_map(|check| &check.findings).filter(|finding| finding.accepted.is_some())
    }

    /// The failures, worded for the agent. Each has an equal share of the room, and its output keeps its end.
    pub fn feedback(&self) -> String {
        self.failures(crate::core::words::SEND_BACK)
    }

    /// The same, beside a prompt that may ask for something else.
    pub fn context(&self) -> String {
        self.failures("These checks failed after the last turn. A fix must make them pass, and not weaken them.")
    }

    pub fn proofs(&self) -> Vec<String> {
        self.checks.iter().flat_map(|check| check.proofs.clone()).collect()
    }

    /// What went wrong first, in a line.
    pub fn problem(&self) -> Option<String> {
        let check = self.with(CheckOutcome::Failed).chain(self.with(CheckOutcome::Error)).next();
        let check = check.filter(|_| self.accepted.is_none() && self.doubt.is_none())?;
        Some(format!("{}: {}", check.result.name, check.found))
    }

    fn failures(&self, request: &str) -> String {
        let share = MAX_FEEDBACK / self.for_the_agent().count().max(1);
        let mut text = format!("donewatch: the work does not pass the contract \"{}\". {request}", self.task);
        for check in self.for_the_agent() {
            let head = format!(
                "\n\nCheck \"{}\" failed.\nExpected: {}\nFound: {}",
                check.result.name, check.expected, check.found
            );
            let head = &head[..head.floor_char_boundary(share)];
            text.push_str(head);
            const LEAD: &str = "\nEnd of its output:\n";
            if let (Some(output), Some(room)) = (&check.output, share.checked_sub(head.len() + LEAD.len())) {
                text.extend([LEAD, &output[output.ceil_char_boundary(output.len().saturating_sub(room))..]]);
            }
        }
        text
    }
}
