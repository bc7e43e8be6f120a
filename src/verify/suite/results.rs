//! Holds the outcome of each test in one run.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::core::words::counted;
use crate::platform::{Refusal, Refusals};

const MAX_MESSAGE: usize = 1500;
/// The number of words of a message that are compared. Later words may have been cut off at different points.
const COMPARED_WORDS: usize = 60;

/// Lists the words of a text that do not vary between runs or folders: all but paths, numbers, times and addresses.
pub fn steady_words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let without_paths = text.split_whitespace().filter(|part| !part.contains('/'));
    let words = without_paths.flat_map(|part| part.split(|c: char| !c.is_alphanumeric()));
    words.filter(|word| !word.is_empty() && word.chars().all(char::is_alphabetic))
}

/// Returns the small numbers that a failure message compares.
/// Line numbers, times and thread ids are left out, since they differ from run to run.
pub fn values_in(message: &str) -> String {
    let words = Vec::from_iter([""].into_iter().chain(message.split_whitespace()).chain([""]));
    let compared = words.windows(3).filter(|around| around[0] != "line" && !["|", "panicked"].contains(&around[2]));
    let trimmed = compared.map(|around| around[1].trim_matches(|c| "()[]{}<>,;:'\"".contains(c)));
    Vec::from_iter(
        trimmed.filter(|word| word.len() <= 6 && word.parse::<f64>().is_ok_and(|value| value.abs() < 10_000.0)),
    )
    .join(" ")
}

/// Whether two outputs end in the same words. A command prints the cause of its failure last.
pub fn end_alike(one: &str, other: &str) -> bool {
    steady_words(one).rev().take(COMPARED_WORDS).eq(steady_words(other).rev().take(COMPARED_WORDS))
}

/// Identifies a test.
/// An id with an empty name means a whole suite, and one with an empty suite too means the whole run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TestId {
    /// The file, package or target that holds the test.
    pub suite: String,
    pub name: String,
    /// The number of earlier tests in the suite that have the same name.
    repeat: u32,
}

impl TestId {
    pub fn new(suite: &str, name: &str) -> Self {
        Self { suite: suite.into(), name: name.into(), repeat: 0 }
    }

    pub fn of_its_suite(&self) -> Self {
        Self::new(&self.suite, "")
    }

