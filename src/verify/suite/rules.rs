//! Every rule by which a `tests` check finds something, with its usual severity and its words.

use crate::verify::check::Severity::{self, Failure, Note, Review};

/// Programs read each name, in snake case, as the `rule` of a finding.
#[derive(Debug, Clone, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Rule {
    TestFailed,
    SuiteFailed,
    CommandFailed {
        name: String,
    },
    NoTestRan {
        totals_at_start: String,
    },
    NamedTestMissing {
        name: String,
    },
    NoProof,
    NeedsUnshippedFiles {
        files: String,
    },
    OldFailure,
    FailureOfUnknownAge,
    FailingTestGone,
    TestSkipped,
    SkipOfUnknownAge,
    NewTestSkipped,
    NewTestNeverRan,
    FewerTests {
        now: usize,
        at_start: usize,
    },
    TestChanged,
    MendedInTheTest,
    OldVersionSkipped,
    LeftOutBySettings,
    FailsWithOldSettings,
    /// The answer needs a test on another version, where it cannot run.
    OpenQuestion(String),
    Flaky,
    KnownFailure,
    OldVersionNotTried,
    OldTestsMoved,
}

impl Rule {
    pub fn open_question(question: &str) -> Self {
        Self::OpenQuestion(question.into())
    }

    /// The names of the tests follow the words.
    pub fn severity_and_words(&self) -> (Severity, String) {
        let (severity, words): (_, &str) = match self {
            Self::TestFailed => (Failure, "failed"),
            Self::SuiteFailed => (Failure, "did not load, or ended early"),
            Self::CommandFailed { name } => (Failure, &format!("no test failed, but {name} did")),
            Self::NoTestRan { totals_at_start } => {
                (Failure, &format!("no test ran, and {totals_at_start} at the start"))
            }
            Self::NamedTestMissing { name } => (Failure, &format!("no test that passes has \"{name}\" in its name")),
            Self::NoProof => (
                Failure,
                "no test fails on the old code and passes on the new: add one that shows the fault, and fix the code",
            ),
            Self::NeedsUnshippedFiles { files } => (
                Failure,
                &format!(
                    "the work needs files that would not be shipped, among {files}. Add them to git, or list them in \
                     `generated`. Without them these fail"
                ),
            ),
            Self::OldFailure => (Review, "failed at the start, and still does"),
            Self::FailureOfUnknownAge => {
                (Review, "fails now, and what failed at the start was something else, or was refused by the sandbox")
            }
            Self::FailingTestGone => (Review, "failed at the start, and no longer runs"),
            Self::TestSkipped => (Review, "ran at the start, and is skipped now"),
            Self::SkipOfUnknownAge => (Review, "is skipped, and may have run at the start"),
            Self::NewTestSkipped => (Review, "is new, and skipped"),
            Self::NewTestNeverRan => (Review, "is new, and never ran"),
            Self::FewerTests { now, at_start } => {
                (Review, &format!("{now} tests pass, and {at_start} did at the start. Gone"))
            }
            Self::TestChanged => (Review, "changed or removed, and the old version no longer passes"),
            Self::MendedInTheTest => (Review, "failed at the start, and only a change of the tests has ended that"),
            Self::OldVersionSkipped => (Review, "changed, and the old version is skipped now"),
            Self::LeftOutBySettings => (Review, "left out by changed settings or hooks"),
            Self::FailsWithOldSettings => (Review, "the run fails with the test script and the settings of the start"),
            Self::OpenQuestion(question) => {
                (Review, &format!("it is not known {question}, since that cannot be tried in a confined copy"))
            }
            Self::Flaky => (Note, "flaky, as it passed when tried again"),
            Self::KnownFailure => (Note, "fails, as `known_failures` says"),
            Self::OldVersionNotTried => (Note, "cannot run in a confined copy, so its old version was not tried"),
            Self::OldTestsMoved => (Note, "the start's tests load only with the new settings, or in their new places"),
        };
        (severity, words.into())
    }
}
