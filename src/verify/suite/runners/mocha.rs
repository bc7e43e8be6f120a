//! Mocha, with its JSON reporter. The report is read from the end of the output, after all that the tests printed,
//! since the reporter cannot write to a file before version 9.1.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::names::{any_of, without_frames};
use super::package::{PackageRunner, depends_on};
use super::runner::{KnownRunner, TestRun};
use crate::verify::source::language::Language;
use crate::verify::source::manifest::splice_json;
use crate::verify::suite::results::{TestOutcome, TestResults};

pub const RUNNER: KnownRunner = KnownRunner {
    name: "mocha",
    program: "node",
    language: Language::JavaScript,
    manifests: &["package.json"],
    runs_nested_packages: false,
    call: MOCHA.call,
    is_in: |candidate| depends_on("mocha", candidate),
    open: |_, nth| Box::new(PackageRunner { nth, ..MOCHA }),
};

const MOCHA: PackageRunner = PackageRunner {
    can_narrow: true,
    usual: "mocha",
    nth: 0,
    call: r"(?:_|ts-)?mocha(?:\.js)?(?: --)?",
    clashing: "--reporter= -R= --reporter-option= --reporter-options= -O= --bail --watch -b -w",
    settings_files: Some(r"^(\.mocharc|mocha\.opts$)"),
    splice_package_json: |code, tests| splice_json(code, tests, &["scripts", "mocha"]),
    splice_source: None,
    arguments: |run| {
        let names = any_of(run.names()).map(|names| format!("--grep=/^{names}$/"));
        // `.only` is forbidden, since Mocha's report does not list the tests that it leaves out.
        Ok(names.into_iter().chain(["--reporter=json", "--no-bail", "--forbid-only"].map(String::from)).collect())
    },
    read,
};

#[derive(Deserialize)]
struct MochaReport {
    passes: Vec<Test>,
    pending: Vec<Test>,
    failures: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    full_title: String,
    file: Option<String>,
    #[serde(default)]
    err: Value,
}

fn read(_call: &TestRun, printed: &str) -> Result<TestResults> {
    let text = &printed[printed.rfind("{\n  \"stats\": {").context("mocha printed no report")?..];
    let report = MochaReport::deserialize(&mut serde_json::Deserializer::from_str(text))?;
    let mut results = TestResults::default();
    let mut add =
        |test: &Test, outcome| results.add(test.file.as_deref().unwrap_or("mocha"), &test.full_title, outcome);
    report.passes.iter().for_each(|test| add(test, TestOutcome::Passed));
    report.pending.iter().for_each(|test| add(test, TestOutcome::Skipped));
    for test in &report.failures {
        let message = test.err["stack"].as_str().or(test.err["message"].as_str()).unwrap_or_default();
        add(test, TestOutcome::failed(&without_frames(message)));
    }
    Ok(results)
}
