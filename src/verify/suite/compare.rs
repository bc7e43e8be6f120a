//! Compares each test's current result with its result at the start of the task.

use std::slice;

use anyhow::{Result, bail, ensure};

use super::findings::{Compared, Demands, Findings, ProofStrength};
use super::proof::Proof;
use super::results::{TestId, TestOutcome, TestResults, end_alike};
use super::rules::{Evidence, FAILURE_OF_UNKNOWN_AGE, OLD_FAILURE, OPEN_QUESTION, Rule, TEST_FAILED};
use super::runs::{ScriptFailure, SuiteRuns};
use super::untouched::touched_tests;
use super::variants::Versions;
use super::{
    clean_runs, coverage, each_function, likeliest, old_tests, own_breakage, proof, refused, result_cache, review,
    rules, shipped, start, uncollected,
};
use crate::core::words::{counted, listed};
use crate::platform::{Refusal, file_clock, now};
use crate::storage::config::TimeSpan;
use crate::verify::check::{Printed, Severity};
use crate::verify::versions::Version;

const COMMAND_FAILED: Rule = Rule::new("command_failed", Severity::Failure, "`{}` failed: {}");
const NO_TEST_RAN: Rule = Rule::new("no_test_ran", Severity::Failure, "no test ran. Before the work: {}");
const NO_PROOF: Rule = Rule::new(
    "no_proof",
    Severity::Failure,
    "no test proves the fix. Add a test that fails without the fix and passes with it",
);
const NEW_TEST_NEVER_RAN: Rule = Rule::excusable("new_test_never_ran", "<this new test|these new tests> never ran");
const FEWER_TESTS: Rule = Rule::new(
    "fewer_tests",
    Severity::Review,
    "fewer tests pass than before ({}, down from {}), and <this one is|these are> gone",
);
const LEFT_OUT_BY_SETTINGS: Rule = Rule::new(
    "left_out_by_settings",
    Severity::Review,
    "the test settings were changed, so <this test no longer runs|these tests no longer run>",
);
const FAILS_WITH_OLD_SETTINGS: Rule = Rule::new(
    "fails_with_old_settings",
    Severity::Review,
    "the work changed the test script or settings, and the run fails with the old ones",
);
const WEAK_PROOF: Rule = Rule::new(
    "weak_proof",
    Severity::Review,
    "<this test does|these tests do> not prove the fix. Without the fix, <it fails|they fail> only because a name that <it uses|they use> does not exist yet",
);
const KNOWN_FAILURE: Rule =
    Rule::new("known_failure", Severity::Note, "<this test fails|these tests fail>, as `known_failures` allows");

/// The name used for a failure of the runner that belongs to no test, such as too little coverage.
const EXIT_STATUS: &str = "the runner's exit status";

struct Comparison<'a> {
    runs: &'a SuiteRuns<'a>,
    demands: &'a Demands<'a>,
    start: TestResults,
    now: TestResults,
    findings: Findings,
}

#[derive(Debug, thiserror::Error)]
#[error("no test ran: make sure that {0} finds the project's tests")]
pub struct NoTests(String);

/// Runs all the tests once, and remembers what later verdicts can use.
pub fn try_out(runs: &SuiteRuns) -> Result<(TestResults, Option<ScriptFailure>)> {
    let (files, (now, script)) = (result_cache::files_now(runs.context)?, runs.run_with_script()?);
    clean_runs::note(runs, &files, &now)?;
    Ok((now, script))
}

