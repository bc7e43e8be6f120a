//! Runs the tests: on the user's tree, and on other versions of it in a scratch copy.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};

use super::config::TestConfig;
use super::copy::ScratchCopy;
use super::new_ignored::new_ignored_files;
use super::result_cache;
use super::results::{TestId, TestOutcome, TestResults};
use super::runners::{Invocation, Script, TestRun};
use super::variants::Versions;
use super::version::{Version, without};
use crate::check::{CheckContext, CommandResult, CommandSpec};
use crate::platform::{Stream, relative, top_of};
use crate::record::Millis;

/// Of one run's standard output.
const MAX_PRINTED: usize = 256 << 20;
/// More tests than this are asked for by their suites, and more suites by a whole run.
const MAX_NAMED: usize = 100;
const MAX_NAME: usize = 500;
/// Old code may hang where the new does not. It gets this long, and ten times what the new code took.
const LEAST_PATIENCE: Duration = Duration::from_secs(120);

pub struct SuiteRuns<'a> {
    pub(super) context: &'a CheckContext<'a>,
    pub(super) suite: &'a TestConfig<'a>,
    pub(super) versions: Versions,
    /// The new ignored files, which no version has.
    pub(super) unshipped: Vec<PathBuf>,
    copy: RefCell<Option<ScratchCopy>>,
    took: Cell<Duration>,
    /// When the project's test script began in the user's tree.
    script_began: Option<Millis>,
}

impl<'a> SuiteRuns<'a> {
    pub fn new(context: &'a CheckContext<'a>, suite: &'a TestConfig<'a>) -> Self {
        let (versions, unshipped, copy, took, script_began) = Default::default();
        Self { context, suite, versions, unshipped, copy, took, script_began }
    }

    /// For after the run in the user's tree, since what that has written is no part of the work.
    pub(super) fn prepare_versions(&mut self, run_began: Millis) -> Result<()> {
        self.versions = Versions::of(self.context, self.suite)?;
        self.script_began = self.script_in(top_of(self.context.root())).map(|_| run_began);
        self.unshipped = new_ignored_files(self.context, self.suite.generated, run_began)?;
        Ok(())
    }

    /// All the tests in the user's tree, and how the project's test script failed, if it did.
    pub fn run_with_script(&self) -> Result<(TestResults, Option<(String, String)>)> {
        // It comes first, since it may build what the tests need.
        let script = self.script_failure(None)?;
        Ok((self.run_in_tree(&[])?, script))
    }

    /// In the user's tree. With no test named, all run.
    pub(super) fn run_in_tree(&self, only: &[TestId]) -> Result<TestResults> {
        let began = Instant::now();
        let results = self.narrowed(top_of(self.context.root()), only, None)?;
        self.took.set(self.took.get().max(began.elapsed()));
        Ok(results)
    }

    pub(super) fn run_start(&self, files: &result_cache::Files) -> Result<TestResults> {
        let key = files.key(self.suite, &self.versions.start);
        if let Some(results) = result_cache::read(self.context, &key) {
            return Ok(results);
        }
        let results = self.run_version(&self.versions.start, &[]).context("on the files of the start")?;
        // It may not have loaded for want of a dependency, which the user can still install.
        if !results.failed().iter().any(TestId::is_a_suite) {
            result_cache::write(self.context, &key, &results)?;
        }
        Ok(results)
    }

    pub(super) fn run_version(&self, version: &Version, only: &[TestId]) -> Result<TestResults> {
        self.narrowed(&self.copy_with(&self.shippable(version))?, only, None)
    }

    pub(super) fn run_on_old_code(&self, only: &[TestId]) -> Result<TestResults> {
        let patience = self.suite.limit.min(LEAST_PATIENCE + self.took.get() * 10);
        self.narrowed(&self.copy_with(&self.shippable(&self.versions.old_code))?, only, Some(patience))
    }

    /// The very files of the user's tree. What fails here and passes there cannot be judged in a copy.
    pub(super) fn control(&self, only: &[TestId]) -> Result<TestResults> {
        self.narrowed(&self.copy_with(&Version::new())?, only, None)
    }

    /// The end of what the project's own test script printed, if it does more than run the tests, and fails.
    pub(super) fn script_failure(&self, version: Option<&Version>) -> Result<Option<(String, String)>> {
        let copy = version.map(|version| self.copy_with(&self.shippable(version))).transpose()?;
        let top = copy.as_deref().unwrap_or(top_of(self.context.root()));
        let Some(Script { line, .. }) = self.script_in(top) else { return Ok(None) };
        let invocation = Invocation { line, env: vec![("CI".into(), "true".into())] };
        let (ran, _) = self.launch(top, &invocation, self.suite.limit)?;
        let code = ran.exit.map_err(|cause| anyhow!("`{}` {cause}", invocation.line))?;
        Ok((code != 0).then(|| (invocation.line.to_string(), ran.tail)))
    }

    /// The suites on which a change of these test files can tell. None for all, as where one of them is a helper.
    pub(super) fn affected(&self, files: &[PathBuf], runs: [&TestResults; 2]) -> Option<Vec<TestId>> {
        let known: indexmap::IndexSet<_> = runs.iter().flat_map(|run| run.tests.keys()).map(|id| &id.suite).collect();
        let root = self.context.root();
        let suite_of =
            |file: &PathBuf| Some(self.suite.runner.suite_of(&relative(root, file))).filter(|it| known.contains(it));
        let changed = files.iter().map(suite_of).collect::<Option<Vec<_>>>()?;
        // One test file may import another.
        let stems: Vec<_> = files.iter().filter_map(|file| file.file_stem()?.to_str()).collect();
        let mentions_one = |suite: &str| {
            !stems.is_empty()
                && std::fs::read_to_string(root.join(suite)).is_ok_and(|it| stems.iter().any(|stem| it.contains(stem)))
        };
        Some(
            known
                .into_iter()
                .filter(|it| changed.contains(it) || mentions_one(it))
                .map(|it| TestId::new(it, ""))
                .collect(),
        )
    }

