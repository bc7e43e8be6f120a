//! Works out which test caused a refusal by the sandbox.
//! Refusals are logged for a whole run, so the tests in question are run again by themselves.

use std::slice;

use anyhow::Result;

use super::results::{TestId, TestResults};
use super::runs::SuiteRuns;
use crate::platform::Refusal;
use crate::verify::versions::Version;

/// The most tests that are tried in the search for one that passes in the copy.
const MAX_BYSTANDERS: usize = 3;

/// Whether the sandbox refused the run anything beyond what it refuses the runner itself.
/// To learn the latter, a test that passed in `whole_run` is run alone, if the runner can do that.
pub fn something(runs: &SuiteRuns, run: &TestResults, whole_run: &TestResults) -> Result<bool> {
    match whole_run.passed().first().filter(|_| runs.suite.runner.can_narrow() && !run.was_refused_a_server()) {
        Some(passing) => more_than_control(runs, run, slice::from_ref(passing)),
        None => Ok(!run.refusals.is_empty()),
    }
}

/// Whether the sandbox refused this run something that the same tests do not ask for on the current files.
pub fn more_than_control(runs: &SuiteRuns, run: &TestResults, tests: &[TestId]) -> Result<bool> {
    if run.refusals.is_empty() {
        return Ok(false);
    }
    // A tool's own files often have a time or a process id in their names.
    let steady = |refusal: &Refusal| match refusal {
        Refusal::File(path) => path.replace(|c: char| c.is_ascii_digit(), ""),
        other => other.to_string(),
    };
    let usual: Vec<_> = runs.control(tests)?.refusals.iter().map(steady).collect();
    Ok(run.refusals.iter().any(|refusal| !usual.contains(&steady(refusal))))
}

/// Whether the run's own tests asked for a server, rather than code that loads for every test, such as `conftest.py`.
/// To tell them apart, an unrelated test that passed in `whole_run` is run alone.
pub fn a_server_of_its_own(runs: &SuiteRuns, run: &TestResults, whole_run: &TestResults) -> Result<bool> {
    if !run.was_refused_a_server() || !runs.suite.runner.can_narrow() {
        return Ok(run.was_refused_a_server());
    }
    for bystander in whole_run.all(|id| whole_run.passes(id) && !run.fails(id)).iter().take(MAX_BYSTANDERS) {
        let control = runs.control(slice::from_ref(bystander))?;
        if control.passes(bystander) {
            return Ok(run.refusals.difference(&control.refusals).any(Refusal::is_of_a_server));
        }
    }
    Ok(true)
}

/// Bisects `tests` to find a small group whose run on the version satisfies `is_refused`.
/// Returns an empty list if a run of all of them does not.
pub fn among(
    runs: &SuiteRuns,
    version: &Version,
    tests: &[TestId],
    is_refused: &dyn Fn(&TestResults) -> Result<bool>,
) -> Result<Vec<TestId>> {
    if tests.is_empty() || !is_refused(&runs.run_version(version, tests)?)? {
        return Ok(Vec::new());
    }
    if tests.len() > 1 && runs.suite.runner.can_narrow() {
        let (first, second) = tests.split_at(tests.len() / 2);
        for half in [first, second] {
            let found = among(runs, version, half, is_refused)?;
            if !found.is_empty() {
                return Ok(found);
            }
        }
    }
    Ok(tests.to_vec())
}

/// Lists the tests in `skipped` that may have skipped themselves because the sandbox refused them something.
pub fn skips(
    runs: &SuiteRuns,
    version: &Version,
    whole_run: &TestResults,
    skipped: Vec<TestId>,
) -> Result<Vec<TestId>> {
    if whole_run.refusals.is_empty() {
        return Ok(Vec::new());
    }
    // Some runners report a test as skipped when they cannot find it by name, so whole suites are run.
    let suites: indexmap::IndexSet<_> = skipped.iter().map(TestId::of_its_suite).collect();
    let refused = among(runs, version, &Vec::from_iter(suites), &|run| something(runs, run, whole_run))?;
    Ok(skipped.into_iter().filter(|id| refused.contains(&id.of_its_suite())).collect())
}
