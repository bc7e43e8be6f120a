//! Implements `prove = "each"`: reverts one changed function at a time, and looks for a test that then fails.

use std::time::Instant;

use anyhow::Result;

use super::findings::Findings;
use super::results::{TestId, TestOutcome, TestResults};
use super::review::reads_only_the_source;
use super::rules::Rule;
use super::runs::SuiteRuns;
use crate::platform::resolve;
use crate::verify::check::Severity;
use crate::verify::reading::{Reversal, reversals};
use crate::verify::source::syntax::Source;
use crate::verify::versions::{FileContent, Version};

const UNNOTICED: Rule = Rule::new(
    "unnoticed_change",
    Severity::Failure,
    "the tests still pass without the change to <this function, so add a test for it|these functions, so add a test for each>",
);
const DELEGATES: Rule = Rule::new(
    "unnoticed_delegation",
    Severity::Review,
    "the tests still pass without the change to <this function|these functions>. That is fine if the code only moved into a new function",
);
const NOT_BUILT: Rule = Rule::new(
    "reversal_not_built",
    Severity::Note,
    "<this function was|these functions were> not tried, since the code does not build without the change",
);
const NOT_TRIED: Rule = Rule::new(
    "not_tried",
    Severity::Review,
    "<this function was|these functions were> not tried, since the check's `timeout` ran out or the tests cannot run in the sandbox",
);

enum Outcome {
    Noticed(TestId),
    Unnoticed,
    NotBuilt,
    NotTried,
}

/// Returns three groups to try in order: the new tests that name the function, the old ones that do, and their suites.
fn likeliest(runs: &SuiteRuns, [start, now]: [&TestResults; 2], name: &str) -> [Vec<TestId>; 3] {
    let files = runs.suite.files_with("-Fw", &[name]);
    let sources = Vec::from_iter(files.iter().take(20).filter_map(|file| Source::read(&runs.suite.root.join(file))));
    let callers = Vec::from_iter(sources.iter().flat_map(|source| {
        source.tests().into_iter().filter(|test| source.at(&test.body).contains(name)).map(|test| source.name_of(test))
    }));
    let suites = Vec::from_iter(
        files.iter().map(|file| TestId::new(&runs.suite.runner.suite_of(file), "")).filter(|suite| now.works(suite)),
    );
    let is_there = |id: &TestId| suites.is_empty() || suites.contains(&id.of_its_suite());
    let tests = now.all(|id| now.passes(id) && is_there(id) && callers.iter().any(|caller| id.name.contains(caller)));
    let (mut new, old): (Vec<_>, Vec<_>) = tests.into_iter().partition(|id| !start.tests.contains_key(id));
    new.truncate(20);
    [new, old.into_iter().take(20).collect(), suites]
}

fn try_one(runs: &SuiteRuns, [start, now]: [&TestResults; 2], version: &Version, name: &str) -> Result<Outcome> {
    let narrow = likeliest(runs, [start, now], name)
        .into_iter()
        .filter(|tests| !tests.is_empty() && runs.suite.runner.can_narrow());
    for tests in narrow.chain([Vec::new()]) {
        let results = runs.run_version(version, &tests)?;
        let mut failing = results.all(|id| {
            results.fails(id) && now.of(id) == Some(&TestOutcome::Passed) && !reads_only_the_source(runs, id)
        });
        failing.truncate(3);
        let control = if failing.is_empty() { TestResults::default() } else { runs.control(&failing)? };
        if let Some(test) = failing.iter().find(|id| control.passes(id)) {
            return Ok(Outcome::Noticed(test.clone()));
        } else if !failing.is_empty() || results.is_untried(&TestId::default()) {
            return Ok(Outcome::NotTried);
        } else if results.failed().iter().any(|id| id.is_a_suite() && !now.fails(id)) {
            return Ok(Outcome::NotBuilt);
        }
    }
    Ok(Outcome::Unnoticed)
}

/// Adds findings for the changes that no test notices. Returns each noticed function with the test that notices it.
pub fn check(runs: &SuiteRuns, known: [&TestResults; 2], findings: &mut Findings) -> Result<Vec<String>> {
    let (began, edits, mut noticed) = (Instant::now(), &runs.versions.edits, Vec::new());
    let [mut unnoticed, mut delegating, mut not_built, mut not_tried] = [(); 4].map(|()| Vec::new());
    for (edit, file) in edits
        .iter()
        .map(|edit| (edit, resolve(runs.context.root(), &edit.path)))
        .filter(|(_, file)| file.starts_with(&runs.suite.root))
    {
        for Reversal { name, title, text, may_only_delegate } in reversals(edit, edits, &runs.versions.renames) {
            let version = Version::from([(file.clone(), FileContent::Text(text))]);
            match if began.elapsed() < runs.suite.limit {
                try_one(runs, known, &version, &name)?
            } else {
                Outcome::NotTried
            } {
                Outcome::Noticed(test) => noticed.push(format!("{title}: {test}")),
                Outcome::Unnoticed if may_only_delegate => delegating.push(TestId::new("", &title)),
                Outcome::Unnoticed => unnoticed.push(TestId::new("", &title)),
                Outcome::NotBuilt => not_built.push(TestId::new("", &title)),
                Outcome::NotTried => not_tried.push(TestId::new("", &title)),
            }
        }
    }
    for (rule, functions) in
        [(UNNOTICED, unnoticed), (DELEGATES, delegating), (NOT_BUILT, not_built), (NOT_TRIED, not_tried)]
    {
        findings.add(rule, &functions, &TestResults::default());
    }
    Ok(noticed)
}
