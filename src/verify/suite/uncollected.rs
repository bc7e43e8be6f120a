//! Finds the new test files from which the runner ran no test.

use std::path::Path;

use super::results::{TestId, TestResults};
use super::runs::SuiteRuns;
use crate::core::words::pattern;
use crate::platform::relative;
use crate::verify::source::language::TEST_DEFINITION;
use crate::verify::versions::FileContent;

pub fn new_files(runs: &SuiteRuns, now: &TestResults) -> Vec<TestId> {
    // A command that gives only an exit status names no tests, so nothing can be concluded.
    if now.tests.keys().all(|id| id.suite.is_empty()) {
        return Vec::new();
    }
    let (test, data) = (&TEST_DEFINITION, pattern("data|fixtures|golden|snapshots|examples|templates"));
    let is_passed_over = |file: &Path| {
        let text = std::fs::read_to_string(file).unwrap_or_default();
        let names: Vec<_> = test.captures_iter(&text).map(|it| it.extract::<1>().1[0].trim()).collect();
        !names.is_empty() && !now.tests.keys().any(|id| names.iter().any(|name| id.name.contains(name)))
    };
    // A file is not reported if an unchanged file beside it did not run either, as when another runner owns the folder.
    let is_usual_there = |file: &Path| {
        let siblings = file.parent().and_then(|it| it.read_dir().ok()).into_iter().flatten().flatten();
        siblings.map(|it| it.path()).any(|it| !runs.versions.start.contains_key(&it) && is_passed_over(&it))
    };
    let is_new = |file: &&std::path::PathBuf| matches!(runs.versions.start.get(*file), Some(FileContent::Absent));
    let files = runs.versions.own_tests.iter().filter(is_new).filter(|it| is_passed_over(it) && !is_usual_there(it));
    let paths = files.map(|file| relative(&runs.suite.root, file));
    let tests = paths.filter(|path| !path.parent().is_some_and(|folder| data.is_match(&folder.to_string_lossy())));
    tests.map(|path| TestId::new(&path.to_string_lossy(), "")).collect()
}
