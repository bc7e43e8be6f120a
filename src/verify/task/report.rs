//! The full report of a run of the checks.
//! The journal gets only the `CheckResult`s, since the rest may hold paths and output.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::core::record::{CheckOutcome, CheckResult, Doubt, Verdict};
use crate::core::state::Reason;
use crate::verify::check::{Finding, Severity};
use crate::verify::kinds::Contract;

/// The limit on feedback for the agent. The client refuses a reason of more than 10,000 characters.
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
    /// The end of what the check's command printed, unless the check passed.
    pub output: Option<String>,
    #[serde(default)]
    pub notes: Vec<String>,
    /// The diff of the tests, if they need a review.
    #[serde(default)]
    pub diff: Option<String>,
    /// The tests that fail on the old code and pass on the new.
    #[serde(default)]
    pub proofs: Vec<String>,
    /// Whether the check failed and reads a file that a person edited, while the session did no work.
    /// The agent is not asked to fix such a failure.
    #[serde(default)]
    pub is_a_persons: bool,
    /// A person has accepted the whole work, whatever this check says.
    #[serde(default)]
    pub is_overruled: bool,
}

impl CheckReport {
    /// Lists the findings that wait for a person's review.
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
    /// Whether a person accepted these files although the checks had last run on a different state of them.
    #[serde(default)]
    pub has_older_checks: bool,
    pub no_changes: bool,
    /// Whether the session has done no work that counts, so that it would not be complete even if its checks passed.
    #[serde(default)]
    pub lacks_work: bool,
    pub checks: Vec<CheckReport>,
    /// The doubt about the verdict, if there is one, with a description of its cause that may name files.
    #[serde(default)]
    pub doubt: Option<(Doubt, String)>,
    /// The reason that a person gave for accepting the work, which may be empty. It is None if nobody accepted it.
    #[serde(default)]
    pub accepted: Option<String>,
}

impl VerdictReport {
    pub fn of(contract: &Contract) -> Self {
        Self { task: contract.frozen.task.clone(), ..Self::default() }
    }

    /// Records the doubt if there is a `cause`, unless the report has a doubt already.
    pub fn doubt_if(&mut self, cause: Option<impl Display>, doubt: Doubt) {
        self.doubt = self.doubt.take().or(cause.map(|cause| (doubt, format!("{cause:#}"))));
    }

    /// Returns the part of the report that may go into the journal.
    pub fn verdict(&self) -> Verdict {
        let (tree, doubt) = (Some(self.tree.clone()), self.doubt.as_ref().map(|(doubt, _)| *doubt));
        let accepted = self.accepted.is_some();
        Verdict { tree, checks: self.results(), doubt, accepted, no_changes: self.no_changes, ..Verdict::default() }
    }

    /// Returns the reason for the session's state. Work that passes only because a person accepted some of it is called
    /// accepted, not verified. Accepting an old failure does not count, since that is not part of the work.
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

    /// Lists the causes of any doubts, and the checks' notes. Accepted work has only the reason for its acceptance.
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

    /// Lists the failed checks that the agent can be asked to fix.
    pub fn for_the_agent(&self) -> impl Iterator<Item = &CheckReport> {
        self.with(CheckOutcome::Failed).filter(|check| !check.is_a_persons)
    }

    /// Lists the findings that wait for a person's review.
    pub fn reviews(&self) -> impl Iterator<Item = &Finding> {
        self.checks.iter().flat_map(CheckReport::reviews)
    }

    pub fn accepted_findings(&self) -> impl Iterator<Item = &Finding> {
        self.checks.iter().flat_map(|check| &check.findings).filter(|finding| finding.accepted.is_some())
    }

    /// Words the failures for the agent.
    /// Each gets an equal share of `MAX_FEEDBACK`, and long output keeps only its end.
    pub fn feedback(&self) -> String {
        self.failures(crate::core::words::SEND_BACK)
    }

    /// Words the failures as `feedback` does, but to accompany a prompt that may ask for something else.
    pub fn context(&self) -> String {
        self.failures("These checks failed after the last turn. A fix must make them pass, and not weaken them.")
    }

    pub fn proofs(&self) -> Vec<String> {
        self.checks.iter().flat_map(|check| check.proofs.clone()).collect()
    }

    /// Describes in one line the first check that failed, or else the first that had an error.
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
