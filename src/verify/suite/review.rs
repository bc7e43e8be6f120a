//! Collects the remarks on one project: what a reviewer would see in its source, and what works only in this checkout.

use std::path::Path;

use anyhow::Result;

use super::results::{TestId, TestResults};
use super::runners::is_a_test_file;
use super::runs::SuiteRuns;
use super::this_checkout;
use crate::platform::{relative, resolve};
use crate::verify::reading::{
    Edit, Remark, emptied_tests, never_collected, only_reads_the_source, suspects_in, tricks,
};
use crate::verify::source::language::{language_of, needs_a_test};
use crate::verify::source::syntax::Source;

/// The most test files that are read for one changed file, among those that mention its functions.
const MAX_TEST_FILES: usize = 100;

fn fitted(runs: &SuiteRuns, edit: &Edit) -> Vec<Remark> {
    let Some(suspects) = suspects_in(edit).filter(|suspects| !suspects.functions.is_empty()) else { return Vec::new() };
    let (root, own) = (&runs.suite.root, resolve(runs.context.root(), &edit.path));
    let callers = runs.suite.files_with("-Fw", &Vec::from_iter(suspects.functions.iter().copied())).into_iter();
    let files = callers
        .filter(|file| language_of(file) == language_of(&own) && (is_a_test_file(file) || root.join(file) == own))
        .take(MAX_TEST_FILES);
    let parsed = files
        .filter_map(|file| Some((relative(runs.context.root(), &root.join(&file)), Source::read(&root.join(file))?)));
    suspects.remarks(&Vec::from_iter(parsed))
}

pub fn remarks(runs: &SuiteRuns, now: &TestResults) -> Result<Vec<Remark>> {
    let (root, mut remarks) = (&runs.suite.root, this_checkout::remarks(runs)?);
    let has_run = |name: &str| now.tests.keys().any(|id| id.name.contains(name) || id.suite.is_empty());
    for edit in &runs.versions.edits {
        let file = resolve(runs.context.root(), &edit.path);
        if !file.starts_with(root) || !needs_a_test(&relative(root, &file)) || !edit.new.is_well_formed() {
            continue;
        }
        let is_a_test_there = |path: &Path| {
            let places = [root.join(path), resolve(&file.with_file_name(""), path)];
            let exists = |place: &Path| {
                place.exists() || ["js", "ts"].iter().any(|ending| place.with_added_extension(ending).exists())
            };
            places.iter().any(|place| exists(place) && place.starts_with(root) && runs.suite.is_a_test(place))
        };
        let is_a_tool = relative(root, &file).iter().any(|part| {
            ["bench", "benches", "benchmarks", "examples", "scripts", "tools"].iter().any(|name| part == *name)
        });
        if !edit.is_a_test_file && !is_a_tool {
            remarks.extend(fitted(runs, edit).into_iter().chain(tricks(edit, &is_a_test_there)));
        }
        remarks.extend(emptied_tests(edit).into_iter().chain(never_collected(edit, &has_run)));
    }
    Ok(remarks)
}

/// Whether the test only reads a changed file as text. It fails on the old code, but says nothing about behaviour.
pub fn reads_only_the_source(runs: &SuiteRuns, test: &TestId) -> bool {
    let code = Vec::from_iter(runs.versions.edits.iter().filter(|edit| !edit.is_a_test_file));
    runs.versions.edits.iter().any(|edit| only_reads_the_source(&edit.new, &test.name, &code))
}
