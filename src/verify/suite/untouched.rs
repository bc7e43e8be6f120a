//! Tells which tests the work has left alone. This decides the outcome only for tests whose old version cannot be run.

use std::collections::HashMap;
use std::slice;

use anyhow::Result;

use super::results::{TestId, TestResults};
use super::runs::SuiteRuns;
use crate::core::record::sha256_hex;
use crate::verify::source::test_file::{Bearing, bearing};

/// Lists the tests in `tests` that the changes to test files can affect.
pub fn touched_tests(runs: &SuiteRuns, tests: &[TestId], known: [&TestResults; 2]) -> Result<Vec<TestId>> {
    let changes = changes_bearing_on(runs, tests, known)?;
    Ok(tests.iter().filter(|id| changes.contains_key(id)).cloned().collect())
}

/// Maps each test that the changes to test files can affect to digests of the text before and after those changes.
pub fn changes_bearing_on(
    runs: &SuiteRuns,
    tests: &[TestId],
    known: [&TestResults; 2],
) -> Result<HashMap<TestId, [String; 2]>> {
    let mut changes = HashMap::<_, [String; 2]>::new();
    for (file, content) in runs.versions.old_tests.iter().filter(|_| !tests.is_empty()) {
        let is_settings = runs.versions.settings_files.contains(file);
        // A manifest can only leave tests out, which the run with the old settings shows.
        let is_a_manifest = is_settings && file.extension().is_some_and(|ending| ending == "json" || ending == "toml");
        let old = content.bytes(&runs.context.place.kept())?;
        if is_a_manifest || (old.is_none() && !is_settings) {
            continue;
        }
        let new = std::fs::read(file).ok();
        let whole = [&old, &new].map(|bytes| sha256_hex(bytes.as_deref().unwrap_or_default()));
        let texts =
            String::from_utf8(old.unwrap_or_default()).ok().zip(new.and_then(|new| String::from_utf8(new).ok()));
        let bearing = texts.map_or(Bearing::All, |(old, new)| bearing(file, &old, &new));
        let suites = runs.affected(slice::from_ref(file), known);
        let is_affected = |id: &TestId| {
            id.suite.is_empty() || suites.as_ref().is_none_or(|suites| suites.contains(&id.of_its_suite()))
        };
        for id in tests.iter().filter(|id| is_affected(id)) {
            if let Some(change) = bearing.on(&id.name, &whole) {
                changes.entry(id.clone()).or_default().iter_mut().zip(change).for_each(|(all, one)| *all += &one);
            }
        }
    }
    Ok(changes)
}