pub fn compare(mut runs: SuiteRuns, demands: &Demands) -> Result<Compared> {
    runs.versions = Versions::of(runs.context, runs.suite)?;
    let (files, began) = (result_cache::files_now(runs.context)?, now().wall);
    runs.first_run_began = file_clock();
    if let Some((broken, now)) = likeliest::broken(&runs, &files)? {
        let mut findings = Findings::default();
        findings.add(TEST_FAILED, &broken, &now);
        likeliest::note_failures(&runs, &broken)?;
        return findings.conclude(&runs, &now, &now).map(Compared::of);
    }
    let (now, script) = runs.run_with_script()?;
    runs.note_what_was_generated(began, &files)?;
    let start = if runs.versions.start.is_empty() && runs.unshipped.is_empty() {
        now.clone()
    } else {
        start::results(&runs, &files, &now, demands.prove)?
    };
    if start.has_timed_out && now.has_timed_out {
        let (cause, output) = (
            format!("the test run timed out after {}, as it did before the work began", TimeSpan(runs.suite.limit)),
            now.message(&TestId::default()).into(),
        );
        bail!(Printed { cause, output, is_of_the_set_up: false });
    }
    likeliest::note_failures(&runs, &now.all(|id| now.fails(id) && !start.fails(id)))?;
    let mut comparison = Comparison { runs: &runs, demands, start, now, findings: Findings::default() };
    comparison.apply_the_table()?;
    if !comparison.findings.has(Severity::Failure) {
        comparison.require_a_whole_run()?;
        if result_cache::files_now(runs.context)? == files {
            result_cache::write(
                runs.context,
                &result_cache::key(&files, &Version::new(), runs.suite),
                &comparison.now,
            )?;
            clean_runs::note(&runs, &files, &comparison.now)?;
        }
        comparison.judge_exit_status(script)?;
        shipped::check(&runs, &comparison.now, &mut comparison.findings)?;
    }
    if !comparison.findings.has(Severity::Failure) {
        let excused = old_tests::check(&runs, demands, &comparison.start, &comparison.now, &mut comparison.findings)?;
        comparison.find_tests_that_stopped_running(excused)?;
        comparison.findings.add_remarks(review::remarks(&runs, &comparison.now)?);
        return comparison.weigh_the_proof();
    }
    comparison.findings.conclude(&runs, &comparison.start, &comparison.now).map(Compared::of)
}

