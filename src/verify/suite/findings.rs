//! Collects the findings of the test comparison, and turns them into a judgement.

use std::collections::HashMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::results::{TestId, TestResults, values_in};
use super::rules::{FAILURE_OF_UNKNOWN_AGE, OLD_FAILURE, OPEN_QUESTION, Rule, TEST_CHANGED, TEST_SKIPPED};
use super::runs::SuiteRuns;
use super::test_diffs::TestDiffs;
use super::untouched::changes_bearing_on;
use crate::core::record::{CheckOutcome, Doubt};
use crate::core::words::{first_few, listed, listed_if_any};
use crate::platform::{REPORTS_REFUSALS, Refusal, Refusals};
use crate::verify::check::{Excerpt, Finding, Judgement, Severity};
use crate::verify::reading::Remark;

const MAX_MESSAGES: usize = 5;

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

#[derive(Clone, Copy)]
pub struct Demands<'a> {
    /// Whether to look for a proof even if this project needs none, since another project may need it.
    pub seeks_a_proof: bool,
    pub prove: bool,
    /// Whether each changed function must have a test that fails without its change.
    pub prove_each: bool,
    pub changed_tests: ChangedTests,
    pub known_failures: &'a [String],
    /// Text that must appear in the name of a passing test.
    pub named: Option<&'a str>,
}

impl Demands<'_> {
    /// Whether the check demands more than a package's own contract is likely to.
    pub fn is_strict(&self) -> bool {
        self.prove || self.prove_each || self.changed_tests == ChangedTests::Forbid
    }

    pub(super) fn severity_of_a_changed_test(&self) -> Severity {
        match self.changed_tests {
            ChangedTests::Review => Severity::Review,
            ChangedTests::Allow => Severity::Note,
            ChangedTests::Forbid => Severity::Failure,
        }
    }

    /// Whether `known_failures` lists the test: by its full name, without its suite or parameters, or by its suite.
    pub(super) fn is_known(&self, id: &TestId) -> bool {
        let whole = id.to_string();
        let names = [&whole, &id.name].into_iter().flat_map(|name| [name, name.split('[').next().unwrap_or(name)]);
        names.chain([id.suite.as_str()]).any(|name| self.known_failures.iter().any(|known| known.trim() == name))
    }
}

/// How close a project's tests come to proving the work, from weakest to strongest.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProofStrength {
    #[default]
    None,
    Untried,
    Weak,
    Strong,
}

impl ProofStrength {
    pub fn excuses(self, demands: &Demands) -> bool {
        self == Self::Strong || (self == Self::Weak && !demands.prove)
    }
}

/// The result of comparing one project's tests.
pub struct Compared {
    pub alone: Judgement,
    /// The judgement to use in place of `alone` when another project's test proves the work.
    pub beside_a_proof: Judgement,
    pub proof: ProofStrength,
    pub has_the_named_test: bool,
}

impl Compared {
    pub fn of(judgement: Judgement) -> Self {
        Self {
            alone: judgement.clone(),
            beside_a_proof: judgement,
            proof: ProofStrength::None,
            has_the_named_test: true,
        }
    }
}

/// A rule and the tests that it applies to. If there are no tests, it applies to the whole run.
#[derive(Clone)]
struct Raised {
    rule: Rule,
    /// Each test, with the words of its failure message that are the same in every run.
    tests: Vec<(TestId, String)>,
}

impl Raised {
    fn sentence(&self) -> String {
        let (words, names) = (self.rule.words_for(self.tests.len()), self.tests.iter().map(|(id, _)| id));
        if self.tests.is_empty() { words } else { format!("{words}: {}", listed(names)) }
    }
}

#[derive(Clone, Default)]
pub struct Findings {
    raised: Vec<Raised>,
    pub proof: Option<String>,
    /// Whether the work is proved in another way: by another project's test, or by `prove = "each"`.
    pub is_proved_elsewhere: bool,
    pub proofs: Vec<String>,
    /// The tests under review that a proof, or a line of `known_failures`, would excuse.
    unexcused: Vec<TestId>,
    /// The failure messages of the tests that the findings name.
    pub messages: Vec<String>,
    /// The output of each failed test under review.
    /// With `excerpts`, the lines of each remark, it is shown to a reviewer.
    outputs: HashMap<TestId, String>,
    excerpts: HashMap<TestId, Excerpt>,
    /// What the sandbox refused in the runs that left a question open. It is None while no question is open.
    refused: Option<Refusals>,
}

