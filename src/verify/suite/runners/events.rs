//! Reads the report that donewatch's own reporters write: one line of JSON when a test begins, and one when it ends.

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use serde::Deserialize;

use super::runner::TestRun;
use crate::verify::check::read_text;
use crate::verify::suite::results::{TestOutcome, TestResults};

#[derive(Deserialize)]
struct Event {
    status: Status,
    #[serde(default)]
    suite: String,
    #[serde(default)]
    name: String,
    #[serde(default)]
    message: String,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Status {
    Began,
    Passed,
    Failed,
    Skipped,
    RunEnded,
}

fn events(run: &TestRun) -> Result<Vec<Event>> {
    let text = read_text(run.report().as_ref()).ok().context("the runner wrote no report")?;
    Ok(text.lines().flat_map(serde_json::from_str).collect())
}

pub fn read(run: &TestRun) -> Result<TestResults> {
    ensure!(events(run)?.iter().any(|event| event.status == Status::RunEnded), "the run ended early");
    Ok(read_unfinished(run, false))
}

/// Reads the events so far. If `is_cut_off` is set, a test that began and did not end counts as failed.
pub fn read_unfinished(run: &TestRun, is_cut_off: bool) -> TestResults {
    let (mut results, mut running) = (TestResults::default(), IndexMap::new());
    for Event { status, suite, name, message } in events(run).unwrap_or_default() {
        let outcome = match status {
            Status::Began => {
                running.insert(name, suite);
                continue;
            }
            Status::RunEnded => continue,
            Status::Passed => TestOutcome::Passed,
            Status::Skipped => TestOutcome::Skipped,
            Status::Failed => TestOutcome::failed(&super::names::without_frames(&message)),
        };
        running.shift_remove(&name);
        results.add(&suite, &name, outcome);
    }
    running.iter().filter(|_| is_cut_off).for_each(|(name, suite)| results.add(suite, name, TestOutcome::hanging()));
    results
}

/// Writes a reporter's source to a file beside the report, and returns that file's path.
pub fn place_reporter(run: &TestRun, source: &str) -> Result<String> {
    let file = run.out.join("reporter.mjs");
    fs_err::write(&file, source)?;
    Ok(file.display().to_string())
}
