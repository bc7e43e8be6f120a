//! Stores the findings that a person has accepted in a repository.
//! Each is remembered by its id, which changes when the finding does.

use std::io;
use std::path::PathBuf;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::report::{CheckReport, VerdictReport};
use crate::core::record::{CheckOutcome, Doubt, Millis};
use crate::platform::files::{names_in, read_json, remove_all, write_json};
use crate::platform::{WorkTree, now};
use crate::storage::journal::Store;
use crate::verify::check::{Finding, Severity};
use crate::verify::contract::approvals_folder;

const MAX_SENTENCES: usize = 6;

pub struct Acceptances(PathBuf);

#[derive(Serialize, Deserialize)]
pub struct Acceptance {
    pub id: String,
    pub message: String,
    pub why: String,
    /// When the finding was accepted, in Unix time.
    pub at: Millis,
    /// The test whose change was accepted, with its digests before and after that change.
    #[serde(default)]
    step: Option<(String, [String; 2])>,
}

impl Acceptances {
    pub fn of(store: &Store, tree: &WorkTree) -> Self {
        Self(approvals_folder(store, tree).join("accepted"))
    }

    pub fn remember(&self, finding: &Finding, why: &str) -> io::Result<()> {
        let acceptance = Acceptance {
            id: finding.id.clone(),
            message: finding.message.clone(),
            why: why.into(),
            at: now().wall,
            step: finding.step.clone().map(|step| (finding.subject.clone(), step)),
        };
        write_json(&self.0.join(&finding.id), &acceptance)
    }

    /// Lists the acceptances, the oldest first.
    pub fn all(&self) -> Vec<Acceptance> {
        let mut all: Vec<Acceptance> =
            names_in(&self.0).unwrap_or_default().iter().filter_map(|id| read_json(&self.0.join(id)).ok()).collect();
        all.sort_by_key(|acceptance| acceptance.at);
        all
    }

    pub fn forget(&self, acceptance: &Acceptance) -> io::Result<()> {
        remove_all(&self.0.join(&acceptance.id))
    }

    pub fn apply_to(&self, report: &mut VerdictReport) {
        report.accept_findings(|finding| {
            read_json(&self.0.join(&finding.id))
                .ok()
                .or_else(|| self.in_several_steps(finding))
                .map(|Acceptance { why, .. }| why)
        });
    }

    /// Finds the last of a chain of acceptances that together cover the finding. For example, a branch changes a test
    /// from A to C, and the changes from A to B and from B to C were each accepted.
    fn in_several_steps(&self, finding: &Finding) -> Option<Acceptance> {
        let ([start, end], mut reached) = (finding.step.as_ref()?, Vec::new());
        self.all().into_iter().find(|acceptance| {
            let Some((_, [from, to])) = acceptance.step.as_ref().filter(|(test, _)| *test == finding.subject) else {
                return false;
            };
            let is_a_later_step = reached.contains(from);
            reached.extend((is_a_later_step || from == start).then(|| to.clone()));
            is_a_later_step && to == end
        })
    }
}

impl VerdictReport {
    /// Turns each finding that needs a review into a note, if `acceptance` returns a reason for it.
    /// A failure stays a failure.
    pub fn accept_findings(&mut self, acceptance: impl Fn(&Finding) -> Option<String>) {
        for check in self.checks.iter_mut().filter(|check| check.result.doubt == Some(Doubt::NeedsReview)) {
            let known_notes = check.notes.len();
            for finding in check.findings.iter_mut().filter(|finding| finding.severity == Severity::Review) {
                if let Some(words) = acceptance(finding) {
                    (finding.severity, finding.accepted) = (Severity::Note, Some(words));
                    check.notes.push(format!("already accepted: {}", finding.message));
                }
            }
            if check.notes.len() > known_notes {
                conclude_again(check);
            }
        }
    }
}

fn conclude_again(check: &mut CheckReport) {
    let open = Vec::from_iter(check.findings.iter().filter(|finding| finding.severity != Severity::Note));
    (check.result.result, check.result.doubt) = match &open[..] {
        [] => (CheckOutcome::Passed, None),
        _ if open.iter().any(|finding| finding.severity == Severity::Review) => {
            (CheckOutcome::Error, Some(Doubt::NeedsReview))
        }
        _ => (CheckOutcome::Error, open.iter().all(|finding| finding.rule == "unchecked").then_some(Doubt::Unchecked)),
    };
    check.found = sentences_of(open.iter().copied()).unwrap_or("a person accepted each finding".into());
    if open.iter().all(|finding| finding.excerpt.is_none()) {
        check.diff = None;
    }
    check.output = Some(Vec::from_iter(open.iter().filter_map(|finding| finding.output.as_deref())).join("\n\n"))
        .filter(|output| !output.is_empty());
}

/// Joins the first few of the findings' messages. It uses semicolons, since a message may end in a list with commas.
pub fn sentences_of<'a>(findings: impl Iterator<Item = &'a Finding>) -> Option<String> {
    let all = IndexSet::<_>::from_iter(findings.map(|finding| finding.message.as_str()));
    let more = (all.len() > MAX_SENTENCES).then(|| format!("; and {} more", all.len() - MAX_SENTENCES));
    (!all.is_empty())
        .then(|| Vec::from_iter(all.into_iter().take(MAX_SENTENCES)).join("; ") + &more.unwrap_or_default())
}