    /// Whether the version's test script has a step that the user's tree has lost.
    pub(super) fn has_a_lost_step(&self, version: &Version) -> Result<bool> {
        let steps = |top: &Path| self.script_in(top).map(|it| it.other_steps).unwrap_or_default();
        let (then, now) = (steps(&self.copy_with(&self.shippable(version))?), steps(top_of(self.context.root())));
        Ok(then.iter().any(|step| !now.contains(step)))
    }

    fn script_in(&self, top: &Path) -> Option<Script> {
        self.suite.runner.script(&self.root_in(top)).filter(|_| self.suite.run.is_none())
    }

    fn root_in(&self, top: &Path) -> PathBuf {
        top.iter().chain(&relative(top_of(self.context.root()), self.context.root())).collect()
    }

    fn shippable(&self, version: &Version) -> Version {
        without(self.unshipped.clone()).into_iter().chain(version.clone()).collect()
    }

    fn copy_with(&self, version: &Version) -> Result<PathBuf> {
        let mut slot = self.copy.borrow_mut();
        let copy = match &mut *slot {
            Some(copy) => copy,
            none => none.insert(
                ScratchCopy::make(self.context, self.script_began).context("cannot make a scratch copy of the tree")?,
            ),
        };
        copy.switch_to(version, &self.context.place.kept())?;
        Ok(copy.top.clone())
    }

    /// A runner may not find a test by its name, and then all run.
    fn narrowed(&self, top: &Path, only: &[TestId], patience: Option<Duration>) -> Result<TestResults> {
        let suites: indexmap::IndexSet<_> = only.iter().map(|id| TestId::new(&id.suite, "")).collect();
        let fits_an_argument = |id: &TestId| id.name.len() <= MAX_NAME && !id.name.contains(char::is_control);
        let by_name = only.len() <= MAX_NAMED && only.iter().all(|id| !id.is_a_suite() && fits_an_argument(id));
        let asked = if by_name { only.to_vec() } else { Vec::from_iter(suites) };
        if !asked.is_empty() && asked.len() <= MAX_NAMED && asked.iter().all(|id| !id.suite.is_empty()) {
            let results = self.run(top, &asked, patience)?;
            let has_answer = |id: &TestId| match results.of(id) {
                _ if results.fails(&TestId::default()) => patience.is_some() && results.tests.len() == 1,
                None => id.is_a_suite() && results.tests.keys().any(|it| it.suite == id.suite),
                Some(outcome) => *outcome != TestOutcome::Skipped || !by_name,
            };
            if !self.suite.runner.can_narrow() || asked.iter().all(has_answer) {
                return Ok(results);
            }
        }
        self.run(top, &[], patience)
    }

    /// Past its `patience`, the run fails. Past the limit it is an error.
    fn run(&self, top: &Path, only: &[TestId], patience: Option<Duration>) -> Result<TestResults> {
        let (root, out) = (self.context.root(), tempfile::tempdir_in(&self.context.place.scratch)?);
        let folder = self.root_in(top);
        let call = TestRun { folder: &folder, original: root, out: out.path(), only, stated: self.suite.run };
        let mut results = TestResults::default();
        if !folder.is_dir() {
            return Ok(results);
        }
        let (ran, printed) =
            self.launch(top, &self.suite.runner.command(&call)?, patience.unwrap_or(self.suite.limit))?;
        let code = match ran.exit {
            Err(cause) if patience.is_some() && cause.starts_with("timed out") => {
                results.add("", "", TestOutcome::Failed(cause));
                return Ok(results);
            }
            exit => exit.map_err(|cause| anyhow!("the test run {cause}"))?,
        };
        // Names and messages are the same wherever the files are.
        let local = |text: &str| text.replace(&format!("{}/", folder.display()), "");
        match self.suite.runner.read(&call, &printed) {
            Ok(read) => read.tests.into_iter().for_each(|(id, outcome)| {
                let outcome =
                    if let TestOutcome::Failed(text) = outcome { TestOutcome::Failed(local(&text)) } else { outcome };
                results.add(&local(&id.suite), &local(&id.name), outcome);
            }),
            Err(error) => {
                results.add("", "", TestOutcome::failed_with_end_of(&format!("{error:#}\n{}", local(&ran.tail))))
            }
        }
        let is_unexplained = code != 0 && results.failed().is_empty() && !results.tests.is_empty();
        results.complaint = is_unexplained.then(|| local(&ran.tail));
        Ok(results)
    }

    fn launch(&self, top: &Path, invocation: &Invocation, limit: Duration) -> Result<(CommandResult, String)> {
        let env = invocation.env.iter().map(|(name, value)| (name, value)).collect();
        let launch = CommandSpec { env, sources: Some(top), ..CommandSpec::new(&invocation.line, limit) };
        let mut printed = Vec::new();
        let ran = self.context.runner.run(launch, &mut |stream, chunk| {
            if stream == Stream::Out && printed.len() <= MAX_PRINTED {
                printed.extend_from_slice(chunk);
            }
        })?;
        ensure!(printed.len() <= MAX_PRINTED, "the tests printed over 256 MiB: make them quieter");
        Ok((ran, String::from_utf8_lossy(&printed).into_owned()))
    }
}
