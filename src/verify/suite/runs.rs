//! Runs the tests: in the user's tree, and on other versions of it through the executor.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::config::TestConfig;
use super::new_ignored::{made_since, new_ignored_files};
use super::results::{TestId, TestOutcome, TestResults};
use super::runners::{Invocation, Script, TestRun, with_npx};
use super::variants::Versions;
use crate::core::record::Millis;
use crate::platform::{
    REPORTS_REFUSALS, Refusal, Refusals, SparedDaemons, Stream, Unconfinable, git_folder, relative, top_of,
};
use crate::storage::config::{CommandLine, StoredPath};
use crate::verify::check::{CheckContext, CommandResult, CommandSpec, Leftovers, Printed};
use crate::verify::source::scripts::recipe_with;
use crate::verify::versions::{Checkout, Executor, FileContent, Version, without};
use crate::work::tree::{Content, Manifest, StoredFile, is_lock_file, last_change};

/// The most standard output kept from a runner that prints its report. For other runners, only the end is kept.
const MAX_PRINTED: usize = 256 << 20;
const KEPT_END: usize = 4 << 20;
/// The most names passed to a runner. More tests than this are run by suite, and more suites as a whole run.
const MAX_NAMED: usize = 100;
const MAX_NAME: usize = 500;
/// The number of whole runs in which a test that passes alone but fails among the others can show that it is flaky.
const WHOLE_RETRIES: usize = 2;
/// How long a run in a copy may be silent, on top of ten times the new code's run time.
/// The limit exists because old code may hang where the new code does not.
const LEAST_PATIENCE: Duration = Duration::from_secs(60);

/// The error text for a refusal by the macOS sandbox, which reports refusals in no other way.
const NOT_PERMITTED: &str = "peration not permitted";

pub struct SuiteRuns<'a> {
    pub(super) context: &'a CheckContext<'a>,
    pub(super) suite: &'a TestConfig<'a>,
    pub(super) versions: Versions,
    /// The new ignored files, which are left out of every version.
    pub(super) unshipped: Vec<PathBuf>,
    /// The earlier content of the files that the run in the user's tree rewrote.
    rewritten: Version,
    /// Set once it is known that other versions cannot run here.
    pub(super) unconfinable: OnceCell<Unconfinable>,
    /// When the first run began, by the clock that timestamps files.
    pub(super) first_run_began: Millis,
    executor: Executor<'a>,
    /// The processes that runs in the work tree left behind.
    /// They are ended before another version runs, so that it cannot use them.
    leftovers: Leftovers,
    last_control: RefCell<TestResults>,
    pub(super) took: Cell<Duration>,
}

/// A failure of the project's own test script.
pub struct ScriptFailure {
    pub line: String,
    /// The end of what it printed.
    pub output: String,
    pub refusals: Refusals,
}

struct Launched {
    ran: CommandResult,
    printed: String,
    refusals: Refusals,
}

impl<'a> SuiteRuns<'a> {
    pub fn new(context: &'a CheckContext<'a>, suite: &'a TestConfig<'a>) -> Self {
        let (versions, rewritten, unshipped, unconfinable, first_run_began, last_control, took) = Default::default();
        let executor = Executor::new(context, suite.confinement);
        let leftovers =
            Leftovers::new(SparedDaemons { outside: Some(top_of(context.root()).into()), ends_project_code: true });
        Self {
            context,
            suite,
            versions,
            rewritten,
            unshipped,
            unconfinable,
            first_run_began,
            executor,
            leftovers,
            last_control,
            took,
        }
    }

    /// Records what the run in the user's tree wrote, since that is not part of the work. Call it after that run.
    pub(super) fn note_what_was_generated(&mut self, run_began: Millis, before: &Manifest) -> Result<()> {
        let (git, kept) = (self.context.place.git()?, self.context.place.kept());
        let is_touched = |file: &Path| last_change(file) >= self.first_run_began;
        let stored = |(file, content): (&StoredPath, &Content)| {
            let old = FileContent::Stored(StoredFile {
                git: git.clone(),
                path: StoredPath(relative(&git.root, file)),
                blob: content.clone()?,
            });
            (old.bytes(&kept).ok()? != std::fs::read(file).ok() && !is_lock_file(file))
                .then(|| (file.to_path_buf(), old))
        };
        self.rewritten = before
            .iter()
            .filter(|(file, _)| file.starts_with(&self.suite.root) && is_touched(file))
            .filter_map(stored)
            .collect();
        self.executor = Executor::new(self.context, self.suite.confinement);
        self.executor.generated_since = self.script_in(None).filter(|script| script.does_more).map(|_| run_began);
        self.unshipped = new_ignored_files(self.context, self.suite.generated, run_began)?;
        Ok(())
    }

