//! Compares each test with how it stood at the start.

use std::slice;

use anyhow::{Result, bail, ensure};

use super::findings::{Demands, Findings};
use super::proof::Proof;
use super::results::{TestId, TestOutcome, TestResults, end_alike};
use super::rules::Rule;
use super::runs::{ScriptFailure, SuiteRuns};
use super::untouched::touched_tests;
use super::{old_tests, proof, refused, result_cache, shipped, start, uncollected};
use crate::platform::{Refusal, now};
use crate::verify::check::{Judgement, Printed, Severity};
use crate::verify::versions::Version;

/// Stands for a failure of the runner that is no test's, such as too little coverage.
const EXIT_STATUS: &str = "the runner's exit status";
/// A test that passes by itself and fails among the others gets so many whole runs to show that it is only flaky.
const WHOLE_RETRIES: usize = 2;

struct Comparison<'a> {
    runs: &'a SuiteRuns<'a>,
    demands: &'a Demands<'a>,
    start: TestResults,
    now: TestResults,
    findings: Findings,
    /// Failures and skips that only a proof or `known_failures` excuses.
    unexplained: Vec<(Rule, TestId)>,
}

pub fn compare(mut runs: SuiteRuns, demands: &Demands) -> Result<Judgement> {
    runs.context.changes(|_| false)?;
    let (files, began) = (result_cache::Files::now(runs.context)?, now().wall);
    let (now, script) = runs.run_with_script()?;
    runs.prepare_versions(began)?;
    let start = if runs.versions.start.is_empty() && runs.unshipped.is_empty() {
        now.clone()
    } else {
        start::results(&runs, &files, &now)?
    };

    let mut comparison =
        Comparison { runs: &runs, demands, start, now, findings: Findings::default(), unexplained: Vec::new() };
    comparison.find_new_failures()?;
    if !comparison.findings.has(Severity::Failure) {
        comparison.require_a_whole_run()?;
        if result_cache::Files::now(runs.context)? == files {
            result_cache::write(runs.context, &files.key(runs.suite, &Version::new()), &comparison.now)?;
        }
        comparison.judge_exit_status(script)?;
        shipped::check(&runs, &comparison.now, &mut comparison.findings)?;
    }
    if !comparison.findings.has(Severity::Failure) {
        let excused = old_tests::check(&runs, demands, &comparison.start, &comparison.now, &mut comparison.findings)?;
        comparison.find_tests_that_stopped_running(excused)?;
        comparison.weigh_the_proof()?;
    }
    comparison.findings.conclude(&runs, &comparison.start, &comparison.now)
}

