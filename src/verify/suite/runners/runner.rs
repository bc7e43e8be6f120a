//! What every test runner provides.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::storage::config::CommandLine;
use crate::verify::source::language::Language;
use crate::verify::source::scripts::plain_calls;
use crate::verify::suite::results::{TestId, TestResults};
use crate::verify::versions::Version;

/// The description of a runner in the list of known runners.
pub struct KnownRunner {
    /// The name that a contract's `runner` key uses.
    pub name: &'static str,
    /// The program that must be on the PATH.
    pub program: &'static str,
    pub language: Language,
    /// The names of the files that mark a package's folder. A leading `*`, as in `*.csproj`, matches any prefix.
    pub manifests: &'static [&'static str],
    /// Whether a run includes the packages below its folder, as a Maven run includes its modules.
    pub runs_nested_packages: bool,
    /// A regular expression for the runner's call in a script, up to where the arguments begin.
    pub call: &'static str,
    /// Whether a folder has tests for this runner. It is asked when no script there calls a runner.
    pub is_in: fn(&Candidate) -> bool,
    /// Creates the runner for a folder. The number is the index of its call in the project's script.
    pub open: fn(&Path, usize) -> Box<dyn TestRunner>,
}

/// A folder that may be a project.
pub struct Candidate<'a> {
    pub folder: &'a Path,
    /// The folder's files, relative to it. The files of nested packages are left out.
    pub files: Vec<&'a Path>,
}

impl Candidate<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.folder.join(name).exists()
    }

    pub fn has_file(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.files.iter().filter_map(|file| file.file_name()?.to_str()).any(is_wanted)
    }
}

/// The parameters of one test run.
pub struct TestRun<'a> {
    /// The folder in which the tests run: the project's root, or the same folder in a copy.
    pub folder: &'a Path,
    pub original: &'a Path,
    /// The exit status, once the run is over.
    pub exit: Option<i32>,
    /// An empty folder, for a report.
    pub out: &'a Path,
    /// The tests or the suites to run. If it is empty, all run. A runner may run more than these.
    pub only: &'a [TestId],
    /// The command that the contract gives as `run`.
    pub stated: Option<&'a CommandLine>,
    /// The index of the call to use, among the runner's calls in the project's script.
    pub nth_call: usize,
    /// The workspace members to run. If it is empty, all run.
    pub members: &'a [String],
    /// The nested projects in the same language, relative to `folder`. They have runs of their own.
    pub nested: &'a [PathBuf],
}

impl TestRun<'_> {
    pub fn is_in_a_copy(&self) -> bool {
        self.folder != self.original
    }

    pub fn report(&self) -> String {
        self.out.join("report").display().to_string()
    }

    pub fn suites(&self) -> Vec<String> {
        Vec::from_iter(indexmap::IndexSet::<_>::from_iter(self.only.iter().map(|id| id.suite.clone())))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.only.iter().filter(|id| !id.is_a_suite()).map(|id| id.name.as_str())
    }

    /// Returns the command as shell text: the contract's `run`, else the call in the project's script, else `usual`.
    pub fn program(&self, call: &str, usual: &str) -> String {
        self.stated
            .map(ToString::to_string)
            .or_else(|| plain_calls(self.folder, call).into_iter().nth(self.nth_call))
            .unwrap_or_else(|| usual.to_owned())
    }
}

pub struct Invocation {
    pub line: CommandLine,
    pub env: Vec<(String, String)>,
}

impl Invocation {
    /// Runs `script` in a shell. The arguments take the place of `"$@"`, so the shell does not interpret them.
    pub fn of(script: String, arguments: Vec<String>) -> Self {
        let words = ["/bin/sh".into(), "-c".into(), script, "sh".into()].into_iter().chain(arguments);
        Self { line: CommandLine::of_words(words.collect()), env: Vec::new() }
    }
}

/// Returns the text of `code` with the tests or settings of `tests`, or None if they are the same or cannot be parsed.
pub type Splice = fn(code: &str, tests: &str) -> Option<String>;

/// The role that a file plays in the tests.
pub enum Role {
    Code,
    /// A test, a helper or a golden file.
    Test,
    /// A file that can decide which tests run.
    Settings,
    /// A test file that may hold a hook. The function takes the old and new text, and disables a changed hook.
    TestWithHooks(fn(&str, &str) -> Option<String>),
    /// A file of code that also holds tests or settings.
    Mixed {
        splice: Splice,
        is_settings: bool,
    },
}

/// A project's own test script.
pub struct Script {
    pub line: CommandLine,
    /// The script's steps other than the call of the runner.
    pub other_steps: Vec<String>,
    /// Whether one of those steps is not a test runner's call, so that the script itself must run to show its result.
    pub does_more: bool,
}

pub type HasMoved = Box<dyn Fn(&TestId) -> bool>;

pub trait TestRunner {
    fn name(&self) -> String;

    fn role(&self, path: &Path) -> Role;

    fn command(&self, run: &TestRun) -> Result<Invocation>;

    /// Reads the results of a finished run. An error means that the tests did not load, or that the run ended early.
    fn read(&self, run: &TestRun, printed: &str) -> Result<TestResults>;

    /// Reads what it can from a run that was stopped at its time limit. A test that began and did not end has failed.
    fn read_unfinished(&self, run: &TestRun, printed: &str) -> TestResults {
        self.read(run, printed).unwrap_or_default()
    }

    /// Whether the results are read from the runner's output. If not, only the end of the output is kept.
    fn prints_its_report(&self) -> bool {
        false
    }

    /// Whether the runner can limit a run to `TestRun::only`.
    fn can_narrow(&self) -> bool {
        true
    }

    /// Whether the runner can run a single test file as a suite.
    fn can_run_files(&self) -> bool {
        self.can_narrow()
    }

    /// Returns the name of the suite that a test file belongs to.
    fn suite_of(&self, path: &Path) -> String {
        path.display().to_string()
    }

    /// The project's own test script, where that does more than call the runner.
    fn script(&self, _root: &Path) -> Option<Script> {
        None
    }

    /// Returns a function that tells whether a test may have moved to another name.
    /// It is asked about tests that are missing even with the start's test files.
    fn moves(&self, _start: &Version, _kept: &Path) -> Result<HasMoved> {
        Ok(Box::new(|_| true))
    }
}
