//! The test runners. A new one is a file here and a name in `RunnerName`.

mod cargo;
mod doc_examples;
mod go;
mod jest;
mod junit;
mod manifest;
mod mocha;
mod node;
mod package;
mod pytest;
mod rust_source;
mod vitest;

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use strum::{Display, VariantArray};

pub use junit::Junit;
pub use package::test_script;

use super::results::{Results, TestId};
use super::version::Version;
use crate::config::CommandLine;

/// In the order in which they are looked for.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema, Display, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunnerName {
    Cargo,
    Go,
    Vitest,
    Jest,
    Mocha,
    Node,
    Pytest,
}

impl RunnerName {
    pub fn all_in(root: &Path) -> Vec<Self> {
        let of_package = package::runner_in(root);
        let is_there = |name: &Self| match name {
            Self::Cargo => root.join("Cargo.toml").exists(),
            Self::Go => root.join("go.mod").exists() || root.join("go.work").exists(),
            Self::Pytest => pytest::is_in(root),
            _ => of_package == Some(*name),
        };
        Self::VARIANTS.iter().copied().filter(is_there).collect()
    }

    pub fn runner(self, root: &Path) -> Box<dyn TestRunner> {
        match self {
            Self::Cargo => Box::new(cargo::Cargo),
            Self::Go => Box::new(go::Go),
            Self::Vitest => Box::new(package::InPackage(vitest::VITEST)),
            Self::Jest => Box::new(package::InPackage(jest::JEST)),
            Self::Mocha => Box::new(package::InPackage(mocha::MOCHA)),
            Self::Node => Box::new(package::InPackage(node::NODE)),
            Self::Pytest => Box::new(pytest::Pytest::of(root)),
        }
    }
}

/// One run.
pub struct Call<'a> {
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

impl Call<'_> {
    fn is_in_a_copy(&self) -> bool {
        self.folder != self.original
    }

    fn report(&self) -> String {
        self.out.join("report").display().to_string()
    }

    fn suites(&self) -> Vec<String> {
        Vec::from_iter(indexmap::IndexSet::<_>::from_iter(self.only.iter().map(|id| id.suite.clone())))
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.only.iter().filter(|id| !id.is_a_suite()).map(|id| id.name.as_str())
    }

    /// The contract's command, else the usual one, as shell text.
    fn program(&self, usual: &str) -> String {
        self.stated.map_or_else(|| usual.to_owned(), ToString::to_string)
    }
}

pub struct Invocation {
    pub line: CommandLine,
    pub env: Vec<(String, String)>,
}

impl Invocation {
    /// The arguments take the place of `"$@"` in the script, so no shell reads them.
    fn of(script: String, arguments: Vec<String>) -> Self {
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

    fn command(&self, call: &Call) -> Result<Invocation>;

    /// An error means that the run did not load, or ended early.
    fn read(&self, call: &Call, printed: &str) -> Result<Results>;

    /// Whether it heeds `Call::only`.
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

pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// By the names that projects in all languages give to their tests and golden files.
fn usual_role(path: &Path) -> Role {
    static TESTS: LazyLock<Regex> = LazyLock::new(|| {
        let folders = r"(unit_?|integration_|e2e_)?tests?|__(tests?|mocks|snapshots|fixtures)__|test_?data|goldens?";
        let files = r"(^|/)(test[-_][^/]*|tests?\.\w+)$|[-_.](tests?|spec)\.\w+$|\.(snap|golden|ambr|expected)$";
        pattern(&format!("(^|/)({folders})/|{files}"))
    });
    // Deeper down, and in languages without the habit, such folders often hold the product.
    static AT_THE_TOP: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^((packages|apps)/[^/]+/)?(specs?|fixtures|snapshots|expected)/"));
    let text = path.to_string_lossy();
    let has_the_habit = ![".py", ".go", ".rs"].iter().any(|ending| text.ends_with(ending));
    if TESTS.is_match(&text) || (has_the_habit && AT_THE_TOP.is_match(&text)) { Role::Test } else { Role::Code }
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// A regular expression, for Go or JavaScript, that matches any of the texts.
fn any_of<'a>(texts: impl Iterator<Item = &'a str>) -> Option<String> {
    static SPECIAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\\^$.*+?()\[\]{}|]"));
    let escaped: Vec<_> = texts.map(|text| SPECIAL.replace_all(text, r"\$0")).collect();
    (!escaped.is_empty()).then(|| format!("({})", escaped.join("|")))
}
