//! Jest, with its JSON report.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::names::{any_of, without_frames};
use super::package::{PackageRunner, depends_on};
use super::runner::{KnownRunner, TestRun};
use crate::core::words::pattern;
use crate::platform::files::read_json;
use crate::verify::source::language::Language;
use crate::verify::source::manifest::splice_json;
use crate::verify::suite::results::{TestOutcome, TestResults};

pub const RUNNER: KnownRunner = KnownRunner {
    name: "jest",
    program: "node",
    language: Language::JavaScript,
    manifests: &["package.json"],
    runs_nested_packages: false,
    call: JEST.call,
    is_in: |candidate| depends_on("jest", candidate),
    open: |_, nth| Box::new(PackageRunner { nth, ..JEST }),
};

const JEST: PackageRunner = PackageRunner {
    can_narrow: true,
    usual: "jest",
    nth: 0,
    call: r"jest(?:\.js)?|react-scripts test",
    clashing: "--watchAll --watch --bail --json --outputFile= --onlyChanged --updateSnapshot -u",
    settings_files: Some(r"^(jest\.(.+\.)?(config|setup)|setupTests)\."),
    splice_package_json: |code, tests| splice_json(code, tests, &["scripts", "jest"]),
    splice_source: None,
    arguments: |run| {
        let files = run.suites().into_iter().filter_map(|file| any_of([file.as_str()].into_iter()));
        let names = any_of(run.names()).map(|names| format!("--testNamePattern=^{names}$"));
        let report = format!("--outputFile={}", run.report());
        Ok(files.chain(names).chain([report]).chain(["--json", "--ci", "--bail=0"].map(String::from)).collect())
    },
    read,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestReport {
    test_results: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: String,
    status: String,
    #[serde(default)]
    message: String,
    assertion_results: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    full_name: String,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

fn read(run: &TestRun, _printed: &str) -> Result<TestResults> {
    let report: JestReport = read_json(run.report().as_ref()).ok().context("it wrote no report")?;
    let mut results = TestResults::default();
    // Jest reports a test that is marked as failing as passed when it fails.
    let marked = pattern(r#"\.(?:fails|failing)\(\s*["'`](.+?)["'`]\s*,"#);
    for file in report.test_results {
        let source = std::fs::read_to_string(&file.name).unwrap_or_default();
        let meant_to_fail: Vec<_> = marked.captures_iter(&source).map(|it| it[1].to_owned()).collect();
        if file.status == "failed" && file.assertion_results.iter().all(|test| test.status != "failed") {
            results.add(&file.name, "", TestOutcome::failed(&file.message));
        }
        for test in file.assertion_results {
            let outcome = match test.status.as_str() {
                "passed" if !meant_to_fail.contains(&test.title) => TestOutcome::Passed,
                "failed" => TestOutcome::failed(&without_frames(&test.failure_messages.unwrap_or_default().join("\n"))),
                _ => TestOutcome::Skipped,
            };
            results.add(&file.name, test.full_name.trim(), outcome);
        }
    }
    Ok(results)
}
