//! `node --test`, with its JUnit reporter, which needs Node 20.8. That does not tell a test's file in every version.

use anyhow::{Context, Result};

use super::package::{Tool, without_frames};
use super::{Call, RunnerName, junit};
use crate::verify::suite::results::{Outcome, Results};

const SUITE: &str = "node";

pub const NODE: Tool = Tool {
    name: RunnerName::Node,
    usual: "node --test",
    call: r"(?:node|tsx)(?: \S+)*? --test",
    clashing: r"--test-reporter(?:-destination)? \S+|--test-reporter-destination|--test-reporter|--watch",
    arguments: |call| vec!["--test-reporter=junit".into(), format!("--test-reporter-destination={}", call.report())],
    read,
};

fn read(call: &Call, _printed: &str) -> Result<Results> {
    let mut results = Results::default();
    for case in junit::cases(call.report().as_ref()).context("node wrote no report")? {
        // A file stands as a test where it has none, or fails outside them.
        let is_a_file = case.suites.is_empty() && call.folder.join(&case.name).is_file();
        let name = [&case.suites[..], std::slice::from_ref(&case.name)].concat().join(" ");
        match &case.failure {
            Some(message) if is_a_file => results.add(SUITE, "", Outcome::failed(&format!("{name}: {message}"))),
            None if is_a_file => {}
            // A `todo` may fail.
            _ if case.is_skipped => results.add(SUITE, &name, Outcome::Skipped),
            Some(message) => results.add(SUITE, &name, Outcome::failed(&without_frames(message))),
            None => results.add(SUITE, &name, Outcome::Passed),
        }
    }
    Ok(results)
}