impl Comparison<'_> {
    fn apply_the_table(&mut self) -> Result<()> {
        let mut new_failures = self.now.all(|id| self.now.fails(id) && !self.start.lists_as_failed(id));
        let flaky = self.runs.confirm(None, &self.now, &mut new_failures)?;
        self.now.tests.extend(flaky.into_iter().map(|id| (id, TestOutcome::Flaky)));
        self.excuse_failures_of_unknown_age(&mut new_failures)?;
        let (start, now, has_changed_tests) = (&self.start, &self.now, !self.runs.versions.old_tests.is_empty());
        for (rule, tests) in rules::apply(&Evidence { start, now, new_failures: &new_failures, has_changed_tests }) {
            self.findings.add(rule, &tests, if tests.iter().any(|id| now.of(id).is_none()) { start } else { now });
        }
        let old = now.all(|id| now.fails(id) && start.lists_as_failed(id) && !self.demands.is_known(id));
        own_breakage::check(self.runs, start, now, &old, &mut self.findings)?;
        if self.runs.context.has_neighbours() {
            // The other session's edits are in the start version too, so they may be what broke these tests.
            self.findings.add(TEST_FAILED, &old, now);
        }
        if now.tests.is_empty() && !start.tests.is_empty() && !start.is_untried(&TestId::default()) {
            self.findings.add_for_the_run(NO_TEST_RAN.with(start.totals()));
        }
        Ok(())
    }

    /// Sorts the failures that could not be tried at the start. One that `known_failures` lists becomes a note, and one
    /// that fails the same way in the copy needs a review. The rest, such as those that need a server, stay failures.
    fn excuse_failures_of_unknown_age(&mut self, failures: &mut Vec<TestId>) -> Result<()> {
        let known: Vec<_> =
            failures.extract_if(.., |id| self.start.is_untried(id) && self.demands.is_known(id)).collect();
        self.findings.add(KNOWN_FAILURE, &known, &self.now);
        let untried: Vec<_> = failures.iter().filter(|id| self.start.is_untried(id)).cloned().collect();
        if untried.is_empty() {
            return Ok(());
        }
        let control = self.runs.control(&untried)?;
        if refused::a_server_of_its_own(self.runs, &control, &self.start)? {
            return Ok(());
        }
        let unclear: Vec<_> =
            failures.extract_if(.., |id| untried.contains(id) && control.fails_like(&self.now, id)).collect();
        self.findings.add(FAILURE_OF_UNKNOWN_AGE, &unclear, &self.now);
        Ok(())
    }

    fn require_a_whole_run(&self) -> Result<()> {
        let (start, now) = (&self.start, &self.now);
        if let Some(id) = now.failed().iter().find(|id| id.is_a_suite() && !self.demands.is_known(id)) {
            let cause = format!("{id} does not load or ends early, as before the work began");
            bail!(Printed { cause, output: now.message(id).into(), is_of_the_set_up: true });
        }
        ensure!(now.has_any_test() || start.has_any_test(), NoTests(self.runs.suite.runner.name()));
        Ok(())
    }

    /// Judges the exit status of the runner and of the project's script. Neither counts when a test has failed.
    fn judge_exit_status(&mut self, script: Option<ScriptFailure>) -> Result<()> {
        let (runs, start) = (self.runs, &self.start);
        let (name, output, at_start, is_of_the_script) = match (self.now.complaint.clone(), script) {
            (Some(output), _) => {
                let at_start = start.complaint.clone().map(|output| (output, start.refusals.clone()));
                (EXIT_STATUS.to_owned(), output, at_start, false)
            }
            (None, Some(ScriptFailure { line, output, .. })) if self.now.failed().is_empty() => {
                let can_tell = start.all(|id| start.fails(id) || start.is_untried(id)).is_empty();
                let failure = can_tell.then(|| runs.script_failure(Some(&runs.versions.start))).transpose()?.flatten();
                (line, output, failure.map(|failure| (failure.output, failure.refusals)), true)
            }
            _ => return Ok(()),
        };
        // The work changes the output, so it is enough that the current files fail in the copy with the same output.
        let is_shown_by_the_copy = || {
            let in_the_copy = match is_of_the_script {
                true => runs.script_failure(Some(&Version::new()))?.map(|failure| failure.output),
                false => runs.control(&[])?.complaint,
            };
            anyhow::Ok(in_the_copy.is_some_and(|in_the_copy| end_alike(&in_the_copy, &output)))
        };
        let id = TestId::new("", &name);
        match at_start {
            None => {
                let command = if is_of_the_script { name } else { runs.suite.runner.name().replace('`', "") };
                let cause = coverage::missed_limit(&output)
                    .unwrap_or("no single test failed, so the cause is in the command's output".into());
                self.findings.add_for_the_run(COMMAND_FAILED.with(command).with(cause))
            }
            Some((then, refusals)) if refusals.is_empty() && (end_alike(&then, &output) || is_shown_by_the_copy()?) => {
                self.findings.add(OLD_FAILURE, &[id], &self.now)
            }
            Some(_) if self.demands.is_known(&id) => self.findings.add(KNOWN_FAILURE, &[id], &self.now),
            Some((_, refusals)) => {
                let results = TestResults { refusals, ..TestResults::default() };
                self.findings.add(OPEN_QUESTION.with("whether this failure is new"), &[id], &results)
            }
        }
        self.findings.messages.push(output);
        Ok(())
    }

    /// Lists the tests that do not run now, and that may have been skipped at the start only because of the sandbox.
    fn skipped_only_in_the_copy(&self) -> Result<Vec<TestId>> {
        let (start, now, runs) = (&self.start, &self.now, self.runs);
        if start.refusals.is_empty() {
            return Ok(Vec::new());
        }
        let (mut suspects, mut skipped): (Vec<_>, Vec<_>) = start
            .all(|id| start.is_skipped(id) && !now.has_run(id) && !now.works(id))
            .into_iter()
            .partition(|id| now.of(id).is_none());
        let touched = touched_tests(runs, &skipped, [start, now])?;
        suspects.extend(skipped.extract_if(.., |id| touched.contains(id)));
        // An unchanged test should ask for the same server as before. If not, the work may have broken its connection.
        if !skipped.is_empty() && start.was_refused_a_server() {
            let suites: Vec<_> = skipped.iter().map(TestId::of_its_suite).collect();
            let (then, today) = (runs.run_version(&runs.versions.start, &suites)?, runs.control(&suites)?);
            if then.refusals.difference(&today.refusals).any(Refusal::is_of_a_server) {
                suspects.extend(skipped);
            }
        }
        refused::skips(runs, &runs.versions.start, start, suspects)
    }

    fn find_tests_that_stopped_running(&mut self, excused: usize) -> Result<()> {
        let (start, now, runs) = (&self.start, &self.now, self.runs);
        let may_have_run = self.skipped_only_in_the_copy()?;
        self.findings.add(OPEN_QUESTION.with("whether this test ran before the work"), &may_have_run, start);
        self.findings.add(NEW_TEST_NEVER_RAN, &uncollected::new_files(runs, now), now);
        if runs.versions.old_tests.is_empty() {
            let untried = start.all(|id| start.is_untried(id) && !now.works(id) && now.of(id).is_none());
            self.findings.add(OPEN_QUESTION.with("why this test no longer runs"), &untried, start);
        }
        if !runs.versions.old_settings.is_empty() {
            let before = runs.run_version(&runs.versions.old_settings, &[])?;
            let unloaded = before.all(|id| id.is_a_suite() && !before.is_skipped(id) && !now.fails(id));
            let is_the_copys = |id: &TestId| {
                anyhow::Ok(
                    before.is_untried(id) || start.is_untried(id) || runs.control(slice::from_ref(id))?.fails(id),
                )
            };
            if unloaded.first().map(is_the_copys).transpose()? == Some(true) {
                self.findings.add(
                    OPEN_QUESTION.with("whether the changed settings leave tests out"),
                    &unloaded,
                    &before,
                );
            }
            let ran = |results: &TestResults| results.all(|id| results.has_run(id) && !id.is_a_suite());
            let mut left_out = ran(&before);
            let is_newly_skipped = |id: &TestId| start.has_run(id) && now.is_skipped(id);
            left_out.retain(|id| !now.has_run(id) && !is_newly_skipped(id));
            // Settings can also rename tests, so a missing name alone does not show that a test was left out.
            if ran(&before).len() > ran(now).len() || left_out.iter().any(|id| before.fails(id)) {
                self.findings.add(LEFT_OUT_BY_SETTINGS, &left_out, &before);
            }
            let mut dropped = before.complaint.clone().filter(|_| now.complaint.is_none());
            if before.failed().is_empty() && runs.has_a_lost_step(&runs.versions.old_settings)? {
                dropped = dropped.or(runs.script_failure(Some(&runs.versions.old_settings))?.map(|it| it.output));
            }
            if let Some(output) = dropped {
                self.findings.add_for_the_run(FAILS_WITH_OLD_SETTINGS);
                self.findings.messages.push(output);
            }
        }
        let then = start.all(|id| start.passes(id) || (start.is_untried(id) && now.passes(id))).len();
        let passed = now.passed().len();
        let mut gone = start.all(|id| start.passes(id) && !now.passes(id));
        let under_review = gone.extract_if(.., |id| self.findings.has_a_review_of(id)).count();
        if passed + excused + under_review < then {
            self.findings.add(FEWER_TESTS.with(passed).with(then), &gone, now);
        }
        Ok(())
    }

    fn weigh_the_proof(mut self) -> Result<Compared> {
        let (demands, findings) = (self.demands, &mut self.findings);
        let has_the_named_test =
            demands.named.is_some_and(|name| self.now.passed().iter().any(|id| id.to_string().contains(name)));
        let noticed = if demands.prove_each {
            each_function::check(self.runs, [&self.start, &self.now], findings)?
        } else {
            Vec::new()
        };
        findings.is_proved_elsewhere = !noticed.is_empty();
        let mut beside_a_proof = findings.clone();
        beside_a_proof.is_proved_elsewhere = true;
        beside_a_proof.excuse(|id| demands.is_known(id), &self.now);
        let is_needed = findings.excusable().any(|id| !demands.is_known(id)) && !findings.has(Severity::Review);
        let found = if demands.prove
            || (is_needed && noticed.is_empty())
            || (demands.seeks_a_proof && !self.runs.versions.own_tests.is_empty())
        {
            proof::find(self.runs, &self.start, &self.now)?
        } else {
            Proof::Missing
        };
        let proof = match found {
            Proof::Found(_) => ProofStrength::Strong,
            Proof::Weak(_) => ProofStrength::Weak,
            Proof::Untried(..) => ProofStrength::Untried,
            Proof::Missing => ProofStrength::None,
        };
        let (words, proofs) = match found {
            Proof::Found(proofs) => (Some(format!("proved by {}", listed(&proofs))), Some(proofs)),
            Proof::Weak(tests) if demands.prove => {
                findings.add(WEAK_PROOF, &tests, &self.now);
                (None, None)
            }
            // A new feature's tests cannot load on the old code, which is just as good a sign of real work.
            Proof::Weak(tests) => (Some(format!("these tests use the new code: {}", listed(&tests))), Some(tests)),
            Proof::Untried(tests, results) if demands.prove => {
                findings.add(OPEN_QUESTION.with("whether a test fails on the old code"), &tests, &results);
                (None, None)
            }
            Proof::Untried(..) | Proof::Missing => (None, None),
        };
        let mended = || {
            self.now.all(|id| {
                self.start.lists_as_failed(id) && !id.is_a_suite() && self.now.of(id) == Some(&TestOutcome::Passed)
            })
        };
        findings.proofs = proofs.unwrap_or_else(mended).iter().take(proof::MAX_PROOFS).map(TestId::to_string).collect();
        findings.proof = words;
        if !noticed.is_empty() {
            findings.proof = Some(format!("tests cover the change to {}", counted(noticed.len() as u64, "function")));
            findings.proofs = noticed;
        }
        if demands.prove && proof == ProofStrength::None {
            findings.add_for_the_run(NO_PROOF);
        }
        findings.excuse(|id| demands.is_known(id), &self.now);
        let conclude = |findings: Findings| findings.conclude(self.runs, &self.start, &self.now);
        Ok(Compared {
            alone: conclude(self.findings)?,
            beside_a_proof: conclude(beside_a_proof)?,
            proof,
            has_the_named_test,
        })
    }
}
