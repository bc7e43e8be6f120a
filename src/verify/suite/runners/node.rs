//! `node --test`, with a reporter of donewatch's.

use super::events;
use super::names::is_a_test_file;
use super::package::PackageRunner;
use super::runner::KnownRunner;
use crate::verify::source::language::{Language, language_of};
use crate::verify::source::manifest::splice_json;
use crate::verify::source::scripts::{package_steps, text_of};

pub const RUNNER: KnownRunner = KnownRunner {
    name: "node",
    program: "node",
    language: Language::JavaScript,
    manifests: &["package.json"],
    runs_nested_packages: false,
    call: NODE.call,
    is_in: |candidate| {
        candidate
            .files
            .iter()
            .filter(|file| is_a_test_file(file) && language_of(file) == Some(Language::JavaScript))
            .take(5)
            .any(|file| text_of(candidate.folder, &file.to_string_lossy()).contains("node:test"))
            && package_steps(candidate.folder, "test").is_empty()
    },
    open: |_, nth| Box::new(PackageRunner { nth, ..NODE }),
};

const NODE: PackageRunner = PackageRunner {
    can_narrow: false,
    usual: "node --test",
    nth: 0,
    call: r"(?:node|tsx)(?: \S+)*? --test",
    clashing: "--test-reporter= --test-reporter-destination= --watch",
    settings_files: None,
    splice_package_json: |code, tests| splice_json(code, tests, &["scripts"]),
    splice_source: None,
    arguments: |run| {
        let reporter = events::place_reporter(run, include_str!("reporters/node.mjs"))?;
        Ok(vec![format!("--test-reporter={reporter}"), format!("--test-reporter-destination={}", run.report())])
    },
    read: |run, _| events::read(run),
};
