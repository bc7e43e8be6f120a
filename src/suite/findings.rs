//! What the comparison of the tests has found, and what that comes to.

use std::path::Path;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use similar::TextDiff;

use super::results::{TestId, TestResults};
use super::runs::SuiteRuns;
use crate::check::Finding;
use crate::platform::{REPORTS_REFUSALS, Refusal, Refusals, relative};
use crate::record::{CheckOutcome, Doubt};
use crate::words::{listed, listed_if_any};

const MAX_MESSAGES: usize = 5;
const MAX_DIFF: usize = 32 << 10;

/// What follows when the start's version of a test fails on the new code.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangedTests {
    /// A person decides.
    #[default]
    Review,
    /// It is only noted.
    Allow,
    /// The check fails.
    Forbid,
}

pub struct Rules<'a> {
    pub prove: bool,
    pub changed_tests: ChangedTests,
    pub known_failures: &'a [String],
    /// A part of the name of a test that must pass.
    pub named: Option<&'a str>,
}

impl Rules<'_> {
    /// By its whole name, by that name less its suite or its parameters, or by its suite.
    pub(super) fn is_known(&self, id: &TestId) -> bool {
        let whole = id.to_string();
        let names = [&whole, &id.name].into_iter().flat_map(|name| [name, name.split('[').next().unwrap_or(name)]);
        names.chain([id.suite.as_str()]).any(|name| self.known_failures.iter().any(|known| known.trim() == name))
    }
}

#[derive(Default)]
pub struct Findings {
    pub failures: Vec<String>,
    pub reviews: Vec<String>,
    pub notes: Vec<String>,
    pub proof: Option<String>,
    pub proofs: Vec<String>,
    /// What the tests that are named said when they failed.
    pub messages: Vec<String>,
    /// The suites of the tests under review, whose diffs come first.
    suites: Vec<String>,
    /// Set once a question is left open, to what the sandbox refused in the runs that should have answered it.
    refused: Option<Refusals>,
}

fn sentence(what: &str, tests: &[TestId]) -> Option<String> {
    (!tests.is_empty()).then(|| format!("{what}: {}", listed(tests)))
}

/// What a person can do about an open question. To accept comes first, since the other ways let old code reach more.
fn advice(runs: &SuiteRuns, refused: &Refusals) -> String {
    const ACCEPT: &str = "If the work is right, run `donewatch accept`";
    const UNCONFINED: &str =
        "`confine = false` to the check: old tests and old code will then run with your own rights";
    if let Some(cause) = runs.unconfinable.get() {
        return format!(
            ". Other versions were not run, since they cannot be confined here: {cause}. {ACCEPT}. Or add {UNCONFINED}"
        );
    }
    let quoted_server = |refusal: &Refusal| match refusal {
        Refusal::Server(address) => Some(toml::Value::from(address.as_str())),
        _ => None,
    };
    let cause = listed_if_any(refused).map(|what| format!(" The sandbox refused {what}.")).unwrap_or_default();
    let servers = listed_if_any(refused.iter().filter_map(quoted_server));
    let offer = match servers.or((!REPORTS_REFUSALS).then(|| r#""localhost:PORT""#.into())) {
        Some(servers) => format!(
            ". Or add `reach = [{servers}]` to the check: old tests and old code will then run against that service"
        ),
        None => String::new(),
    };
    format!(".{cause} {ACCEPT}{offer}")
}

impl Findings {
    pub fn fail(&mut self, what: &str, tests: &[TestId], results: &TestResults) {
        self.failures.extend(sentence(what, tests));
        self.quote(tests, results);
    }

    pub fn review(&mut self, what: &str, tests: &[TestId], results: &TestResults) {
        self.reviews.extend(sentence(what, tests));
        self.suites.extend(tests.iter().map(|id| id.suite.clone()));
        self.quote(tests, results);
    }

    /// A review, since the question needs these tests on another version, where they cannot run.
    pub fn leave_open(&mut self, question: &str, tests: &[TestId], results: &TestResults) {
        if !tests.is_empty() {
            self.review(
                &format!("it is not known {question}, since that cannot be tried in a confined copy"),
                tests,
                results,
            );
            self.refused.get_or_insert_default().extend(results.refusals.iter().cloned());
        }
    }

    pub fn note(&mut self, what: &str, tests: &[TestId]) {
        self.notes.extend(sentence(what, tests));
    }

    fn quote(&mut self, tests: &[TestId], results: &TestResults) {
        let failed = tests.iter().filter(|id| results.fails(id)).take(MAX_MESSAGES);
        self.messages.extend(failed.map(|id| format!("{id}\n{}", results.message(id))));
    }

    pub fn conclude(self, runs: &SuiteRuns, now: &TestResults) -> Result<Finding> {
        let advice = self.refused.as_ref().map(|refused| advice(runs, refused)).unwrap_or_default();
        let mut finding = if !self.failures.is_empty() {
            Finding::new(CheckOutcome::Failed, self.failures.join("; "))
        } else if !self.reviews.is_empty() {
            let found = Finding::new(CheckOutcome::Error, self.reviews.join("; ") + &advice);
            Finding { doubt: Some(Doubt::NeedsReview), diff: self.diff(runs)?, ..found }
        } else {
            Finding::passed([now.totals()].into_iter().chain(self.proof).collect::<Vec<_>>().join("; "))
        };
        finding.proofs = self.proofs;
        (finding.tail, finding.notes) = (Some(self.messages.join("\n\n")), self.notes);
        Ok(finding)
    }

    /// Of the tests, helpers and settings. Of a file that also holds code, only those parts differ.
    fn diff(&self, runs: &SuiteRuns) -> Result<Option<String>> {
        let name = |file: &Path| relative(runs.context.root(), file).display().to_string();
        let mut files: Vec<_> = runs.versions.old_tests.iter().collect();
        files.sort_by_key(|(file, _)| !self.suites.contains(&name(file)));
        let mut diff = String::new();
        for (file, body) in files {
            let (old, new) = (body.bytes(&runs.context.place.kept())?, std::fs::read(file).ok());
            let [old, new] = [old, new].map(|bytes| String::from_utf8(bytes.unwrap_or_default()));
            let (Ok(old), Ok(new)) = (old, new) else {
                diff += &format!("{} is no text, and differs\n", name(file));
                continue;
            };
            let lines = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(&old, &new);
            diff += &lines.unified_diff().header(&name(file), &name(file)).to_string();
            if diff.len() > MAX_DIFF {
                diff.truncate(diff.floor_char_boundary(MAX_DIFF));
                return Ok(Some(diff + "\n(cut off here)\n"));
            }
        }
        Ok(Some(diff).filter(|diff| !diff.is_empty()))
    }
}
