//! What every test runner provides.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::storage::config::CommandLine;
use crate::verify::source::language::Language;
use crate::verify::source::scripts::plain_calls;
use crate::verify::suite::results::{TestId, TestResults};
use crate::verify::versions::Version;

/// A runner as the list has it.
pub struct KnownRunner {
    /// As a contract's `runner` spells it.
    pub name: &'static str,
    /// What must be on the PATH.
    pub program: &'static str,
    pub language: Language,
    /// The names of the files that mark a package's folder. `*.csproj` stands for an ending.
    pub manifests: &'static [&'static str],
    /// Its run takes in the packages below its folder, as Maven's does its modules.
    pub runs_nested_packages: bool,
    /// A regular expression for its call in a script, up to where arguments can follow.
    pub call: &'static str,
    /// Whether a folder that no script says anything of has tests for it.
    pub is_in: fn(&Candidate) -> bool,
    /// The number tells which of its calls in the project's script is meant.
    pub open: fn(&Path, usize) -> Box<dyn TestRunner>,
}

/// A folder that may be a project.
pub struct Candidate<'a> {
    pub folder: &'a Path,
    /// From that folder. Those of the packages below it are left out.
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

/// One run.
pub struct TestRun<'a> {
    /// Where it runs: the project's root, or that root's place in a copy.
    pub folder: &'a Path,
    pub original: &'a Path,
    /// The exit status, once the run is over.
    pub exit: Option<i32>,
    /// An empty folder, for a report.
    pub out: &'a Path,
    /// Either tests or suites. With none, all run. A runner may run more than these.
    pub only: &'a [TestId],
    /// The contract's `run`.
    pub stated: Option<&'a CommandLine>,
    /// Which of the runner's calls in the project's script is meant.
    pub nth_call: usize,
    /// Of a workspace whose members run together, those that are to run. With none, all do.
    pub members: &'a [String],
    /// The projects of its language below it, from its folder. They have runs of their own.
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

    /// The contract's command, else the call in the project's script, else the usual one, as shell text.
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
    /// The arguments take the place of `"$@"` in the script, so no shell reads them.
    pub fn of(script: String, arguments: Vec<String>) -> Self {
        let words = ["/bin/sh".into(), "-c".into(), script, "sh".into()].into_iter().chain(arguments);
        Self { line: CommandLine::of_words(words.collect()), env: Vec::new() }
    }
}

/// The text of `code` with the tests or settings of `tests`. None where those are the same, or cannot be told.
pub type Splice = fn(code: &str, tests: &str) -> Option<String>;

/// What a file is to the tests.
pub enum Role {
    Code,
    /// A test, a helper or a golden file.
    Test,
    /// It can decide which tests run.
    Settings,
    /// The function takes the old text and the new, and switches off a hook that has changed.
    TestWithHooks(fn(&str, &str) -> Option<String>),
    /// Code, with tests or settings in it.
    Mixed {
        splice: Splice,
        is_settings: bool,
    },
}

/// A project's own test script.
pub struct Script {
    pub line: CommandLine,
    /// What it does besides calling the runner.
    pub other_steps: Vec<String>,
    /// One of those is no call of a test runner, so only the script itself can show how it ends.
    pub does_more: bool,
}

pub type HasMoved = Box<dyn Fn(&TestId) -> bool>;

pub trait TestRunner {
    fn name(&self) -> String;

    fn role(&self, path: &Path) -> Role;

    fn command(&self, run: &TestRun) -> Result<Invocation>;

    /// An error means that the run did not load, or ended early.
    fn read(&self, run: &TestRun, printed: &str) -> Result<TestResults>;

    /// What is known of a run that was ended at its time limit. A test that had begun and not ended has failed.
    fn read_unfinished(&self, run: &TestRun, printed: &str) -> TestResults {
        self.read(run, printed).unwrap_or_default()
    }

    /// Otherwise only the end of its output is kept.
    fn prints_its_report(&self) -> bool {
        false
    }

    /// Whether it heeds `TestRun::only`.
    fn can_narrow(&self) -> bool {
        true
    }

    /// Whether it can run the suite that a test file is.
    fn can_run_files(&self) -> bool {
        self.can_narrow()
    }

    /// The suite that a test file is, if it is one.
    fn suite_of(&self, path: &Path) -> String {
        path.display().to_string()
    }

    /// The project's own test script, where that does more than call the runner.
    fn script(&self, _root: &Path) -> Option<Script> {
        None
    }

    /// Tells whether a test that is gone, even with the start's test files, may live on under another name.
    fn moves(&self, _start: &Version, _kept: &Path) -> Result<HasMoved> {
        Ok(Box::new(|_| true))
    }
}
