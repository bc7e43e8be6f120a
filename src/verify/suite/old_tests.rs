//! Runs the tests as they were at the start on the new code.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::findings::{ChangedTests, Demands, Findings};
use super::refused;
use super::results::{TestId, TestResults};
use super::rules::{OPEN_QUESTION, Rule, TEST_CHANGED};
use super::runs::SuiteRuns;
use super::untouched::touched_tests;
use super::variants::Versions;
use crate::verify::check::Severity;
use crate::verify::versions::{FileContent, Version};

// Other words for `TEST_CHANGED`, for tests that were not edited but skipped or taken out.
const SKIPPED: &str =
    "<this test is now skipped, and it fails|these tests are now skipped, and they fail> on the new code";
const REMOVED: &str = "<this test was removed, and it fails|these tests were removed, and they fail> on the new code";
const GONE: &str = "<this test no longer runs|these tests no longer run>";
const OLD_RUN_FAILS: Rule =
    Rule::new("test_changed", Severity::Review, "the test run fails with the old tests, though no single test does");
const MENDED_IN_THE_TEST: Rule = Rule::new(
    "mended_in_the_test",
    Severity::Review,
    "<this test|these tests> failed before the work, and <passes|pass> only because the tests were changed",
);
const OLD_VERSION_SKIPPED: Rule = Rule::new(
    "old_version_skipped",
    Severity::Review,
    "<this test was changed, and its old version is|these tests were changed, and their old versions are> now skipped",
);
const OLD_VERSION_NOT_TRIED: Rule = Rule::new(
    "old_version_not_tried",
    Severity::Note,
    "<the old version of this test was not tried, since it|the old versions of these tests were not tried, since they> cannot run in the sandbox",
);
const OLD_TESTS_MOVED: Rule = Rule::new(
    "old_tests_moved",
    Severity::Note,
    "the old tests were run with the new settings or in their new places, since they do not load otherwise",
);

/// Builds a second version for old tests that do not load. It keeps the current settings, and leaves moved tests in
/// their new places. Returns None if it would be the same as the first.
fn in_todays_places(runs: &SuiteRuns) -> Result<Option<Version>> {
    let moved = files(&runs.versions, &runs.context.place.kept())?;
    let mut version = runs.versions.old_tests.clone();
    version.retain(|file, _| !moved.contains(file) && !runs.versions.settings_files.contains(file));
    Ok((version.len() < runs.versions.old_tests.len()).then_some(version))
}

/// Lists the tests that the work may have changed and whose old version cannot be tried. `unknown` holds the untried
/// tests. A test that fails or is skipped only because it runs in a copy is removed from `suspects`.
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
    // A test in `open` is gone, or only its new version works in the copy.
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