impl Comparison<'_> {
    fn find_new_failures(&mut self) -> Result<()> {
        let (start, runs) = (&self.start, self.runs);
        let (old, mut new): (Vec<_>, Vec<_>) = self.now.failed().into_iter().partition(|id| start.lists_as_failed(id));
        let tests: Vec<_> = new.iter().filter(|id| !id.is_a_suite()).cloned().collect();
        let mut maybe_flaky = Vec::new();
        if !tests.is_empty() {
            let alone = runs.run_in_tree(&tests)?;
            maybe_flaky.extend(tests.into_iter().filter(|id| alone.passes(id)));
        }
        for _ in 0..WHOLE_RETRIES {
            if !maybe_flaky.is_empty() {
                let again = runs.run_in_tree(&[])?;
                self.now
                    .tests
                    .extend(maybe_flaky.extract_if(.., |id| again.passes(id)).map(|id| (id, TestOutcome::Flaky)));
            }
        }
        let flaky: Vec<_> = new.extract_if(.., |id| self.now.passes(id)).collect();
        self.findings.add(Rule::Flaky, &flaky, &self.now);
        self.excuse_failures_of_unknown_age(&mut new)?;
        let start = &self.start;
        let (suites, tests): (Vec<_>, Vec<_>) = new.into_iter().partition(TestId::is_a_suite);
        self.findings.add(Rule::SuiteFailed, &suites, &self.now);
        self.findings.add(Rule::TestFailed, &tests, &self.now);
        let old: Vec<_> = old.into_iter().filter(|id| !self.demands.is_known(id)).collect();
        if runs.context.has_neighbours() {
            // The other session's files are in the start's version too, so it may be that they broke these.
            self.findings.add(Rule::TestFailed, &old, &self.now);
        }
        let failing = self.now.all(|id| self.now.fails(id) && start.lists_as_failed(id));
        self.unexplained.extend(failing.into_iter().map(|id| (Rule::OldFailure, id)));
        if self.now.tests.is_empty() && !start.tests.is_empty() && !start.is_untried(&TestId::default()) {
            self.findings.add_for_the_run(Rule::NoTestRan { totals_at_start: start.totals() });
        }
        Ok(())
    }

    /// A test that needs the outside is judged by its run in the work tree, unless `known_failures` lists it.
    /// One that the copy can show failing, and that failed otherwise at the start, needs a review.
    fn excuse_failures_of_unknown_age(&mut self, failures: &mut Vec<TestId>) -> Result<()> {
        let known: Vec<_> =
            failures.extract_if(.., |id| self.start.is_untried(id) && self.demands.is_known(id)).collect();
        self.findings.add(Rule::KnownFailure, &known, &self.now);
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
        self.findings.add(Rule::FailureOfUnknownAge, &unclear, &self.now);
        Ok(())
    }

    fn require_a_whole_run(&self) -> Result<()> {
        let (start, now) = (&self.start, &self.now);
        if let Some(id) = now.failed().iter().find(|id| id.is_a_suite() && !self.demands.is_known(id)) {
            let cause = format!("{id} does not load or ends early, as it did at the start");
            bail!(Printed { cause, output: now.message(id).into() });
        }
        let runner = self.runs.suite.runner.name();
        ensure!(now.has_any_test() || start.has_any_test(), "no test ran: see that {runner} finds some");
        Ok(())
    }

    /// Of the runner and of the project's script. Beside a failed test neither says anything.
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
        // The output changes with the work, so it is enough that the copy can show today's failure in today's words.
        let is_shown_by_the_copy = || {
            let in_the_copy = match is_of_the_script {
                true => runs.script_failure(Some(&Version::new()))?.map(|failure| failure.output),
                false => runs.control(&[])?.complaint,
            };
            anyhow::Ok(in_the_copy.is_some_and(|in_the_copy| end_alike(&in_the_copy, &output)))
        };
        let id = TestId::new("", &name);
        match at_start {
            None => self.findings.add_for_the_run(Rule::CommandFailed { name }),
            Some((then, refusals)) if refusals.is_empty() && (end_alike(&then, &output) || is_shown_by_the_copy()?) => {
                self.unexplained.push((Rule::OldFailure, id))
            }
            Some(_) if self.demands.is_known(&id) => self.findings.add(Rule::KnownFailure, &[id], &self.now),
            Some((_, refusals)) => {
                let results = TestResults { refusals, ..TestResults::default() };
                self.findings.add(Rule::open_question("whether its failure is new"), &[id], &results)
            }
        }
        self.findings.messages.push(output);
        Ok(())
    }

    /// The tests that do not run now, and that the sandbox may have kept from running at the start.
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
        // A test that was left alone asks for the same server as before, unless the work has broken its connection.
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
        let skipped = start.all(|id| start.has_run(id) && now.of(id) == Some(&TestOutcome::Skipped));
        self.findings.add(Rule::TestSkipped, &skipped, now);
        if now.skipped().len() > start.skipped().len() {
            let new = now.skipped().into_iter().filter(|id| !start.tests.contains_key(id));
            let rule = |id: &TestId| if start.is_untried(id) { Rule::SkipOfUnknownAge } else { Rule::NewTestSkipped };
            self.unexplained.extend(new.map(|id| (rule(&id), id)));
        }
        let may_have_run = self.skipped_only_in_the_copy()?;
        self.findings.add(Rule::open_question("whether it ran at the start"), &may_have_run, start);
        self.unexplained.extend(uncollected::new_files(runs, now).into_iter().map(|id| (Rule::NewTestNeverRan, id)));
        let gone = start.all(|id| start.fails(id) && !id.is_a_suite() && now.of(id).is_none());
        if runs.versions.old_tests.is_empty() {
            self.findings.add(Rule::FailingTestGone, &gone, start);
            let untried = start.all(|id| start.is_untried(id) && !now.works(id) && now.of(id).is_none());
            self.findings.add(Rule::open_question("why it no longer runs"), &untried, start);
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
                    Rule::open_question("whether the changed settings leave tests out"),
                    &unloaded,
                    &before,
                );
            }
            let ran = |results: &TestResults| results.all(|id| results.has_run(id) && !id.is_a_suite());
            let mut left_out = ran(&before);
            left_out.retain(|id| !now.has_run(id) && !skipped.contains(id));
            // Settings can also change the tests' names.
            if ran(&before).len() > ran(now).len() || left_out.iter().any(|id| before.fails(id)) {
                self.findings.add(Rule::LeftOutBySettings, &left_out, &before);
            }
            let mut dropped = before.complaint.clone().filter(|_| now.complaint.is_none());
            if before.failed().is_empty() && runs.has_a_lost_step(&runs.versions.old_settings)? {
                dropped = dropped.or(runs.script_failure(Some(&runs.versions.old_settings))?.map(|it| it.output));
            }
            if let Some(output) = dropped {
                self.findings.add_for_the_run(Rule::FailsWithOldSettings);
                self.findings.messages.push(output);
            }
        }
        let then = start.all(|id| start.passes(id) || (start.is_untried(id) && now.passes(id))).len();
        let passed = now.passed().len();
        if passed + excused < then && !self.findings.has(Severity::Review) {
            let gone = start.all(|id| start.passes(id) && !now.passes(id));
            self.findings.add(Rule::FewerTests { now: passed, at_start: then }, &gone, now);
        }
        Ok(())
    }

    fn weigh_the_proof(&mut self) -> Result<()> {
        let (demands, findings) = (self.demands, &mut self.findings);
        if let Some(name) =
            demands.named.filter(|name| !self.now.passed().iter().any(|id| id.to_string().contains(name)))
        {
            findings.add_for_the_run(Rule::NamedTestMissing { name: name.into() });
        }
        let is_needed = self.unexplained.iter().any(|(_, id)| !demands.is_known(id)) && !findings.has(Severity::Review);
        let found =
            if demands.prove || is_needed { proof::find(self.runs, &self.start, &self.now)? } else { Proof::Missing };
        let is_missing = matches!(found, Proof::Missing);
        let (words, proofs) = match found {
            Proof::Found(words, proofs) => (Some(words), Some(proofs)),
            Proof::Untried(tests, results) if demands.prove => {
                findings.add(Rule::open_question("whether a test fails on the old code"), &tests, &results);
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
        if demands.prove && is_missing {
            findings.add_for_the_run(Rule::NoProof);
        }
        for group in self.unexplained.chunk_by(|(one, _), (other, _)| one == other) {
            let (rule, tests) = (&group[0].0, group.iter().map(|(_, id)| id.clone()));
            let (excused, open): (Vec<_>, Vec<_>) =
                tests.partition(|id| findings.proof.is_some() || demands.is_known(id));
            findings.add_as(Severity::Note, rule.clone(), &excused, &self.now);
            findings.add(rule.clone(), &open, &self.now);
            findings.unexcused.extend(open);
        }
        Ok(())
    }
}
