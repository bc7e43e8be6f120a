//! Finds each test's outcome at the start of the task.
//! When that comes from a run in a copy, the copy itself may have caused a failure.

use anyhow::{Context, Result};

use super::own_breakage::packages_have_changed;
use super::results::{TestId, TestOutcome, TestResults};
use super::runs::SuiteRuns;
use super::{clean_runs, refused, result_cache};
use crate::work::tree::Manifest;

/// The number of extra runs, on both the old and the new files, for a failure whose message differs between them.
const MAX_SAMPLES: usize = 3;

/// Returns the results at the start. A test is `Untried` if its outcome in the copy says nothing about the work tree.
pub fn results(runs: &SuiteRuns, files: &Manifest, now: &TestResults, needs_exact: bool) -> Result<TestResults> {
    let key = result_cache::key(files, &runs.versions.start, runs.suite);
    // When several tasks have the same start, one runs its tests and the others wait for the results.
    let _turn = runs
        .context
        .runner
        .options
        .shared_results
        .map(|_| runs.context.runner.queue(vec![format!("start-{:.2}", key)]))
        .transpose()?;
    // A cached result can be stale: a test may have failed or been skipped because a server was not running then.
    let still_holds = |kept: &TestResults| {
        let fails_otherwise = |id: &TestId| kept.fails(id) && now.fails(id) && !kept.fails_like(now, id);
        !kept.tests.keys().any(|id| fails_otherwise(id) || is_unskipped(kept, now, id))
    };
    if let Some(results) = result_cache::read(runs.context, &key).filter(still_holds) {
        return Ok(TestResults { is_from_before_the_work: true, ..results });
    }
    if let Some(start) = clean_runs::start_if_nothing_is_lost(runs, files, now).filter(|_| !needs_exact) {
        return Ok(start);
    }
    let mut start = runs.run_version(&runs.versions.start, &[]).context("on the files of the start")?;
    if start.has_timed_out && now.has_timed_out {
        return Ok(start);
    }
    let (still_failing, changed): (Vec<_>, Vec<_>) = start
        .all(|id| start.fails(id) || is_unskipped(&start, now, id))
        .into_iter()
        .partition(|id| start.fails(id) && now.fails(id));
    let mut untried = unconfirmed_failures(runs, &start, now, still_failing)?;
    untried.extend(unconfirmed_changes(runs, &start, now, &changed)?);
    if !start.has_any_test() && now.has_any_test() && runs.versions.own_tests.is_empty() {
        untried.extend((!runs.control(&[])?.has_any_test()).then(TestId::default));
    }
    start.tests.extend(untried.into_iter().map(|id| (id, TestOutcome::Untried)));

    // Results are cached only if the work tree confirms them.
    // A suite that did not load may do so once the user installs a dependency.
    let is_confirmed = changed.is_empty()
        && !packages_have_changed(runs)?
        && start.refusals.is_empty()
        && start.complaint.is_none()
        && start.all(|id| start.is_untried(id) || (id.is_a_suite() && start.fails(id))).is_empty();
    if is_confirmed {
        result_cache::write(runs.context, &key, &start)?;
    }
    Ok(start)
}

fn is_unskipped(start: &TestResults, now: &TestResults, id: &TestId) -> bool {
    start.is_skipped(id) && (now.has_run(id) || now.works(id))
}

/// Lists the tests in `failing` whose failure at the start is not confirmed.
/// To be confirmed, a test must have failed with the same message as now, and with no refusal by the sandbox.
fn unconfirmed_failures(
    runs: &SuiteRuns,
    start: &TestResults,
    now: &TestResults,
    failing: Vec<TestId>,
) -> Result<Vec<TestId>> {
    let (mut alike, mut unconfirmed): (Vec<_>, Vec<_>) = failing.into_iter().partition(|id| start.fails_like(now, id));
    alike.extend(take_those_with_varying_words(runs, start, now, &mut unconfirmed)?);
    if !alike.is_empty() && refused::something(runs, start, start)? {
        let alone = runs.run_version(&runs.versions.start, &alike)?;
        if refused::something(runs, &alone, start)? {
            unconfirmed.extend(alike);
        }
    }
    Ok(unconfirmed)
}

/// Removes from `failing`, and returns, the failures whose message only varies between runs, as with a random name.
/// That is so if any old and new run agree, or if the messages begin alike and vary both at the start and now.
fn take_those_with_varying_words(
    runs: &SuiteRuns,
    start: &TestResults,
    now: &TestResults,
    failing: &mut Vec<TestId>,
) -> Result<Vec<TestId>> {
    let begin_alike = |id: &TestId| start.steady_message(id).first() == now.steady_message(id).first();
    let (mut then, mut today, mut alike) = (vec![start.clone()], vec![now.clone()], Vec::new());
    while !failing.is_empty() && then.len() <= MAX_SAMPLES {
        then.push(runs.run_version(&runs.versions.start, failing)?);
        today.push(runs.run_in_tree(failing)?);
        let varies = |samples: &[TestResults], id: &TestId| {
            samples.iter().any(|run| run.fails(id) && !run.fails_like(&samples[0], id))
        };
        let agree = |id: &TestId| then.iter().any(|one| today.iter().any(|other| one.fails_like(other, id)));
        alike.extend(
            failing.extract_if(.., |id| agree(id) || (begin_alike(id) && varies(&then, id) && varies(&today, id))),
        );
    }
    Ok(alike)
}

/// Lists the tests in `changed` whose failure or skip at the start may have been caused by the copy.
/// `changed` holds the tests that failed or were skipped at the start and have another outcome now.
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
    if is_left && refused::something(runs, start, start)? {
        unconfirmed.extend(mended.into_iter().chain(others));
    }
    Ok(unconfirmed)
}