    pub fn is_a_suite(&self) -> bool {
        self.name.is_empty()
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.suite.as_str(), self.name.as_str()) {
            ("", "") => f.write_str("the test run"),
            ("", only) | (only, "") => f.write_str(only),
            (suite, name) => write!(f, "{suite}::{name}"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum TestOutcome {
    Passed,
    /// The test failed, and then passed on the same files.
    Flaky,
    Skipped,
    /// The test failed with this message. A suite fails when it does not load or ends early.
    Failed(String),
    /// The test does not run in a confined copy as it does in the work tree, so this version's outcome is unknown.
    Untried,
}

impl TestOutcome {
    pub fn hanging() -> Self {
        Self::Failed("the test hangs: it had not ended at the check's `timeout`".into())
    }

    pub fn failed(message: &str) -> Self {
        let message = anstream::adapter::strip_str(message.trim()).to_string();
        Self::Failed(message[..message.floor_char_boundary(MAX_MESSAGE)].to_owned())
    }

    /// Makes a failure from the end of a log, which is where the cause is.
    pub fn failed_with_end_of(log: &str) -> Self {
        let log = log.trim();
        Self::failed(&log[log.ceil_char_boundary(log.len().saturating_sub(MAX_MESSAGE))..])
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TestResults {
    #[serde(with = "indexmap::map::serde_seq")]
    pub tests: IndexMap<TestId, TestOutcome>,
    /// The end of the runner's output, if it exited with an error but named no failed test.
    pub complaint: Option<String>,
    /// What the sandbox refused during the run.
    #[serde(skip)]
    pub refusals: Refusals,
    /// Whether these results were cached by an earlier verdict.
    #[serde(skip)]
    pub is_from_before_the_work: bool,
    /// Whether the run was stopped at its time limit.
    #[serde(skip)]
    pub has_timed_out: bool,
}

impl TestResults {
    /// Makes results that hold a single outcome for the whole run.
    pub fn of_the_run(outcome: TestOutcome) -> Self {
        Self { tests: [(TestId::default(), outcome)].into(), ..Self::default() }
    }

    pub fn add(&mut self, suite: &str, name: &str, outcome: TestOutcome) {
        let mut id = TestId::new(suite, name);
        while self.tests.contains_key(&id) && !id.is_a_suite() {
            id.repeat += 1;
        }
        self.tests.insert(id, outcome);
    }

    /// Returns the test's outcome. A test that is not listed gets the outcome of its suite, or else of the run.
    pub fn of(&self, id: &TestId) -> Option<&TestOutcome> {
        let listed = |id: &TestId| self.tests.get(id);
        listed(id).or_else(|| listed(&id.of_its_suite())).or_else(|| listed(&TestId::default()))
    }

    pub fn fails(&self, id: &TestId) -> bool {
        matches!(self.of(id), Some(TestOutcome::Failed(_)))
    }

    /// Whether the test is itself listed as failed, rather than failing because its suite or the run did.
    pub fn lists_as_failed(&self, id: &TestId) -> bool {
        self.tests.contains_key(id) && self.fails(id)
    }

    pub fn passes(&self, id: &TestId) -> bool {
        matches!(self.of(id), Some(TestOutcome::Passed | TestOutcome::Flaky))
    }

    pub fn is_skipped(&self, id: &TestId) -> bool {
        self.of(id) == Some(&TestOutcome::Skipped)
    }

    pub fn is_untried(&self, id: &TestId) -> bool {
        self.of(id) == Some(&TestOutcome::Untried)
    }

    /// Whether the test passes or, for a suite, whether it loads and has tests.
    pub fn works(&self, id: &TestId) -> bool {
        let has_tests = || self.tests.keys().any(|test| id.suite.is_empty() || test.suite == id.suite);
        self.passes(id) || (id.is_a_suite() && self.of(id).is_none() && has_tests())
    }

    /// Whether the test fails in both runs with the same message, apart from the words that vary.
    pub fn fails_like(&self, other: &Self, id: &TestId) -> bool {
        self.fails(id) && other.fails(id) && self.steady_message(id) == other.steady_message(id)
    }

    pub fn steady_message(&self, id: &TestId) -> Vec<&str> {
        steady_words(self.message(id)).take(COMPARED_WORDS).collect()
    }

    pub fn was_refused_a_server(&self) -> bool {
        self.refusals.iter().any(Refusal::is_of_a_server)
    }

    pub fn has_any_test(&self) -> bool {
        self.tests.keys().any(|id| self.has_run(id) && !id.is_a_suite())
    }

    pub fn has_run(&self, id: &TestId) -> bool {
        !matches!(self.tests.get(id), None | Some(TestOutcome::Skipped))
    }

    pub fn all(&self, is_wanted: impl Fn(&TestId) -> bool) -> Vec<TestId> {
        self.tests.keys().filter(|id| is_wanted(id)).cloned().collect()
    }

    pub fn passed(&self) -> Vec<TestId> {
        self.all(|id| self.passes(id))
    }

    pub fn failed(&self) -> Vec<TestId> {
        self.all(|id| self.fails(id))
    }

    pub fn skipped(&self) -> Vec<TestId> {
        self.all(|id| !self.has_run(id))
    }

    pub fn message(&self, id: &TestId) -> &str {
        if let Some(TestOutcome::Failed(message)) = self.of(id) { message } else { "" }
    }

    /// Returns a summary such as "13 tests, 1 failed".
    pub fn count(&self) -> String {
        counted(self.tests.len() as u64, "test") + &self.those_not_passed()
    }

    /// Returns a summary such as "12 passed, 1 failed".
    pub fn totals(&self) -> String {
        format!("{} passed{}", self.passed().len(), self.those_not_passed())
    }

    fn those_not_passed(&self) -> String {
        let others = [(self.failed().len(), "failed"), (self.skipped().len(), "skipped")];
        let others = others.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!(", {count} {word}"));
        others.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_values_of_a_failure_are_those_that_do_not_vary() {
        let message = "thread 'a' (812) panicked at src/a.rs:3:5:\n left: -1\n right: [2.5, 7]\n 12 | expect\nline 9, port 41234, 0.1s";
        assert_eq!(values_in(message), "-1 2.5 7");
    }
}
