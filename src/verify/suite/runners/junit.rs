//! Any command that writes JUnit XML.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::names::{file_name, usual_role};
use super::runner::{Invocation, Role, TestRun, TestRunner};
use crate::storage::config::CommandLine;
use crate::verify::check::{Case, TestReport, read_text};
use crate::verify::suite::results::{TestOutcome, TestResults};
use crate::work::baseline::find;
use crate::work::tree::FileStamp;

pub struct Junit<'a> {
    pub run: CommandLine,
    /// The path of the report, or a glob for several.
    pub report: &'a str,
}

pub fn cases(report: &Path) -> Result<Vec<Case>> {
    Ok(TestReport::parse(&read_text(report)?)?.cases)
}

pub fn outcome(case: &Case) -> TestOutcome {
    match &case.failure {
        Some(message) => TestOutcome::failed(message),
        None if case.is_skipped => TestOutcome::Skipped,
        None => TestOutcome::Passed,
    }
}

impl Junit<'_> {
    fn stamps(&self, run: &TestRun) -> Result<Vec<(String, Option<FileStamp>)>> {
        Ok(find(run.folder, self.report)?.into_iter().map(|it| (it.name, FileStamp::at(&it.path))).collect())
    }
}

impl TestRunner for Junit<'_> {
    fn name(&self) -> String {
        format!("`{}`", self.run)
    }

    fn role(&self, path: &Path) -> Role {
        usual_role(path)
    }

    fn can_narrow(&self) -> bool {
        false
    }

    fn command(&self, run: &TestRun) -> Result<Invocation> {
        // The existing reports are recorded, so that one from an earlier run is not taken for this run's.
        fs_err::write(run.report(), serde_json::to_vec(&self.stamps(run)?)?)?;
        Ok(Invocation { line: self.run.clone(), env: Vec::new() })
    }

    fn read(&self, run: &TestRun, _printed: &str) -> Result<TestResults> {
        let earlier: Vec<(String, Option<FileStamp>)> = serde_json::from_slice(&fs_err::read(run.report())?)?;
        let written: Vec<_> = self.stamps(run)?.into_iter().filter(|it| !earlier.contains(it)).collect();
        ensure!(!written.is_empty(), "it did not write {}", self.report);
        read_files(written.into_iter().map(|(name, _)| run.folder.join(name)))
    }
}

pub fn read_files(reports: impl IntoIterator<Item = PathBuf>) -> Result<TestResults> {
    let mut results = TestResults::default();
    for file in reports {
        let name = file_name(&file).to_owned();
        let report = read_text(&file).and_then(|text| TestReport::parse(&text)).context(name.clone())?;
        for case in &report.cases {
            let suite = if case.class.is_empty() { case.suites.last().unwrap_or(&name) } else { &case.class };
            results.add(suite, &case.name, outcome(case));
        }
        if report.cases.iter().all(|case| case.failure.is_none()) && !report.failures.is_empty() {
            results.add(&name, "", TestOutcome::failed(&format!("failed: {}", report.failures.join(", "))));
        }
    }
    Ok(results)
}
