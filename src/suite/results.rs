//! What one run of the tests says of each test.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

const MAX_MESSAGE: usize = 1500;

/// With no name it stands for a whole suite, and with no suite either for the whole run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TestId {
    /// Its file, package or target.
    pub suite: String,
    pub name: String,
    /// How many tests above it have the same name.
    repeat: u32,
}

impl TestId {
    pub fn new(suite: &str, name: &str) -> Self {
        Self { suite: suite.into(), name: name.into(), repeat: 0 }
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
    /// It failed, and then passed on the same files.
    Flaky,
    Skipped,
    /// With its message. A suite fails when it does not load or ends early.
    Failed(String),
}

impl TestOutcome {
    pub fn failed(message: &str) -> Self {
        let message = anstream::adapter::strip_str(message.trim()).to_string();
        Self::Failed(message[..message.floor_char_boundary(MAX_MESSAGE)].to_owned())
    }

    /// For a log, whose cause comes last.
    pub fn failed_with_end_of(log: &str) -> Self {
        let log = log.trim();
        Self::failed(&log[log.ceil_char_boundary(log.len().saturating_sub(MAX_MESSAGE))..])
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TestResults {
    #[serde(with = "indexmap::map::serde_seq")]
    pub tests: IndexMap<TestId, TestOutcome>,
    /// The end of its output, if the runner exited with an error and named no failed test.
    pub complaint: Option<String>,
}

impl TestResults {
    pub fn add(&mut self, suite: &str, name: &str, outcome: TestOutcome) {
        let mut id = TestId::new(suite, name);
        while self.tests.contains_key(&id) && !id.is_a_suite() {
            id.repeat += 1;
        }
        self.tests.insert(id, outcome);
    }

    /// A test that is not listed shares the fate of its suite, or of the run.
    pub fn of(&self, id: &TestId) -> Option<&TestOutcome> {
        let listed = |id: &TestId| self.tests.get(id);
        listed(id).or_else(|| listed(&TestId::new(&id.suite, ""))).or_else(|| listed(&TestId::default()))
    }

    pub fn fails(&self, id: &TestId) -> bool {
        matches!(self.of(id), Some(TestOutcome::Failed(_)))
    }

    /// Not merely with its suite.
    pub fn lists_as_failed(&self, id: &TestId) -> bool {
        self.tests.contains_key(id) && self.fails(id)
    }

    pub fn passes(&self, id: &TestId) -> bool {
        matches!(self.of(id), Some(TestOutcome::Passed | TestOutcome::Flaky))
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

    /// As in "12 passed, 1 failed".
    pub fn totals(&self) -> String {
        let others = [(self.failed().len(), "failed"), (self.skipped().len(), "skipped")];
        let others = others.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!(", {count} {word}"));
        format!("{} passed{}", self.passed().len(), others.collect::<String>())
    }
}