/// Runs the old tests and adds findings. Returns how many tests passed at the start, are gone, and are reported here.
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
        findings.add_for_the_run(OLD_TESTS_MOVED);
        arrived = results.all(|id| results.passes(id) && !start.tests.contains_key(id));
        (version, old, suites) = (other, results, None);
    }
    let is_among = |id: &TestId, suite: &TestId| id.suite.is_empty() || suite.suite == id.suite;
    let is_tried = |id: &TestId| suites.as_ref().is_none_or(|suites| suites.iter().any(|suite| is_among(id, suite)));

    let was_mended = |id: &TestId| start.fails(id) && !now.lists_as_failed(id);
    let mut failing = start.all(|id| start.passes(id) && old.fails(id));
    failing.extend(old.all(|id| old.fails(id) && was_mended(id)));
    // A hook or a whole suite can fail, though no test that passed at the start does.
    let is_news = |id: &TestId| {
        old.fails(id)
            && start.of(id).is_none()
            && !now.fails(id)
            && !failing.iter().any(|named| id.suite.is_empty() || named.suite == id.suite)
    };
    let unnamed = old.all(is_news);
    failing.extend(unnamed.iter().cloned());
    if let Some(output) = old.complaint.clone().filter(|_| start.complaint.is_none() && now.complaint.is_none())
        && runs.control(suites.as_deref().unwrap_or_default())?.complaint.is_none()
    {
        findings.add_for_the_run(Rule { severity: demands.severity_of_a_changed_test(), ..OLD_RUN_FAILS });
        findings.messages.push(output);
    }
    runs.confirm(Some(&version), &old, &mut failing)?;
    let mut hidden = start.all(|id| start.passes(id) && now.passes(id) && old.is_skipped(id));
    let mut unknown = start.all(|id| is_tried(id) && start.is_untried(id) && !old.works(id) && !now.fails(id));
    unknown
        .extend(old.all(|id| old.fails(id) && start.is_untried(id) && !start.tests.contains_key(id) && !now.fails(id)));
    unknown.extend(old.all(|id| old.is_untried(id) && !start.is_untried(id)));
    unknown.extend(start.all(|id| start.passes(id) && old.is_skipped(id) && now.of(id).is_none()));
    let is_excused = |id: &TestId| demands.is_known(id) || demands.changed_tests == ChangedTests::Allow;
    let (excused, mut open): (Vec<_>, Vec<_>) =
        open_questions(runs, [start, now], unknown, [&mut failing, &mut hidden])?.into_iter().partition(is_excused);
    findings.add(OLD_VERSION_NOT_TRIED, &excused, &old);
    // A test that finds no server may pass without having tested anything.
    if open.is_empty() && failing.is_empty() && old.was_refused_a_server() {
        let touched = touched_tests(runs, &old.all(|id| old.passes(id) && !is_excused(id)), [start, now])?;
        open = refused::among(runs, &version, &touched, &|run| Ok(run.was_refused_a_server()))?;
    }
    if !failing.is_empty() && was_hindered(runs, &version, &old, &failing)? {
        open.extend(failing.extract_if(.., |_| demands.changed_tests != ChangedTests::Allow));
    }
    findings.add(OPEN_QUESTION.with("whether the old version of this test still passes"), &open, &old);
    let (mut changed, mended): (Vec<_>, Vec<_>) =
        failing.into_iter().partition(|id| start.passes(id) || unnamed.contains(id));
    findings.add(MENDED_IN_THE_TEST, &mended, &old);

    // Generated test names may change with the code, so a suite that keeps its size is taken to have lost no test.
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
    // A test's name may begin with its module's name, which a move changes.
    let own_name = |id: &TestId| id.name.rsplit(['.', ':']).next().map(str::to_owned);
    lost.retain(|id| arrived.iter().all(|it| own_name(it) != own_name(id)));
    if !lost.is_empty() {
        let has_moved = runs.suite.runner.moves(&runs.versions.start, &runs.context.place.kept())?;
        changed.extend(lost.into_iter().filter(|id| balance[id.suite.as_str()] < 0 || !has_moved(id)));
    }
    // Old tests that do not build are reported as one finding, with the compiler's message.
    let unbuilt = |id: &TestId| {
        [id.of_its_suite(), TestId::default()]
            .into_iter()
            .find(|whole| !old.tests.contains_key(id) && old.lists_as_failed(whole))
    };
    let named =
        Vec::from_iter(indexmap::IndexSet::<_>::from_iter(changed.iter().map(|id| unbuilt(id).unwrap_or(id.clone()))));
    let (skipped, named): (Vec<_>, Vec<_>) = named.into_iter().partition(|id| !id.is_a_suite() && now.is_skipped(id));
    let (gone, edited): (Vec<_>, Vec<_>) = named.into_iter().partition(|id| !id.is_a_suite() && now.of(id).is_none());
    let (removed, gone) = gone.into_iter().partition(|id| old.fails(id));
    let rule = Rule { severity: demands.severity_of_a_changed_test(), ..TEST_CHANGED };
    findings.add(rule.clone(), &edited, &old);
    for (words, tests) in [(SKIPPED, skipped), (REMOVED, removed), (GONE, gone)] {
        findings.add(Rule { words: words.into(), ..rule.clone() }, &tests, &old);
    }
    findings.add(OLD_VERSION_SKIPPED, &hidden, &old);
    Ok(changed.iter().filter(|id| now.of(id).is_none()).count())
}

/// Lists the lines that have a letter or a digit, except Go's `package` line, which changes with the folder.
fn lines(bytes: Option<Vec<u8>>) -> Vec<String> {
    let says_something = |line: &&str| line.contains(char::is_alphanumeric) && !line.starts_with("package ");
    let text = String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned();
    text.lines().map(str::trim).filter(says_something).map(String::from).collect()
}

/// Lists the test files whose only change is that lines moved unchanged to another file, and the files that got them.
pub fn files(versions: &Versions, kept: &Path) -> Result<BTreeSet<PathBuf>> {
    let both = |file: &Path, old: &FileContent| anyhow::Ok((lines(old.bytes(kept)?), lines(std::fs::read(file).ok())));
    let changed = versions.start.iter().map(|(file, old)| Ok((file, both(file, old)?))).collect::<Result<Vec<_>>>()?;
    let holds = |text: &[String], part: &[String]| text.windows(part.len()).any(|window| window == part);
    let mut moved = BTreeSet::new();
    for (file, body) in &versions.old_tests {
        let (old, new) = both(file, body)?;
        let edits = capture_diff_slices(Algorithm::Patience, &old, &new);
        let homes = edits.iter().filter(|edit| edit.tag() != DiffTag::Equal).map(|edit| {
            let part = Some(&old[edit.old_range()]).filter(|_| edit.tag() == DiffTag::Delete)?;
            changed.iter().find(|(_, (then, now))| holds(now, part) && !holds(then, part)).map(|it| it.0.clone())
        });
        if let Some(homes) = homes.collect::<Option<Vec<_>>>().filter(|homes| !homes.is_empty()) {
            // A receiving file that also lost lines is not listed, since one of its tests may have been weakened.
            let has_only_gained = |home: &PathBuf| {
                let texts = versions.old_tests.get(home).and_then(|body| both(home, body).ok());
                texts.is_some_and(|(old, new)| old.iter().all(|line| new.contains(line)))
            };
            moved.extend(homes.into_iter().filter(has_only_gained).chain([file.clone()]));
        }
    }
    Ok(moved)
}
