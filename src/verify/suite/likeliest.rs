//! In a slow suite, first runs the tests that the work is likeliest to have broken.
//! This early run can fail the check, but only the whole run can pass it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::clean_runs;
use super::results::{TestId, TestResults};
use super::runners::is_a_test_file;
use super::runs::SuiteRuns;
use crate::core::record::sha256_hex;
use crate::platform::files::{read_json, write_json};
use crate::platform::relative;
use crate::verify::source::language::{holds_tests, language_of};
use crate::verify::versions::FileContent;
use crate::work::tree::Manifest;

/// The shortest run time that counts as slow. In a quicker suite, starting the runner again costs more than it saves.
const SLOW: Duration = Duration::from_secs(8);
const MAX_FILES: usize = 20;

fn file_of_failures(runs: &SuiteRuns) -> PathBuf {
    runs.context.place.scratch.join(format!("failed-{:.16}.json", sha256_hex(runs.suite.identity())))
}

pub fn note_failures(runs: &SuiteRuns, failed: &[TestId]) -> Result<()> {
    let is_news = !failed.is_empty() || file_of_failures(runs).exists();
    Ok(if is_news { write_json(&file_of_failures(runs), &failed) } else { Ok(()) }?)
}

/// Returns the name of what a file is about: `cart` for `cart.js`, `cart.test.js` and `test_cart.py`.
fn subject_of(file: &Path) -> Option<&str> {
    Some(file.file_name()?.to_str()?.split('.').next()?.trim_start_matches("test_").trim_end_matches("_test"))
}

/// Lists the suites to run first: those that failed last time, have changed, or are named after a changed file.
fn suites(runs: &SuiteRuns, files: &Manifest) -> Vec<TestId> {
    let (root, runner) = (&runs.suite.root, &runs.suite.runner);
    let subjects = BTreeSet::from_iter(runs.versions.start.keys().filter_map(|file| subject_of(file)));
    let is_a_test = |file: &&Path| {
        let is_nested = |inner: &Path| runs.suite.nested.iter().any(|project| inner.starts_with(project));
        language_of(file) == runs.suite.language
            && file.strip_prefix(root).is_ok_and(|inner| is_a_test_file(inner) && !is_nested(inner))
    };
    let tests = Vec::from_iter(files.keys().map(|file| &**file).filter(is_a_test));
    let near = tests
        .iter()
        .filter(|file| subject_of(file).is_some_and(|subject| subjects.contains(subject)) && holds_tests(file));
    let failed = read_json::<Vec<TestId>>(&file_of_failures(runs))
        .unwrap_or_default()
        .into_iter()
        .map(|id| id.suite)
        .filter(|suite| root.join(suite).exists() && !suite.is_empty());
    let suites = BTreeSet::from_iter(near.map(|file| runner.suite_of(&relative(root, file))).chain(failed));
    let are_few = suites.len() < tests.len().min(MAX_FILES);
    suites.iter().filter(|_| are_few).map(|suite| TestId::new(suite, "")).collect()
}

/// Returns the tests that fail twice in a row and that passed at the start or are new, with the run that shows it.
pub fn broken(runs: &SuiteRuns, files: &Manifest) -> Result<Option<(Vec<TestId>, TestResults)>> {
    let runner = &runs.suite.runner;
    let can_go_first = runner.can_run_files() && runs.script_in(None).is_none_or(|script| !script.does_more);
    let suites = if can_go_first && clean_runs::usual_time(runs).is_none_or(|usual| usual >= SLOW) {
        suites(runs, files)
    } else {
        Vec::new()
    };
    if suites.is_empty() {
        return Ok(None);
    }
    let now = runs.run_exactly(None, &suites)?;
    let mut failing = now.all(|id| now.fails(id) && !id.is_a_suite());
    if !failing.is_empty() && !now.has_timed_out {
        let again = runs.run_exactly(None, &failing)?;
        failing.retain(|id| again.lists_as_failed(id));
    }
    let is_in_a_new_file =
        |id: &TestId| matches!(runs.versions.start.get(&runs.suite.root.join(&id.suite)), Some(FileContent::Absent));
    let old =
        indexmap::IndexSet::<_>::from_iter(failing.iter().filter(|id| !is_in_a_new_file(id)).map(TestId::of_its_suite));
    // A test in a new file may only have moved there, so it is left for the whole run to judge.
    let start = if old.is_empty() {
        TestResults::default()
    } else {
        runs.run_exactly(Some(&runs.versions.start), &Vec::from_iter(old))?
    };
    failing.retain(|id| {
        start.passes(id) || (start.of(id).is_none() && start.works(&id.of_its_suite()) && start.failed().is_empty())
    });
    Ok((!failing.is_empty()).then_some((failing, now)))
}