    /// Runs all the tests in the user's tree. Also returns the failure of the project's test script, if it failed.
    pub fn run_with_script(&self) -> Result<(TestResults, Option<ScriptFailure>)> {
        // The script runs first, since it may build what the tests need.
        let script = self.script_failure(None)?;
        Ok((self.run_in_tree(&[])?, script))
    }

    /// Runs the given tests in the user's tree, or all of them if `only` is empty.
    pub(super) fn run_in_tree(&self, only: &[TestId]) -> Result<TestResults> {
        let began = Instant::now();
        let results = self.narrowed(None, only)?;
        self.took.set(self.took.get().max(began.elapsed()));
        Ok(results)
    }

    pub(super) fn run_version(&self, version: &Version, only: &[TestId]) -> Result<TestResults> {
        self.narrowed(Some(&self.shippable(version)), only)
    }

    pub(super) fn run_on_old_code(&self, only: &[TestId]) -> Result<TestResults> {
        self.run_version(&self.versions.old_code, only)
    }

    /// Removes the flaky tests from `failing`, and returns them. Passing alone is not enough, since another test may be
    /// what breaks it, so a test must also pass in a whole run. If `version` is None, the runs are in the user's tree.
    pub(super) fn confirm(
        &self,
        version: Option<&Version>,
        first: &TestResults,
        failing: &mut Vec<TestId>,
    ) -> Result<Vec<TestId>> {
        let run =
            |only: &[TestId]| version.map_or_else(|| self.run_in_tree(only), |version| self.run_version(version, only));
        let (mut suspects, mut flaky) =
            (Vec::from_iter(failing.iter().filter(|id| !id.is_a_suite()).cloned()), Vec::new());
        if first.has_timed_out {
            return Ok(flaky);
        }
        if !suspects.is_empty() {
            let alone = run(&suspects)?;
            suspects.retain(|id| alone.passes(id));
        }
        for _ in 0..WHOLE_RETRIES {
            if !suspects.is_empty() {
                let whole = if version.is_some() { run(&[])? } else { self.run_as_at_first(&suspects)? };
                let is_clean = whole.failed().iter().all(|id| first.fails(id));
                flaky.extend(suspects.extract_if(.., |id| is_clean && whole.passes(id)));
            }
        }
        failing.retain(|id| !flaky.contains(id));
        Ok(flaky)
    }

    /// Runs all the tests without the files that earlier runs created in the user's tree.
    /// If the suspects cannot pass in a copy, it runs in the user's tree as it is.
    fn run_as_at_first(&self, suspects: &[TestId]) -> Result<TestResults> {
        let made = made_since(self.context, self.first_run_began)?;
        if made.is_empty() && self.rewritten.is_empty() {
            return self.run_in_tree(&[]);
        }
        let control = self.control(&[])?;
        if suspects.iter().all(|id| control.passes(id)) {
            self.narrowed(Some(&without(made).into_iter().chain(self.rewritten.clone()).collect()), &[])
        } else {
            self.run_in_tree(&[])
        }
    }

    /// Runs the tests on an unchanged copy of the user's tree.
    /// A test that fails here but passes in the tree cannot be judged in a copy.
    pub(super) fn control(&self, only: &[TestId]) -> Result<TestResults> {
        let last = self.last_control.borrow().clone();
        // The last results are reused only if they had no refusals, since a refusal cannot be traced to one test.
        if !only.is_empty() && last.refusals.is_empty() && only.iter().all(|id| last.passes(id) || last.fails(id)) {
            return Ok(last);
        }
        let control = self.narrowed(Some(&Version::new()), only)?;
        self.last_control.replace(control.clone());
        Ok(control)
    }

    /// Runs the project's own test script, if it does more than run the tests, and returns its failure.
    /// If `version` is None, it runs in the user's tree.
    pub(super) fn script_failure(&self, version: Option<&Version>) -> Result<Option<ScriptFailure>> {
        let checkout = version.map(|version| self.executor.check_out(&self.shippable(version))).transpose()?;
        let script = self.script_in(checkout.as_ref()).filter(|script| script.does_more || version.is_some());
        let Some(Script { line, .. }) = script else { return Ok(None) };
        let invocation = Invocation { line, env: vec![("CI".into(), "true".into())] };
        let line = invocation.line.to_string();
        let Some(Launched { ran, refusals, .. }) = self.launch(checkout.as_ref(), &invocation)? else {
            let refusals = [Refusal::Other("the whole run".into())].into();
            return Ok(Some(ScriptFailure { line, output: String::new(), refusals }));
        };
        match ran.exit {
            Ok(code) => Ok((code != 0).then_some(ScriptFailure { line, output: ran.tail, refusals })),
            Err(cause) => {
                bail!(Printed { cause: format!("`{line}` {cause}"), output: ran.tail, is_of_the_set_up: false })
            }
        }
    }

