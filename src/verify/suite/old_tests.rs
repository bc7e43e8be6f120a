//! Runs the start's tests on the new code.

use std::collections::HashMap;

use anyhow::Result;

use super::findings::{ChangedTests, Demands, Findings};
use super::moved;
use super::refused;
use super::results::{TestId, TestResults};
use super::rules::Rule;
use super::runs::SuiteRuns;
use super::untouched::touched_tests;
use crate::verify::check::Severity;
use crate::verify::versions::Version;

/// For old tests that do not even load: they get today's settings, and stay where they have moved with their code.
fn in_todays_places(runs: &SuiteRuns) -> Result<Option<Version>> {
    let moved = moved::files(&runs.versions, &runs.context.place.kept())?;
    let mut version = runs.versions.old_tests.clone();
    version.retain(|file, _| !moved.contains(file) && !runs.versions.settings_files.contains(file));
    Ok((version.len() < runs.versions.old_tests.len()).then_some(version))
}

/// The tests whose old version cannot be tried, and that the work may have changed. `unknown` are those that were untried
/// at the start too. Those that fail or are skipped only for being in a copy are taken out of `suspects`.
fn open_questions(
    runs: &SuiteRuns,
    [start, now]: [&TestResults; 2],
    unknown: Vec<TestId>,
    suspects: [&mut Vec<TestId>; 2],
) -> Result<Vec<TestId>> {
    let all = suspects.iter().flat_map(|list| list.iter()).chain(&unknown);
    let present: Vec<_> = all.filter(|id| now.works(id)).cloned().collect();
    let control = if present.is_empty() { TestResults::default() } else { runs.control(&present)? };
    let needs_the_tree = |id: &TestId| present.contains(id) && !control.works(id);
    // The others are gone, or work in the copy only in their new version.
    let (mut outside, mut open): (Vec<_>, Vec<_>) = unknown.into_iter().partition(needs_the_tree);
    for list in suspects {
        outside.extend(list.extract_if(.., |id| needs_the_tree(id)));
    }
    open.extend(touched_tests(runs, &outside, [start, now])?);
    Ok(open)
}

/// Whether the sandbox may be why these old tests fail.
fn was_hindered(runs: &SuiteRuns, version: &Version, old: &TestResults, failing: &[TestId]) -> Result<bool> {
    let passing = Vec::from_iter(old.passed().into_iter().take(1));
    Ok(!old.refusals.is_empty() && refused::more_than_control(runs, &runs.run_version(version, failing)?, &passing)?)
}

/// Returns how many tests that passed are excused for being gone.
pub fn check(
    runs: &SuiteRuns,
    demands: &Demands,
    start: &TestResults,
    now: &TestResults,
    findings: &mut Findings,
) -> Result<usize> {
    let mut version = runs.versions.old_tests.clone();
    let files: Vec<_> = version.keys().cloned().collect();
    let was_there = |suite: &TestId| start.is_untried(suite) || start.tests.keys().any(|id| id.suite == suite.suite);
    let mut suites = runs.affected(&files, [start, now]).map(|all| Vec::from_iter(all.into_iter().filter(was_there)));
    let mut old = match &suites {
        _ if start.tests.is_empty() => return Ok(0),
        Some(suites) if suites.is_empty() => TestResults::default(),
        suites => runs.run_version(&version, suites.as_deref().unwrap_or_default())?,
    };
    let loads = |results: &TestResults| {
        results.failed().iter().all(|id| !id.is_a_suite() || start.fails(id) || start.is_untried(id))
    };
    let mut arrived = Vec::new();
    if !loads(&old)
        && let Some(other) = in_todays_places(runs)?
        && let Some(results) = Some(runs.run_version(&other, &[])?).filter(loads)
    {
        findings.add_for_the_run(Rule::OldTestsMoved);
        arrived = results.all(|id| results.passes(id) && !start.tests.contains_key(id));
        (version, old, suites) = (other, results, None);
    }
    let is_among = |id: &TestId, suite: &TestId| id.suite.is_empty() || suite.suite == id.suite;
    let is_tried = |id: &TestId| suites.as_ref().is_none_or(|suites| suites.iter().any(|suite| is_among(id, suite)));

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
    let mut hidden = start.all(|id| start.passes(id) && now.passes(id) && old.is_skipped(id));
    let mut unknown = start.all(|id| is_tried(id) && start.is_untried(id) && !old.works(id) && !now.fails(id));
    unknown
        .extend(old.all(|id| old.fails(id) && start.is_untried(id) && !start.tests.contains_key(id) && !now.fails(id)));
    unknown.extend(old.all(|id| old.is_untried(id) && !start.is_untried(id)));
    unknown.extend(start.all(|id| start.passes(id) && old.is_skipped(id) && now.of(id).is_none()));
    let is_excused = |id: &TestId| demands.is_known(id) || demands.changed_tests == ChangedTests::Allow;
    let (excused, mut open): (Vec<_>, Vec<_>) =
        open_questions(runs, [start, now], unknown, [&mut failing, &mut hidden])?.into_iter().partition(is_excused);
    findings.add(Rule::OldVersionNotTried, &excused, &old);
    // A test that finds no server may pass without having tested anything.
    if open.is_empty() && failing.is_empty() && old.was_refused_a_server() {
        let touched = touched_tests(runs, &old.all(|id| old.passes(id) && !is_excused(id)), [start, now])?;
        open = refused::among(runs, &version, &touched, &|run| Ok(run.was_refused_a_server()))?;
    }
    if !failing.is_empty() && was_hindered(runs, &version, &old, &failing)? {
        open.extend(failing.extract_if(.., |_| demands.changed_tests != ChangedTests::Allow));
    }
    findings.add(Rule::open_question("whether its old version still passes"), &open, &old);
    let (mut changed, mended): (Vec<_>, Vec<_>) = failing.into_iter().partition(|id| start.passes(id));
    findings.add(Rule::MendedInTheTest, &mended, &old);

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
    let severity = match demands.changed_tests {
        ChangedTests::Review => Severity::Review,
        ChangedTests::Allow => Severity::Note,
        ChangedTests::Forbid => Severity::Failure,
    };
    findings.add_as(severity, Rule::TestChanged, &changed, &old);
    findings.add(Rule::OldVersionSkipped, &hidden, &old);
    Ok(changed.iter().filter(|id| now.of(id).is_none()).count())
}
