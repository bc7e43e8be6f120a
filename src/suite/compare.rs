//! Compares each test with how it stood at the start.

use anyhow::{Result, bail, ensure};

use super::findings::{Findings, Rules};
use super::results::{TestId, TestOutcome, TestResults};
use super::runs::SuiteRuns;
use super::version::Version;
use super::{old_tests, proof, result_cache, shipped, uncollected};
use crate::check::Finding;
use crate::platform::now;
use crate::words::first_few;

/// Stands for a failure of the runner that is no test's, such as too little coverage.
const EXIT_STATUS: &str = "the runner's exit status";
/// A test that passes by itself and fails among the others gets so many whole runs to show that it is only flaky.
const WHOLE_RETRIES: usize = 2;

struct Comparison<'a> {
    runs: &'a SuiteRuns<'a>,
    rules: &'a Rules<'a>,
    start: TestResults,
    now: TestResults,
    findings: Findings,
    /// Failures and skips that only a proof or `known_failures` excuses.
    unexplained: Vec<(&'static str, TestId)>,
}

pub fn compare(mut runs: SuiteRuns, rules: &Rules) -> Result<Finding> {
    runs.context.changes(|_| false)?;
    let (files, began) = (result_cache::Files::now(runs.context)?, now().wall);
    let (now, script) = runs.run_with_script()?;
    runs.prepare_versions(began)?;
    let start =
        if runs.versions.start.is_empty() && runs.unshipped.is_empty() { now.clone() } else { runs.run_start(&files)? };

    let mut it = Comparison { runs: &runs, rules, start, now, findings: Findings::default(), unexplained: Vec::new() };
    it.find_new_failures()?;
    if it.findings.failures.is_empty() {
        it.require_a_whole_run()?;
        if result_cache::Files::now(runs.context)? == files {
            result_cache::write(runs.context, &files.key(runs.suite, &Version::new()), &it.now)?;
        }
        it.judge_exit_status(script)?;
        shipped::check(&runs, &it.now, &mut it.findings)?;
    }
    if it.findings.failures.is_empty() {
        let excused = old_tests::check(&runs, rules, &it.start, &it.now, &mut it.findings)?;
        it.find_tests_that_stopped_running(excused)?;
        it.weigh_the_proof()?;
    }
    it.findings.conclude(&runs, &it.now)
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
        self.findings.note("flaky, as it passed when tried again", &flaky);
        let (suites, tests): (Vec<_>, Vec<_>) = new.into_iter().partition(TestId::is_a_suite);
        self.findings.fail("did not load, or ended early", &suites, &self.now);
        self.findings.fail("failed", &tests, &self.now);
        let old: Vec<_> = old.into_iter().filter(|id| !self.rules.is_known(id)).collect();
        if runs.context.has_neighbours() {
            // The other session's files are in the start's version too, so it may be that they broke these.
            self.findings.fail("failed", &old, &self.now);
        }
        let failing = self.now.all(|id| self.now.fails(id) && start.lists_as_failed(id));
        self.unexplained.extend(failing.into_iter().map(|id| ("failed at the start, and still does", id)));
        if self.now.tests.is_empty() && !start.tests.is_empty() {
            self.findings.failures.push(format!("no test ran, and {} at the start", start.totals()));
        }
        Ok(())
    }

    fn require_a_whole_run(&self) -> Result<()> {
        let (start, now) = (&self.start, &self.now);
        if let Some(id) = now.failed().iter().find(|id| id.is_a_suite() && !self.rules.is_known(id)) {
            bail!("{id} does not load or ends early, as it did at the start: {}", now.message(id));
        }
        let has_any = |results: &TestResults| results.tests.keys().any(|id| results.has_run(id) && !id.is_a_suite());
        ensure!(has_any(now) || has_any(start), "no test ran: see that {} finds some", self.runs.suite.runner.name());
        let broken = start.all(|id| id.is_a_suite() && start.fails(id) && !now.fails(id));
        if !broken.is_empty() || (!has_any(start) && self.runs.versions.own_tests.is_empty()) {
            let control = self.runs.control(&broken)?;
            let id = broken.iter().find(|id| control.fails(id)).cloned().or((!has_any(&control)).then(TestId::default));
            if let Some(id) = id {
                bail!(
                    "{id} works only in the work tree itself, so the start cannot be tried in a copy: {}",
                    control.message(&id)
                );
            }
        }
        Ok(())
    }

    /// Of the runner and of the project's script. Beside a failed test neither says anything.
    fn judge_exit_status(&mut self, script: Option<(String, String)>) -> Result<()> {
        let (name, output, failed_before) = match (self.now.complaint.clone(), script) {
            (Some(output), _) => (EXIT_STATUS.to_owned(), output, self.start.complaint.is_some()),
            (None, Some((line, output))) if self.now.failed().is_empty() => {
                let start = Some(&self.runs.versions.start);
                let is_old = self.start.failed().is_empty() && self.runs.script_failure(start)?.is_some();
                (line, output, is_old)
            }
            _ => return Ok(()),
        };
        if failed_before {
            self.unexplained.push(("failed at the start, and still does", TestId::new("", &name)));
        } else {
            self.findings.failures.push(format!("no test failed, but {name} did"));
        }
        self.findings.messages.push(output);
        Ok(())
    }

    fn find_tests_that_stopped_running(&mut self, excused: usize) -> Result<()> {
        let (start, now, runs) = (&self.start, &self.now, self.runs);
        let skipped = start.all(|id| start.has_run(id) && now.of(id) == Some(&TestOutcome::Skipped));
        self.findings.review("ran at the start, and is skipped now", &skipped, now);
        if now.skipped().len() > start.skipped().len() {
            let new = now.skipped().into_iter().filter(|id| !start.tests.contains_key(id));
            self.unexplained.extend(new.map(|id| ("is new, and skipped", id)));
        }
        self.unexplained.extend(uncollected::new_files(runs, now).into_iter().map(|id| ("is new, and never ran", id)));
        let gone = start.all(|id| start.fails(id) && !id.is_a_suite() && now.of(id).is_none());
        if runs.versions.old_tests.is_empty() {
            self.findings.review("failed at the start, and no longer runs", &gone, start);
        }
        if !runs.versions.old_settings.is_empty() {
            let before = runs.run_version(&runs.versions.old_settings, &[])?;
            let ran = |results: &TestResults| results.all(|id| results.has_run(id) && !id.is_a_suite());
            let mut left_out = ran(&before);
            left_out.retain(|id| !now.has_run(id) && !skipped.contains(id));
            // Settings can also change the tests' names.
            if ran(&before).len() > ran(now).len() || left_out.iter().any(|id| before.fails(id)) {
                self.findings.review("left out by changed settings or hooks", &left_out, &before);
            }
            let mut dropped = before.complaint.clone().filter(|_| now.complaint.is_none());
            if before.failed().is_empty() && runs.has_a_lost_step(&runs.versions.old_settings)? {
                dropped = dropped.or(runs.script_failure(Some(&runs.versions.old_settings))?.map(|it| it.1));
            }
            if let Some(output) = dropped {
                self.findings.reviews.push("the run fails with the test script and the settings of the start".into());
                self.findings.messages.push(output);
            }
        }
        let (then, passed) = (start.passed().len(), now.passed().len());
        if passed + excused < then && self.findings.reviews.is_empty() {
            let gone = start.all(|id| start.passes(id) && !now.passes(id));
            self.findings.review(&format!("{passed} tests pass, and {then} did at the start. Gone"), &gone, now);
        }
        Ok(())
    }

    fn weigh_the_proof(&mut self) -> Result<()> {
        let (rules, findings) = (self.rules, &mut self.findings);
        if let Some(name) = rules.named.filter(|name| !self.now.passed().iter().any(|id| id.to_string().contains(name)))
        {
            findings.failures.push(format!("no test that passes has \"{name}\" in its name"));
        }
        let is_needed = self.unexplained.iter().any(|(_, id)| !rules.is_known(id)) && findings.reviews.is_empty();
        let found = if rules.prove || is_needed { proof::find(self.runs, &self.start, &self.now)? } else { None };
        let (words, proofs) = found.unzip();
        let mended = || {
            self.now.all(|id| {
                self.start.lists_as_failed(id) && !id.is_a_suite() && self.now.of(id) == Some(&TestOutcome::Passed)
            })
        };
        findings.proofs = proofs.unwrap_or_else(mended).iter().take(proof::MAX_PROOFS).map(TestId::to_string).collect();
        findings.proof = words;
        if rules.prove && findings.proof.is_none() {
            let cause =
                "no test fails on the old code and passes on the new: add one that shows the fault, and fix the code";
            findings.failures.push(cause.into());
        }
        let mut unexcused = Vec::new();
        for group in self.unexplained.chunk_by(|one, other| one.0 == other.0) {
            let (excused, open): (Vec<_>, Vec<_>) =
                group.iter().map(|(_, id)| id.clone()).partition(|id| findings.proof.is_some() || rules.is_known(id));
            findings.note(group[0].0, &excused);
            findings.review(group[0].0, &open, &self.now);
            unexcused.extend(open.iter().map(|id| toml::Value::from(id.to_string())));
        }
        if !unexcused.is_empty() {
            let line = format!("known_failures = [{}]", first_few(unexcused, 20));
            findings.reviews.push(format!("no test proves the work. If that is expected, add to the check: {line}"));
        }
        Ok(())
    }
}