    /// Lists the suites that a change to these test files can affect. None means all, as when one file is a helper.
    pub(super) fn affected(&self, files: &[PathBuf], runs: [&TestResults; 2]) -> Option<Vec<TestId>> {
        let known: indexmap::IndexSet<_> = runs.iter().flat_map(|run| run.tests.keys()).map(|id| &id.suite).collect();
        let root = &self.suite.root;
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
        let steps = |checkout| self.script_in(checkout).map(|script| script.other_steps).unwrap_or_default();
        let checkout = self.executor.check_out(&self.shippable(version))?;
        let (then, now) = (steps(Some(&checkout)), steps(None));
        Ok(then.iter().any(|step| !now.contains(step)))
    }

    pub(super) fn script_in(&self, checkout: Option<&Checkout>) -> Option<Script> {
        let root = self.root_in(checkout);
        // If the recipe has several runner calls, the project of the first call checks the recipe's other steps.
        let of_a_recipe = || {
            let recipe = recipe_with(&root, &with_npx(self.suite.call)).filter(|recipe| {
                self.suite.nth_call == 0
                    && !self.suite.call.is_empty()
                    && !recipe.line.is_empty()
                    && recipe.line != "npm test"
            })?;
            let other_steps = Some(recipe.other_steps()).filter(|steps| !steps.is_empty())?;
            Some(Script { line: CommandLine::of_shell_text(recipe.line), other_steps, does_more: true })
        };
        self.suite.runner.script(&root).or_else(of_a_recipe).filter(|_| self.suite.run.is_none())
    }

    fn root_in(&self, checkout: Option<&Checkout>) -> PathBuf {
        let (root, top) = (&self.suite.root, top_of(self.context.root()));
        checkout.map_or(top, |checkout| &checkout.top).iter().chain(&relative(top, root)).collect()
    }

    fn shippable(&self, version: &Version) -> Version {
        without(self.unshipped.clone()).into_iter().chain(self.rewritten.clone()).chain(version.clone()).collect()
    }

    /// Runs only the given tests where it can. Falls back to a whole run if the runner does not find one by its name.
    fn narrowed(&self, version: Option<&Version>, only: &[TestId]) -> Result<TestResults> {
        let suites: indexmap::IndexSet<_> = only.iter().map(TestId::of_its_suite).collect();
        let fits_an_argument = |id: &TestId| id.name.len() <= MAX_NAME && !id.name.contains(char::is_control);
        let by_name = only.len() <= MAX_NAMED && only.iter().all(|id| !id.is_a_suite() && fits_an_argument(id));
        let asked = if by_name { only.to_vec() } else { Vec::from_iter(suites) };
        if !asked.is_empty() && asked.len() <= MAX_NAMED && asked.iter().all(|id| !id.suite.is_empty()) {
            let results = self.run_exactly(version, &asked)?;
            let has_answer = |id: &TestId| match results.of(id) {
                _ if results.fails(&TestId::default()) => results.has_timed_out,
                None => id.is_a_suite() && results.tests.keys().any(|it| it.suite == id.suite),
                Some(outcome) => *outcome != TestOutcome::Skipped || !by_name,
            };
            if !self.suite.runner.can_narrow() || asked.iter().all(has_answer) {
                return Ok(results);
            }
        }
        self.run_exactly(version, &[])
    }

