//! What every test runner provides.

use std::path::Path;

use anyhow::Result;

use crate::storage::config::CommandLine;
use crate::verify::suite::results::{TestId, TestResults};
use crate::verify::versions::Version;

/// A runner as the list has it.
pub struct KnownRunner {
    /// As a contract's `runner` spells it.
    pub name: &'static str,
    /// What must be on the PATH.
    pub program: &'static str,
    /// The files that mark a package's folder.
    pub manifests: &'static [&'static str],
    /// None where a project shows no sign of it. Of runners that share a program, the lowest number wins.
    pub rank_in: fn(&Path) -> Option<usize>,
    pub open: fn(&Path) -> Box<dyn TestRunner>,
}

/// One run.
pub struct TestRun<'a> {
    /// Where it runs: the project's root, or that root's place in a copy.
    pub folder: &'a Path,
    pub original: &'a Path,
    /// An empty folder, for a report.
    pub out: &'a Path,
    /// Either tests or suites. With none, all run. A runner may run more than these.
    pub only: &'a [TestId],
    /// The contract's `run`.
    pub stated: Option<&'a CommandLine>,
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

    /// The contract's command, else the usual one, as shell text.
    pub fn program(&self, usual: &str) -> String {
        self.stated.map_or_else(|| usual.to_owned(), ToString::to_string)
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
}

pub type HasMoved = Box<dyn Fn(&TestId) -> bool>;

pub trait TestRunner {
    fn name(&self) -> String;

    fn role(&self, path: &Path) -> Role;

    fn command(&self, run: &TestRun) -> Result<Invocation>;

    /// An error means that the run did not load, or ended early.
    fn read(&self, run: &TestRun, printed: &str) -> Result<TestResults>;

    /// Whether it heeds `TestRun::only`.
    fn can_narrow(&self) -> bool {
        true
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
