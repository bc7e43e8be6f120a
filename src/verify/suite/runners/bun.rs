//! `bun test`, with its JUnit reporter.

use anyhow::{Context, Result, ensure};

use super::junit;
use super::package::{PackageRunner, has_tests};
use super::runner::{KnownRunner, TestRun};
use crate::verify::source::language::Language;
use crate::verify::source::manifest::splice_json;
use crate::verify::suite::results::TestResults;

pub const RUNNER: KnownRunner = KnownRunner {
    name: "bun",
    program: "bun",
    language: Language::JavaScript,
    manifests: &["package.json"],
    runs_nested_packages: false,
    call: BUN.call,
    is_in: |candidate| {
        ["bun.lock", "bun.lockb", "bunfig.toml"].iter().any(|name| candidate.has(name)) && has_tests(candidate)
    },
    open: |_, nth| Box::new(PackageRunner { nth, ..BUN }),
};

const BUN: PackageRunner = PackageRunner {
    can_narrow: true,
    usual: "bun test",
    nth: 0,
    call: "bun test",
    clashing: "--reporter= --reporter-outfile= --bail --watch --update-snapshots -u",
    settings_files: Some(r"^bunfig\.toml$"),
    splice_package_json: |code, tests| splice_json(code, tests, &["scripts"]),
    splice_source: None,
    arguments: |run| {
        let files = run.suites().into_iter().map(|file| format!("./{file}"));
        Ok(files.chain(["--reporter=junit".into(), format!("--reporter-outfile={}", run.report())]).collect())
    },
    read,
};

fn read(run: &TestRun, _printed: &str) -> Result<TestResults> {
    let mut results = TestResults::default();
    for case in junit::cases(run.report().as_ref()).context("bun wrote no report")? {
        let (file, titles) = case.suites.split_first().context("a test in bun's report has no file")?;
        let name = if case.name == "(unhandled error)" {
            String::new()
        } else {
            [titles, std::slice::from_ref(&case.name)].concat().join(" ")
        };
        results.add(file, &name, junit::outcome(&case));
    }
    // Older versions of bun leave a file that does not load out of the report.
    ensure!(run.exit == Some(0) || !results.failed().is_empty(), "a file did not load, or failed outside its tests");
    Ok(results)
}