    /// Runs the tests once, with no fallback. A run that times out fails, and so do the tests that hang in it.
    pub(super) fn run_exactly(&self, version: Option<&Version>, only: &[TestId]) -> Result<TestResults> {
        if version.is_some() && self.unconfinable.get().is_some() {
            return Ok(TestResults::of_the_run(TestOutcome::Untried));
        }
        let checkout = version.map(|version| self.executor.check_out(version)).transpose()?;
        let (folder, out_in_tree) =
            (self.root_in(checkout.as_ref()), tempfile::tempdir_in(&self.context.place.scratch)?);
        let out = checkout.as_ref().map_or(out_in_tree.path(), |checkout| &checkout.out);
        let TestConfig { root, run, members, nested, .. } = self.suite;
        let call = TestRun {
            folder: &folder,
            original: root,
            exit: None,
            out,
            only,
            stated: run.as_ref(),
            nth_call: self.suite.nth_call,
            members,
            nested,
        };
        if !folder.is_dir() {
            return Ok(TestResults::default());
        }
        let invocation = self.suite.runner.command(&call)?;
        let Some(Launched { ran, printed, refusals }) = self.launch(checkout.as_ref(), &invocation)? else {
            return Ok(TestResults::of_the_run(TestOutcome::Untried));
        };
        let read = match &ran.exit {
            Ok(code) => self.suite.runner.read(&TestRun { exit: Some(*code), ..call }, &printed),
            Err(cause) if cause.starts_with("timed out") => {
                let mut read = self.suite.runner.read_unfinished(&call, &printed);
                // If a copy fell silent before any test was reported, it may only have been slow to build.
                let is_unexplained = checkout.is_some()
                    && refusals.is_empty()
                    && read.failed().is_empty()
                    && read.tests.is_empty()
                    && cause.ends_with("silence");
                read.add(
                    "",
                    "",
                    if is_unexplained {
                        TestOutcome::Untried
                    } else {
                        TestOutcome::failed_with_end_of(&format!("{}\nthe run {cause}", ran.tail))
                    },
                );
                Ok(read)
            }
            Err(cause) => bail!(Printed {
                is_of_the_set_up: cause.starts_with("could not start"),
                cause: format!("the test run {cause}"),
                output: ran.tail
            }),
        };
        // The folder is stripped from names and messages, so that they are the same in the tree and in a copy.
        let local = |text: &str| text.replace(&format!("{}/", folder.display()), "");
        let mut results = TestResults { refusals, has_timed_out: ran.exit.is_err(), ..TestResults::default() };
        match read {
            Ok(read) => read.tests.into_iter().for_each(|(id, outcome)| {
                let outcome =
                    if let TestOutcome::Failed(text) = outcome { TestOutcome::Failed(local(&text)) } else { outcome };
                results.add(&local(&id.suite), &local(&id.name), outcome);
            }),
            Err(error) => {
                results.add("", "", TestOutcome::failed_with_end_of(&format!("{error:#}\n{}", local(&ran.tail))))
            }
        }
        let is_unexplained =
            ran.exit.is_ok_and(|code| code != 0) && results.failed().is_empty() && !results.tests.is_empty();
        results.complaint = is_unexplained.then(|| local(&ran.tail));
        let is_in_another_checkout = |suite: &str| {
            Path::new(suite)
                .ancestors()
                .any(|above| above.file_name().is_some() && is_a_linked_worktree(&root.join(above)))
        };
        results.tests.retain(|id, _| !is_in_another_checkout(&id.suite));
        let was_not_permitted = |id: &TestId| results.message(id).contains(NOT_PERMITTED);
        if !REPORTS_REFUSALS && checkout.is_some() && results.tests.keys().any(was_not_permitted) {
            results.refusals.insert(Refusal::Other("something that a test needs".into()));
        }
        Ok(results)
    }

    /// Runs the command in the checkout, or in the user's tree if there is none.
    /// Returns None if the command did not run because it cannot be confined.
    fn launch(&self, checkout: Option<&Checkout>, invocation: &Invocation) -> Result<Option<Launched>> {
        let env = invocation.env.iter().map(|(name, value)| (name, value)).collect();
        let (folder, keeps_all) =
            (relative(self.context.root(), &self.suite.root), self.suite.runner.prints_its_report());
        let (spec, mut printed) = (
            CommandSpec {
                env,
                cwd: Some(&folder),
                lock: self.suite.lock,
                ..CommandSpec::new(&invocation.line, self.suite.limit)
            },
            Vec::new(),
        );
        let collect = &mut |stream, chunk: &[u8]| {
            if stream == Stream::Out && printed.len() <= MAX_PRINTED {
                printed.extend_from_slice(chunk);
            }
            if !keeps_all && printed.len() > 2 * KEPT_END {
                printed.drain(..KEPT_END);
            }
        };
        let (ran, refusals) = match checkout {
            None => {
                let (sources, leftovers) = (Some(top_of(self.context.root())), Some(&self.leftovers));
                (self.context.runner.run(CommandSpec { sources, leftovers, ..spec }, collect)?, Refusals::new())
            }
            Some(checkout) => {
                self.leftovers.end();
                match checkout.run(CommandSpec { silence: LEAST_PATIENCE + self.took.get() * 10, ..spec }, collect) {
                    Ok(confined) => confined,
                    Err(error) => {
                        let _ = self.unconfinable.set(error.downcast()?);
                        return Ok(None);
                    }
                }
            }
        };
        ensure!(printed.len() <= MAX_PRINTED, "the tests printed over 256 MiB: make them quieter");
        Ok(Some(Launched { ran, printed: String::from_utf8_lossy(&printed).into_owned(), refusals }))
    }
}

fn is_a_linked_worktree(folder: &Path) -> bool {
    folder.join(".git").is_file() && git_folder(folder).is_some_and(|git| git.join("commondir").exists())
}
