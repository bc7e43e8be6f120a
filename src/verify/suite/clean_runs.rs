//! Remembers, across sessions, how long each project's tests take and which states of its files passed them all.
//! Only times and hashes are stored.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::result_cache;
use super::results::{TestId, TestOutcome, TestResults};
use super::runs::SuiteRuns;
use crate::core::record::sha256_hex;
use crate::platform::files::{keep_the_newest, read_json, write_json};
use crate::platform::top_of;
use crate::verify::versions::{Version, build_folder};
use crate::work::tree::Manifest;

const MAX_KEPT: usize = 200;

fn folder(runs: &SuiteRuns) -> io::Result<PathBuf> {
    build_folder(runs.context.runner.store(), top_of(&runs.suite.root), "tests")
}

fn file_of_the_time(runs: &SuiteRuns) -> io::Result<PathBuf> {
    Ok(folder(runs)?.join(sha256_hex(runs.suite.identity())))
}

/// Returns the path of a clean run's record.
/// It depends only on the project's own files, so that work on other projects does not invalidate the record.
fn file_of(runs: &SuiteRuns, files: &Manifest, version: &Version) -> io::Result<PathBuf> {
    let (mut files, mut version) = (files.clone(), version.clone());
    files.retain(|file, _| file.starts_with(&runs.suite.root));
    version.retain(|file, _| file.starts_with(&runs.suite.root));
    Ok(folder(runs)?.join(result_cache::key(&files, &version, runs.suite)))
}

fn mark_of((id, outcome): (&TestId, &TestOutcome)) -> String {
    sha256_hex(format!("{id:?} {outcome:?}"))[..16].to_owned()
}

fn is_clean(results: &TestResults) -> bool {
    results.failed().is_empty() && results.complaint.is_none() && results.has_any_test()
}

pub fn usual_time(runs: &SuiteRuns) -> Option<Duration> {
    read_json(&file_of_the_time(runs).ok()?).ok()
}

/// Records the run's duration, and its results if it was clean. `now` must come from a whole run in the work tree.
pub fn note(runs: &SuiteRuns, files: &Manifest, now: &TestResults) -> io::Result<()> {
    write_json(&file_of_the_time(runs)?, &runs.took.get())?;
    if is_clean(now) {
        write_json(&file_of(runs, files, &Version::new())?, &Vec::from_iter(now.tests.iter().map(mark_of)))?;
    }
    keep_the_newest(&folder(runs)?, MAX_KEPT)
}

/// Returns the start's results from a recorded clean run on its files, if each test still has the same outcome.
/// The project's dependencies may have differed then, so the record is never used to explain a failure.
pub fn start_if_nothing_is_lost(runs: &SuiteRuns, files: &Manifest, now: &TestResults) -> Option<TestResults> {
    let marks: HashSet<String> = read_json(&file_of(runs, files, &runs.versions.start).ok()?).ok()?;
    let tests = now
        .tests
        .iter()
        .filter(|test| marks.contains(&mark_of(*test)))
        .map(|(id, outcome)| (id.clone(), outcome.clone()));
    Some(TestResults { tests: tests.collect(), ..TestResults::default() })
        .filter(|start| is_clean(now) && start.tests.len() == marks.len())
}
