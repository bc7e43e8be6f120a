//! Finds out which test the sandbox refused something. It is logged for a whole run, so the tests in question run again by themselves.

use std::slice;

use anyhow::Result;

use super::results::{TestId, TestResults};
use super::runs::SuiteRuns;
use crate::platform::Refusal;
use crate::verify::versions::Version;

/// So many tests are tried in search of one that passes in the copy.
const MAX_BYSTANDERS: usize = 3;

/// Whether the sandbox refused the run more than it refuses the runner by itself. A test that passed in `whole_run`
/// shows that, if the runner can run it alone.
pub fn something(runs: &SuiteRuns, run: &TestResults, whole_run: &TestResults) -> Result<bool> {
    match whole_run.passed().first().filter(|_| runs.suite.runner.can_narrow() && !run.was_refused_a_server()) {
        Some(passing) => more_than_control(runs, run, slice::from_ref(passing)),
        None => Ok(!run.refusals.is_empty()),
    }
}

/// Whether the sandbox refused a run of these tests something that they do not ask for on the files as they stand.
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

/// Whether the run's own tests asked for a server, and not only code that loads for every test, as a `conftest.py` does.
/// A test that passed in `whole_run`, and has no part in this run, shows the difference.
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

/// Some of the tests whose run on the version `is_refused`: as few as halving the list can single out, or none.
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

/// The skipped tests that may have skipped themselves for want of what the sandbox refused them.
pub fn skips(
    runs: &SuiteRuns,
    version: &Version,
    whole_run: &TestResults,
    skipped: Vec<TestId>,
) -> Result<Vec<TestId>> {
    if whole_run.refusals.is_empty() {
        return Ok(Vec::new());
    }
    // Some runners call a test skipped that they did not find by its name, so whole suites are asked for.
    let suites: indexmap::IndexSet<_> = skipped.iter().map(TestId::of_its_suite).collect();
    let refused = among(runs, version, &Vec::from_iter(suites), &|run| something(runs, run, whole_run))?;
    Ok(skipped.into_iter().filter(|id| refused.contains(&id.of_its_suite())).collect())
}
