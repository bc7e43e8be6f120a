//! `node --test`, with its JUnit reporter, which needs Node 20.8. That does not tell a test's file in every version.

use anyhow::{Context, Result};

use super::junit;
use super::package::{PackageRunner, without_frames};
use super::runner::{KnownRunner, TestRun};
use crate::verify::source::manifest::splice_json;
use crate::verify::suite::results::{TestOutcome, TestResults};

const SUITE: &str = "node";

pub const RUNNER: KnownRunner = KnownRunner {
    name: "node",
    program: "node",
    manifests: &["package.json"],
    rank_in: |root| NODE.rank_in(root),
    open: |_| Box::new(NODE),
};

const NODE: PackageRunner = PackageRunner {
    can_narrow: false,
    usual: "node --test",
    run: r"(?:node|tsx)(?: \S+)*? --test",
    clashing: r"--test-reporter(?:-destination)? \S+|--test-reporter-destination|--test-reporter|--watch",
    settings_files: None,
    splice_package_json: |code, tests| splice_json(code, tests, &["scripts"]),
    arguments: |run| vec!["--test-reporter=junit".into(), format!("--test-reporter-destination={}", run.report())],
    read,
};

fn read(run: &TestRun, _printed: &str) -> Result<TestResults> {
    let mut results = TestResults::default();
    for case in junit::cases(run.report().as_ref()).context("node wrote no report")? {
        // A file stands as a test where it has none, or fails outside them.
        let is_a_file = case.suites.is_empty() && run.folder.join(&case.name).is_file();
        let name = [&case.suites[..], std::slice::from_ref(&case.name)].concat().join(" ");
        match &case.failure {
            Some(message) if is_a_file => results.add(SUITE, "", TestOutcome::failed(&format!("{name}: {message}"))),
            None if is_a_file => {}
            // A `todo` may fail.
            _ if case.is_skipped => results.add(SUITE, &name, TestOutcome::Skipped),
            Some(message) => results.add(SUITE, &name, TestOutcome::failed(&without_frames(message))),
            None => results.add(SUITE, &name, TestOutcome::Passed),
        }
    }
    Ok(results)
}
