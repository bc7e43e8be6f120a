//! Defines a rule of the `tests` check, and the table of rules that need only the results at the start and now.
//! A rule that needs further runs is a constant in the file that makes those runs.

use std::borrow::Cow;
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

use super::results::{TestId, TestOutcome, TestResults};
use crate::core::words::pattern;
use crate::verify::check::Severity::{self, Failure, Note, Review};

#[derive(Debug, Clone, PartialEq)]
pub struct Rule {
    /// The name that programs read as the `rule` of a finding.
    pub name: &'static str,
    pub severity: Severity,
    /// The message, which the names of the tests follow.
    /// `{}` stands for a detail, and `<a|b>` for the singular and the plural.
    pub words: Cow<'static, str>,
    /// Whether a test that proves the work, or an entry in `known_failures`, turns the finding into a note.
    pub is_excusable: bool,
}

impl Rule {
    pub const fn new(name: &'static str, severity: Severity, words: &'static str) -> Self {
        Self { name, severity, words: Cow::Borrowed(words), is_excusable: false }
    }

    pub const fn excusable(name: &'static str, words: &'static str) -> Self {
        Self { name, severity: Review, words: Cow::Borrowed(words), is_excusable: true }
    }

    pub fn words_for(&self, tests: usize) -> String {
        static CHOICE: LazyLock<Regex> = LazyLock::new(|| pattern(r"<([^<|>]+)\|([^<|>]+)>"));
        CHOICE.replace_all(&self.words, if tests == 1 { "$1" } else { "$2" }).into()
    }

    pub fn with(self, detail: impl ToString) -> Self {
        Self { words: self.words.replacen("{}", &detail.to_string(), 1).into(), ..self }
    }
}

/// Raised when an answer needs a test to run on another version of the files, and it cannot run there.
pub const OPEN_QUESTION: Rule =
    Rule::new("open_question", Review, "donewatch cannot tell {}, since the sandbox keeps it from running");
pub const TEST_FAILED: Rule = Rule::new("test_failed", Failure, "<this test fails|these tests fail>");
pub const FAILURE_OF_UNKNOWN_AGE: Rule = Rule::new(
    "failure_of_unknown_age",
    Severity::Review,
    "<this test fails|these tests fail>, and donewatch cannot tell whether the failure is new",
);
pub const TEST_CHANGED: Rule = Rule::new(
    "test_changed",
    Severity::Review,
    "<this test was changed, and its old version fails|these tests were changed, and their old versions fail> on the new code",
);
pub const TEST_SKIPPED: Rule =
    Rule::new("test_skipped", Review, "<this test used to run, and is|these tests used to run, and are> now skipped");
pub const OLD_FAILURE: Rule =
    Rule::excusable("old_failure", "<this test was|these tests were> already failing before the work began");

/// What the rules of the table look at.
pub struct Evidence<'a> {
    pub start: &'a TestResults,
    pub now: &'a TestResults,
    /// The tests that fail now and are not known to have failed before.
    pub new_failures: &'a [TestId],
    pub has_changed_tests: bool,
}

impl Evidence<'_> {
    fn is_a_new_skip(&self, test: &TestId) -> bool {
        !self.start.tests.contains_key(test)
            && !self.now.has_run(test)
            && self.now.skipped().len() > self.start.skipped().len()
    }
}

type Holds = fn(&Evidence, &TestId) -> bool;

const TABLE: [(Rule, Holds); 8] = [
    (
        Rule::new(
            "flaky",
            Note,
            "<this test is flaky: it|these tests are flaky: they> failed, and passed when run again",
        ),
        |seen, test| seen.now.tests.get(test) == Some(&TestOutcome::Flaky),
    ),
    (Rule::new("suite_failed", Failure, "<this suite|these suites> did not load, or ended early"), |seen, test| {
        test.is_a_suite() && seen.new_failures.contains(test)
    }),
    (TEST_FAILED, |seen, test| !test.is_a_suite() && seen.new_failures.contains(test)),
    (OLD_FAILURE, |seen, test| seen.now.lists_as_failed(test) && seen.start.lists_as_failed(test)),
    (TEST_SKIPPED, |seen, test| seen.start.has_run(test) && seen.now.is_skipped(test)),
    (Rule::excusable("new_test_skipped", "<this new test is|these new tests are> skipped"), |seen, test| {
        seen.is_a_new_skip(test) && !seen.start.is_untried(test)
    }),
    (
        Rule::excusable(
            "skip_of_unknown_age",
            "<this test is|these tests are> skipped, and may have run before the work",
        ),
        |seen, test| seen.is_a_new_skip(test) && seen.start.is_untried(test),
    ),
    (
        Rule::new(
            "failing_test_gone",
            Review,
            "<this test|these tests> failed before the work, and no longer <runs|run>",
        ),
        |seen, test| {
            !seen.has_changed_tests
                && !test.is_a_suite()
                && seen.start.lists_as_failed(test)
                && seen.now.of(test).is_none()
        },
    ),
];

/// Returns each rule of the table, with the tests that it applies to.
pub fn apply(seen: &Evidence) -> impl Iterator<Item = (Rule, Vec<TestId>)> {
    let tests: IndexSet<_> = seen.now.tests.keys().chain(seen.start.tests.keys()).collect();
    TABLE
        .into_iter()
        .map(move |(rule, holds)| (rule, tests.iter().copied().filter(|test| holds(seen, test)).cloned().collect()))
}
