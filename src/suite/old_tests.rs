//! Runs the start's tests on the new code.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;

use super::findings::{ChangedTests, Findings, Rules};
use super::moved;
use super::results::{TestId, TestOutcome, TestResults};
use super::runs::SuiteRuns;
use super::version::Version;

/// For old tests that do not even load: they get today's settings, and stay where they have moved with their code.
fn in_todays_places(runs: &SuiteRuns) -> Result<Option<Version>> {
    let moved = moved::files(&runs.versions, &runs.context.place.kept())?;
    let mut version = runs.versions.old_tests.clone();
    version.retain(|file, _| !moved.contains(file) && !runs.versions.settings_files.contains(file));
    Ok((version.len() < runs.versions.old_tests.len()).then_some(version))
}

/// Returns how many tests that passed are excused for being gone.
pub fn check(
    runs: &SuiteRuns,
    rules: &Rules,
    start: &TestResults,
    now: &TestResults,
    findings: &mut Findings,
) -> Result<usize> {
    let mut version = runs.versions.old_tests.clone();
    let files: Vec<_> = version.keys().cloned().collect();
    let was_there = |suite: &TestId| start.tests.keys().any(|id| id.suite == suite.suite);
    let mut suites = runs.affected(&files, [start, now]).map(|all| Vec::from_iter(all.into_iter().filter(was_there)));
    let mut old = match &suites {
        _ if start.tests.is_empty() => return Ok(0),
        Some(suites) if suites.is_empty() => TestResults::default(),
        suites => runs.run_version(&version, suites.as_deref().unwrap_or_default())?,
    };
    let loads = |results: &TestResults| results.failed().iter().all(|id| !id.is_a_suite() || start.fails(id));
    let mut arrived = Vec::new();
    if !loads(&old)
        && let Some(other) = in_todays_places(runs)?
        && let Some(results) = Some(runs.run_version(&other, &[])?).filter(loads)
    {
        findings.notes.push("the start's tests load only with the new settings, or in their new places".into());
        arrived = results.all(|id| results.passes(id) && !start.tests.contains_key(id));
        (version, old, suites) = (other, results, None);
    }
    let is_tried = |id: &TestId| suites.as_ref().is_none_or(|suites| suites.iter().any(|it| it.suite == id.suite));

    let was_mended = |id: &TestId| start.fails(id) && !now.lists_as_failed(id);
    let mut failing = start.all(|id| start.passes(id) && old.fails(id));
    failing.extend(old.all(|id| old.fails(id) && was_mended(id)));
    if !failing.is_empty() {
        let again = runs.run_version(&version, &failing)?;
        let flaky: Vec<_> = failing.extract_if(.., |id| again.passes(id)).collect();
        // By itself a test may be spared what another does to it, so only a whole run clears it.
        let whole = if flaky.is_empty() { again } else { runs.run_version(&version, &[])? };
        failing.extend(flaky.into_iter().filter(|id| !whole.passes(id)));
    }
    let present: Vec<_> = failing.iter().filter(|id| now.passes(id)).cloned().collect();
    if !present.is_empty() {
        const UNCOPYABLE: &str = "passes only in the work tree itself, so its old version cannot be tried";
        let control = runs.control(&present)?;
        let is_untouched = |file: PathBuf| file.is_file() && !files.contains(&file);
        let uncopyable = failing.extract_if(.., |id| present.contains(id) && control.fails(id));
        let (excused, open): (Vec<_>, Vec<_>) =
            uncopyable.partition(|id| is_untouched(runs.context.root().join(&id.suite)) || rules.is_known(id));
        findings.note(UNCOPYABLE, &excused);
        findings.review(UNCOPYABLE, &open, &control);
    }
    let (mut changed, mended): (Vec<_>, Vec<_>) = failing.into_iter().partition(|id| start.passes(id));
    findings.review("failed at the start, and only a change of the tests has ended that", &mended, &old);

    // Names that are made from the code may change with it, so a suite that keeps its size has lost nothing.
    let mut balance = HashMap::<&str, isize>::new();
    for id in start.tests.keys().filter(|id| start.passes(id)) {
        *balance.entry(&id.suite).or_default() -= 1;
    }
    let with_old_tests = |id: &TestId| if is_tried(id) { &old } else { now };
    let ran = old.tests.keys().filter(|id| is_tried(id)).chain(now.tests.keys().filter(|id| !is_tried(id)));
    for id in ran.filter(|id| with_old_tests(id).has_run(id)) {
        *balance.entry(&id.suite).or_default() += 1;
    }
    let mut lost = start.all(|id| start.passes(id) && with_old_tests(id).of(id).is_none());
    // A name may begin with its module's.
    let own_name = |id: &TestId| id.name.rsplit(['.', ':']).next().map(str::to_owned);
    lost.retain(|id| arrived.iter().all(|it| own_name(it) != own_name(id)));
    if !lost.is_empty() {
        let has_moved = runs.suite.runner.moves(&runs.versions.start, &runs.context.place.kept())?;
        changed.extend(lost.into_iter().filter(|id| balance[id.suite.as_str()] < 0 || !has_moved(id)));
    }
    const CHANGED: &str = "changed or removed, and the old version no longer passes";
    match rules.changed_tests {
        ChangedTests::Review => findings.review(CHANGED, &changed, &old),
        ChangedTests::Allow => findings.note(CHANGED, &changed),
        ChangedTests::Forbid => findings.fail(CHANGED, &changed, &old),
    }
    let hidden = start.all(|id| start.passes(id) && now.passes(id) && old.of(id) == Some(&TestOutcome::Skipped));
    findings.review("changed, and the old version is skipped now", &hidden, &old);
    Ok(changed.iter().filter(|id| now.of(id).is_none()).count())
}
