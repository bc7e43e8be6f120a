//! Looks for a test that fails on the old code and passes on the new.

use std::path::PathBuf;
use std::slice;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::refused;
use super::results::{TestId, TestOutcome, TestResults};
use super::review::reads_only_the_source;
use super::runs::SuiteRuns;
use crate::core::words::pattern;

/// The most proving tests that are confirmed, although one would be enough.
pub(super) const MAX_PROOFS: usize = 20;

/// The most tests that are run one by one when the sandbox has refused the old code something.
const MAX_TRIED_ALONE: usize = 3;

pub enum Proof {
    /// The tests that fail on the old code.
    Found(Vec<TestId>),
    /// The tests that fail on the old code only because it lacks a name that the work added.
    Weak(Vec<TestId>),
    /// The tests that might be a proof, but whose results in the copy cannot be trusted.
    Untried(Vec<TestId>, TestResults),
    Missing,
}

/// Looks for a proof, first among the tests that are new or failed at the start, then among those in changed files.
pub fn find(runs: &SuiteRuns, start: &TestResults, now: &TestResults) -> Result<Proof> {
    if runs.versions.old_code.is_empty() && runs.unshipped.is_empty() {
        return Ok(Proof::Missing);
    }
    let is_steady = |id: &TestId| now.of(id) == Some(&TestOutcome::Passed) && start.of(id) != Some(&TestOutcome::Flaky);
    let suites = runs.affected(&runs.versions.own_tests, [start, now]);
    let is_in_own = |id: &TestId| suites.as_ref().is_none_or(|suites| suites.iter().any(|it| it.suite == id.suite));
    // With no other session at work, any new test is a candidate, since it may be in a new file that also holds code.
    let is_alone = !runs.context.has_neighbours();
    let likely = now.all(|id| is_steady(id) && (start.fails(id) || (!start.passes(id) && (is_alone || is_in_own(id)))));
    let changed = now.all(|id| is_steady(id) && start.passes(id) && is_in_own(id));

    let function = |id: &TestId| id.name.rsplit("::").next().unwrap_or_default().to_owned();
    let is_in_a_new_source = |id: &TestId, old: &TestResults| {
        old.of(id).is_none()
            && runs.versions.new_sources.iter().any(|text| text.contains(&format!("fn {}(", function(id))))
            && start.tests.keys().all(|moved| function(moved) != function(id))
    };

    let mut outcome = Proof::Missing;
    for candidates in [likely, changed].into_iter().filter(|candidates| !candidates.is_empty()) {
        let old = runs.run_on_old_code(&candidates)?;
        // A test may skip itself where the sandbox keeps it from a server.
        let is_suspect =
            |id: &TestId| old.fails(id) || old.is_untried(id) || (old.is_skipped(id) && !old.refusals.is_empty());
        let mut failing: Vec<_> =
            candidates.into_iter().filter(|id| is_suspect(id) || is_in_a_new_source(id, &old)).collect();
        failing.retain(|id| !reads_only_the_source(runs, id));
        if failing.is_empty() {
            continue;
        }
        let control = runs.control(&failing)?;
        let mut untried: Vec<_> = failing.extract_if(.., |id| !control.passes(id) || old.is_skipped(id)).collect();
        let (strong, weak): (Vec<_>, Vec<_>) =
            failing.into_iter().partition(|id| old.lists_as_failed(id) && !lacks_a_new_name(runs, old.message(id)));
        let is_weak = strong.is_empty();
        let mut proofs = if is_weak { weak } else { strong };
        proofs.truncate(MAX_PROOFS);
        // A flaky test may have failed by chance.
        if !proofs.is_empty() && (!is_weak || !old.refusals.is_empty()) {
            let again = runs.run_on_old_code(&proofs)?;
            proofs.retain(|id| is_weak || again.fails(id));
            if !proofs.is_empty() && was_hindered(runs, start, &again, &proofs)? {
                untried.extend(proofs.iter().cloned());
                proofs = Vec::from_iter(first_that_fails_unhindered(runs, start, &proofs)?);
            }
        }
        match (proofs.is_empty(), &outcome) {
            (false, _) if !is_weak => return Ok(Proof::Found(proofs)),
            (false, _) => outcome = Proof::Weak(proofs),
            (true, Proof::Missing) if !untried.is_empty() => outcome = Proof::Untried(untried, old),
            _ => {}
        }
    }
    Ok(outcome)
}

/// Whether the sandbox may be why the tests failed in this run.
/// The work may only have removed the code's need for a server.
fn was_hindered(runs: &SuiteRuns, start: &TestResults, run: &TestResults, tests: &[TestId]) -> Result<bool> {
    let ran_alone = runs.suite.runner.can_narrow();
    Ok(refused::more_than_control(runs, run, tests)? || (ran_alone && refused::a_server_of_its_own(runs, run, start)?))
}

/// Returns the first test that fails on the old code when run alone, for a reason other than the sandbox.
fn first_that_fails_unhindered(runs: &SuiteRuns, start: &TestResults, tests: &[TestId]) -> Result<Option<TestId>> {
    for id in tests.iter().take(MAX_TRIED_ALONE).filter(|_| tests.len() > 1 && runs.suite.runner.can_narrow()) {
        let alone = runs.run_on_old_code(slice::from_ref(id))?;
        if alone.fails(id) && !was_hindered(runs, start, &alone, slice::from_ref(id))? {
            return Ok(Some(id.clone()));
        }
    }
    Ok(None)
}

/// Whether the failure is only a missing name that the work added, which Python and JavaScript report after loading the
/// test. A missing name that the old code itself uses is a real bug.
fn lacks_a_new_name(runs: &SuiteRuns, message: &str) -> bool {
    static MISSING: LazyLock<Regex> = LazyLock::new(|| {
        let of_python = r"has no attribute '(\w+)'|cannot import name '(\w+)'|No module named '(?:[\w.]+\.)?(\w+)'|unexpected keyword argument '(\w+)'";
        pattern(&format!(r"{of_python}|(\w+)\)? is not a (?:function|constructor)"))
    });
    let Some((_, [name])) = MISSING.captures(message).map(|found| found.extract()) else { return false };
    let (word, kept) = (pattern(&format!(r"\b{name}\b")), runs.context.place.kept());
    let has_it = |bytes: Option<Vec<u8>>| bytes.is_some_and(|bytes| word.is_match(&String::from_utf8_lossy(&bytes)));
    let is_in_the_work = |file: &PathBuf| word.is_match(&file.to_string_lossy()) || has_it(std::fs::read(file).ok());
    let was_there = |file: &PathBuf| has_it(runs.versions.start.get(file).and_then(|old| old.bytes(&kept).ok()?));
    runs.versions.old_code.keys().any(is_in_the_work) && !runs.versions.old_code.keys().any(was_there)
}