/// Says what a person can do about an open question.
/// Accepting comes first, since the other options give old code more access.
fn advice(runs: &SuiteRuns, refused: &Refusals) -> String {
    const ACCEPT: &str = "If the work is right, accept it in `donewatch review`";
    const UNCONFINED: &str =
        "`confine = false` to the check: old tests and old code will then run with your own rights";
    if let Some(cause) = runs.unconfinable.get() {
        return format!(
            ". The old tests and old code were not run, since this system has no sandbox for them: {cause}. {ACCEPT}. Or add {UNCONFINED}"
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
    /// Raises the rule for these tests, if there are any. `results` must come from the run that shows the finding.
    pub fn add(&mut self, rule: Rule, tests: &[TestId], results: &TestResults) {
        if tests.is_empty() {
            return;
        }
        if rule.name == OPEN_QUESTION.name {
            self.refused.get_or_insert_default().extend(results.refusals.iter().cloned());
        }
        let failed = tests
            .iter()
            .filter(|id| rule.severity != Severity::Note && !rule.is_excusable && results.fails(id))
            .take(MAX_MESSAGES);
        self.messages.extend(failed.map(|id| format!("{id}\n{}", results.message(id))));
        let under_review = tests.iter().filter(|id| rule.severity == Severity::Review && results.fails(id));
        self.outputs.extend(under_review.map(|id| (id.clone(), results.message(id).to_owned())));
        let tests = tests.iter().map(|id| (id.clone(), results.steady_message(id).join(" "))).collect();
        self.raised.push(Raised { rule, tests });
    }

    pub fn add_remarks(&mut self, remarks: Vec<Remark>) {
        for Remark { rule, place, words, lines } in remarks {
            self.messages
                .extend((!lines.is_empty() && self.messages.len() < 4 * MAX_MESSAGES).then(|| lines.join("\n")));
            let evidence = String::from_iter(lines.iter().filter_map(|line| Some(line.split_once(": ")?.1)));
            let (rule, subject) = (
                Rule { words: words.into(), ..Rule::new(rule, Severity::Review, "") },
                (TestId::new(&place, ""), evidence),
            );
            let (file, line) =
                place.rsplit_once(':').map_or((&*place, 1), |(file, line)| (file, line.parse().unwrap_or(1)));
            self.excerpts.insert(subject.0.clone(), Excerpt { file: file.into(), line, text: lines.join("\n") });
            match self.raised.iter_mut().find(|raised| raised.rule == rule) {
                Some(raised) => raised.tests.push(subject),
                None => self.raised.push(Raised { rule, tests: vec![subject] }),
            }
        }
    }

    pub fn add_for_the_run(&mut self, rule: Rule) {
        self.raised.push(Raised { rule, tests: Vec::new() });
    }

    fn of(&self, severity: Severity) -> impl Iterator<Item = &Raised> {
        self.raised.iter().filter(move |raised| raised.rule.severity == severity)
    }

    pub fn has(&self, severity: Severity) -> bool {
        self.of(severity).any(|raised| !raised.rule.is_excusable)
    }

    /// Whether some finding that needs a review is about this test, or about its whole suite.
    pub fn has_a_review_of(&self, test: &TestId) -> bool {
        let mut named =
            self.of(Severity::Review).filter(|raised| !raised.rule.is_excusable).flat_map(|raised| &raised.tests);
        named.any(|(id, _)| id == test || *id == test.of_its_suite())
    }

    /// Lists the tests whose findings a proof would excuse.
    pub fn excusable(&self) -> impl Iterator<Item = &TestId> {
        self.raised.iter().filter(|raised| raised.rule.is_excusable).flat_map(|raised| &raised.tests).map(|(id, _)| id)
    }

    /// Turns each excusable finding into a note or a review, once it is known whether a test proves the work.
    pub fn excuse(&mut self, is_known: impl Fn(&TestId) -> bool, results: &TestResults) {
        for Raised { rule, tests } in Vec::from_iter(self.raised.extract_if(.., |raised| raised.rule.is_excusable)) {
            let (excused, open): (Vec<_>, Vec<_>) = tests
                .into_iter()
                .map(|(id, _)| id)
                .partition(|id| self.proof.is_some() || self.is_proved_elsewhere || is_known(id));
            let rule = Rule { is_excusable: false, ..rule };
            self.add(Rule { severity: Severity::Note, ..rule.clone() }, &excused, results);
            self.add(rule, &open, results);
            self.unexcused.extend(open);
        }
    }

    /// Lists the findings, most severe first. A finding's id changes with its test's failure and with each edit that
    /// affects the test. The id of a finding about no single test changes with the code.
    fn as_data(&self, runs: &SuiteRuns, known: [&TestResults; 2], diffs: &TestDiffs) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for raised in [Severity::Failure, Severity::Review, Severity::Note].into_iter().flat_map(|one| self.of(one)) {
            let (Rule { name, severity, .. }, is_a_review) = (&raised.rule, raised.rule.severity == Severity::Review);
            let changes =
                changes_bearing_on(runs, &Vec::from_iter(raised.tests.iter().map(|(id, _)| id.clone())), known)?;
            let whole_run = [(TestId::default(), raised.sentence())];
            for (id, failure) in if raised.tests.is_empty() { &whole_run[..] } else { &raised.tests } {
                // A test that was already failing keeps one id, whether or not the failure's age is known, and whatever
                // happens to other tests.
                let fails_anyway = [OLD_FAILURE.name, FAILURE_OF_UNKNOWN_AGE.name].contains(name);
                let step = changes.get(id).filter(|_| !fails_anyway);
                // The values that the old test gets from the new code are part of what a reviewer accepts.
                let values = self.outputs.get(id).map(|output| values_in(output)).unwrap_or_default();
                let change = step.map(|[old, new]| format!("{old} {new} {values}")).unwrap_or_default();
                let has_varying_words = *name == OLD_FAILURE.name && !known[0].fails_like(known[1], id);
                let evidence = if has_varying_words { String::new() } else { format!("{failure} {change}") };
                let identified_by = if fails_anyway { OLD_FAILURE.name } else { name };
                let mut finding = Finding {
                    rule: name.to_string(),
                    ..Finding::new(identified_by, *severity, id.to_string(), &evidence)
                };
                let is_vague =
                    raised.tests.is_empty() || *name == OPEN_QUESTION.name || (failure.is_empty() && change.is_empty());
                if is_a_review && is_vague && *name != OLD_FAILURE.name {
                    finding = finding.resting_on(&(runs.context.digest_of_the_code()));
                }
                finding.step = step.cloned();
                finding.place = Some(id.suite.clone()).filter(|suite| !suite.is_empty());
                finding.message = if raised.tests.is_empty() {
                    raised.sentence()
                } else {
                    format!("{}: {id}", raised.rule.words_for(1))
                };
                if is_a_review {
                    let is_of_changed_tests = raised.tests.is_empty() || !change.is_empty();
                    finding.excerpt =
                        self.excerpts.get(id).cloned().or_else(|| diffs.around(id).filter(|_| is_of_changed_tests));
                    finding.output = self.outputs.get(id).cloned();
                }
                findings.push(finding);
            }
        }
        Ok(findings)
    }

    /// Drops the finding for a skipped test whose old version also fails.
    /// The reviewer is asked once, and must see that failure.
    fn ask_once_about_a_skip(&mut self) {
        let changed = self.of(Severity::Review).filter(|raised| raised.rule.name == TEST_CHANGED.name);
        let changed = Vec::from_iter(changed.flat_map(|raised| &raised.tests).map(|(id, _)| id.clone()));
        self.raised.retain_mut(|raised| {
            raised.rule.name != TEST_SKIPPED.name || {
                raised.tests.retain(|(id, _)| !changed.contains(id));
                !raised.tests.is_empty()
            }
        });
    }

    pub fn conclude(mut self, runs: &SuiteRuns, start: &TestResults, now: &TestResults) -> Result<Judgement> {
        // An excusable finding that is still here is dropped: a failure ended the check before a proof was sought.
        self.raised.retain(|raised| !raised.rule.is_excusable);
        self.ask_once_about_a_skip();
        let is_a_review = self.has(Severity::Review) && !self.has(Severity::Failure);
        let diffs = if is_a_review { TestDiffs::of(runs)? } else { TestDiffs::default() };
        let sentences = |severity| Vec::from_iter(self.of(severity).map(Raised::sentence));
        let mut judgement = if self.has(Severity::Failure) {
            Judgement::new(CheckOutcome::Failed, sentences(Severity::Failure).join("; "))
        } else if self.has(Severity::Review) {
            let mut found = sentences(Severity::Review).join("; ");
            if !self.unexcused.is_empty() {
                let names = first_few(self.unexcused.iter().map(|id| toml::Value::from(id.to_string())), 20);
                found += &format!(
                    ". To ignore such tests for the whole team, add this line to the check: known_failures = [{names}]"
                );
            }
            found.extend(self.refused.as_ref().map(|refused| advice(runs, refused)));
            Judgement {
                doubt: Some(Doubt::NeedsReview),
                diff: diffs.whole(&Vec::from_iter(
                    self.of(Severity::Review).flat_map(|raised| &raised.tests).map(|(id, _)| id),
                )),
                ..Judgement::new(CheckOutcome::Error, found)
            }
        } else {
            Judgement::passed(
                [format!("{}, {}", runs.suite.runner.name(), now.count())]
                    .into_iter()
                    .chain(self.proof.clone())
                    .collect::<Vec<_>>()
                    .join("; "),
            )
        };
        (judgement.findings, judgement.notes) = (self.as_data(runs, [start, now], &diffs)?, sentences(Severity::Note));
        (judgement.tail, judgement.proofs) = (Some(self.messages.join("\n\n")), self.proofs);
        Ok(judgement)
    }
}
