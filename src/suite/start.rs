//! How each test stood at the start. Where that comes from a run in a copy, a failure may be only the copy's.

use anyhow::{Context, Result};

use super::result_cache;
use super::results::{TestId, TestOutcome, TestResults};
use super::runs::SuiteRuns;

/// A test whose outcome in the copy says nothing of the work tree is `Untried`.
pub fn results(runs: &SuiteRuns, files: &result_cache::Files, now: &TestResults) -> Result<TestResults> {
    let key = files.key(runs.suite, &runs.versions.start);
    if let Some(results) = result_cache::read(runs.context, &key) {
        return Ok(results);
    }
    let mut start = runs.run_version(&runs.versions.start, &[]).context("on the files of the start")?;
    let is_unskipped = |id: &TestId| start.is_skipped(id) && now.has_run(id);
    let (still_failing, changed): (Vec<_>, Vec<_>) = start
        .all(|id| start.fails(id) || is_unskipped(id))
        .into_iter()
        .partition(|id| start.fails(id) && now.fails(id));
    let mut untried = unconfirmed_failures(runs, &start, now, still_failing)?;
    untried.extend(unconfirmed_changes(runs, &start, now, &changed)?);
    if !start.has_any_test() && now.has_any_test() && runs.versions.own_tests.is_empty() {
        untried.extend((!runs.control(&[])?.has_any_test()).then(TestId::default));
    }
    start.tests.extend(untried.into_iter().map(|id| (id, TestOutcome::Untried)));

    // Only what the work tree has confirmed is kept. A suite may load once the user has installed a dependency.
    let is_confirmed = changed.is_empty()
        && start.refusals.is_empty()
        && start.complaint.is_none()
        && start.all(|id| start.is_untried(id) || (id.is_a_suite() && start.fails(id))).is_empty();
    if is_confirmed {
        result_cache::write(runs.context, &key, &start)?;
    }
    Ok(start)
}

/// A test that fails now had failed at the start only if it did so in the same words, with nothing refused to it.
fn unconfirmed_failures(
    runs: &SuiteRuns,
    start: &TestResults,
    now: &TestResults,
    failing: Vec<TestId>,
) -> Result<Vec<TestId>> {
    let (alike, mut unconfirmed): (Vec<_>, Vec<_>) = failing.into_iter().partition(|id| start.fails_like(now, id));
    if !alike.is_empty() && runs.was_refused_something(start, start)? {
        let alone = runs.run_version(&runs.versions.start, &alike)?;
        if runs.was_refused_something(&alone, start)? {
            unconfirmed.extend(alike);
        }
    }
    Ok(unconfirmed)
}

/// Of the tests that failed or were skipped at the start, and are no longer so.
fn unconfirmed_changes(
    runs: &SuiteRuns,
    start: &TestResults,
    now: &TestResults,
    changed: &[TestId],
) -> Result<Vec<TestId>> {
    let (mut mended, others): (Vec<_>, Vec<_>) = changed.iter().cloned().partition(|id| now.works(id));
    let mut unconfirmed = Vec::new();
    if !mended.is_empty() {
        let control = runs.control(&mended)?;
        unconfirmed.extend(mended.extract_if(.., |id| !control.works(id)));
    }
    let is_left = !mended.is_empty() || !others.is_empty();
    if is_left && runs.was_refused_something(start, start)? {
        unconfirmed.extend(mended.into_iter().chain(others));
    }
    Ok(unconfirmed)
}
