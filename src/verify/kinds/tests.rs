//! `tests`: compares each test's result before and after the work.

use std::path::Path;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Kind, Needs};
use crate::core::words::first_few;
use crate::platform::{Service, resolve};
use crate::storage::config::{CommandLine, Pattern, Patterns, Texts, TimeSpan, one_or_many};
use crate::verify::check::{CheckContext, FrozenScripts, Judgement, TestScope};
use crate::verify::contract::ReadFile;
use crate::verify::projects::{TestKeys, judge_projects};
use crate::verify::suite::{ChangedTests, Demands, RunnerName};
use crate::verify::versions::Confinement;

const DEFAULT_TIMEOUT: TimeSpan = TimeSpan::seconds(600);
/// The most runs of the whole suite that one verdict takes: on the current files, on the baseline, with the old tests,
/// with the old settings, and as shipped.
const WHOLE_RUNS: u32 = 5;

/// The check passes when the work has not broken, weakened or left out any test.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tests {
    /// The test runner, where donewatch finds none or the wrong one. Projects with another runner still run.
    runner: Option<RunnerName>,
    /// A folder. The check then runs only the projects in it, and `run` starts there.
    cwd: Option<String>,
    /// Globs of source files that need no test. Projects in them are not run.
    ignore: Option<Patterns>,
    /// The command that calls the runner, with your own arguments. With `report` it may be any command. The check then has this one project.
    run: Option<CommandLine>,
    /// The JUnit XML that `run` writes: a path or a glob.
    report: Option<String>,
    /// The tests, with their helpers and golden files. Default: by the usual names.
    test_paths: Option<Patterns>,
    /// With true, some test must fail on the old code and pass on the new. With "each", some test must notice each changed function. Default: false.
    #[serde(default)]
    prove: Prove,
    /// What happens when the old version of a test fails on the new code: "review" asks a person, "allow" gives a note, and
    /// "forbid" fails the check. Default: "review".
    #[serde(default)]
    changed_tests: ChangedTests,
    /// Tests or suites that may keep failing, or be skipped, with no review.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "Texts")]
    known_failures: Vec<String>,
    /// Globs of ignored or untracked files that the tests may use, such as `dist/**`.
    generated: Option<Patterns>,
    /// How long each run of the tests may take. Default: 10m.
    timeout: Option<TimeSpan>,
    /// Tests and commands with the same lock never run at once on this machine.
    lock: Option<String>,
    /// Servers that old tests and old code may use, such as "localhost:5432". Default: only those that they start.
    #[serde(default)]
    reach: Vec<Service>,
    /// With false, old tests and old code run with all your rights, and can change your files and servers. Default: true.
    confine: Option<bool>,
    #[serde(skip)]
    scripts: FrozenScripts,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "write true, false or \"each\"")]
enum Prove {
    Some(bool),
    Each(Each),
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Each {
    Each,
}

impl Default for Prove {
    fn default() -> Self {
        Self::Some(false)
    }
}

impl Kind for Tests {
    fn prepare(&mut self, read: &mut ReadFile) -> Result<()> {
        ensure!(self.report.is_none() || self.run.is_some(), "`report` needs `run`: the command that writes it");
        ensure!(self.report.is_none() || self.runner.is_none(), "a `runner` needs no `report`: leave one of them out");
        self.report.as_deref().map(Pattern::new).transpose().map_err(anyhow::Error::msg)?;
        self.scripts =
            self.run.as_ref().map(|run| FrozenScripts::of(run, self.cwd.as_deref(), read)).unwrap_or_default();
        Ok(())
    }

    fn expected(&self) -> String {
        let proof = match self.prove {
            Prove::Some(false) => "",
            Prove::Some(true) => ", and a test proves the fix",
            Prove::Each(_) => ", and each changed function has a test for its change",
        };
        format!("old and new tests pass{proof}")
    }

    fn judge(&self, context: &CheckContext) -> Result<Judgement> {
        self.scripts.require_intact(context.root())?;
        let (prove, changed_tests, known_failures) =
            (self.prove == Prove::Some(true), self.changed_tests, &self.known_failures[..]);
        let named = context.runner.argument("TEST").filter(|_| prove);
        let keys = self.keys(context.root(), context.is_of_a_package);
        judge_projects(
            context,
            &keys,
            &Demands {
                prove,
                prove_each: self.prove == Prove::Each(Each::Each),
                changed_tests,
                known_failures,
                named,
                seeks_a_proof: context.runner.options.seeks_proofs,
            },
        )
    }

    fn test_scope(&self, root: &Path, is_of_a_package: bool) -> Option<TestScope> {
        Some(self.keys(root, is_of_a_package).scope)
    }

    fn ask_only_if_it_works(&mut self) -> bool {
        (self.prove, self.changed_tests) = (Prove::default(), ChangedTests::Allow);
        true
    }

    fn needs(&self) -> Needs<'_> {
        let usual = || {
            format!("this repository's tests{}", self.runner.map(|name| format!(", with {name}")).unwrap_or_default())
        };
        let others = match self.confinement() {
            Confinement::Off => " (old tests and old code run too, with no sandbox)".into(),
            Confinement::On { reach: [] } => String::new(),
            Confinement::On { reach } => {
                format!(" (old tests and old code run too, and may connect to {})", first_few(reach, reach.len()))
            }
        };
        let program = self.runner.map(|runner| runner.0.program.to_owned());
        Needs {
            old_files: true,
            all_files: true,
            is_slow: true,
            confinement: self.confine != Some(false),
            command: Some(self.run.as_ref().map_or_else(usual, ToString::to_string) + &others),
            programs: self.run.as_ref().map_or_else(|| Vec::from_iter(program), CommandLine::programs),
            time_limit: self.timeout.unwrap_or(DEFAULT_TIMEOUT).0.saturating_mul(WHOLE_RUNS),
            ..Needs::default()
        }
    }
}

impl Tests {
    fn confinement(&self) -> Confinement<'_> {
        if self.confine == Some(false) { Confinement::Off } else { Confinement::On { reach: &self.reach } }
    }

    pub fn keys(&self, root: &Path, is_of_a_package: bool) -> TestKeys<'_> {
        let scope = TestScope {
            folder: resolve(root, Path::new(self.cwd.as_deref().unwrap_or_default())).components().collect(),
            keeps_to_its_folder: is_of_a_package || self.cwd.is_some(),
            runner: self.runner.map(|runner| runner.0.name),
            run: self.run.clone(),
            has_report: self.report.is_some(),
            ignore: self.ignore.iter().flat_map(|ignored| &ignored.included).map(|glob| glob.text.clone()).collect(),
        };
        TestKeys {
            scope,
            report: self.report.as_deref(),
            test_paths: self.test_paths.as_ref(),
            generated: self.generated.as_ref(),
            lock: self.lock.as_deref(),
            confinement: self.confinement(),
            limit: self.timeout.unwrap_or(DEFAULT_TIMEOUT).0,
        }
    }
}
