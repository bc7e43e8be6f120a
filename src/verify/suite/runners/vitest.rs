//! Vitest, with a reporter of donewatch's.

use super::events;
use super::names::any_of;
use super::package::{PackageRunner, depends_on};
use super::runner::KnownRunner;
use crate::verify::source::doc_examples::splice_vitest;
use crate::verify::source::language::Language;
use crate::verify::source::manifest::splice_json;

pub const RUNNER: KnownRunner = KnownRunner {
    name: "vitest",
    program: "node",
    language: Language::JavaScript,
    manifests: &["package.json"],
    runs_nested_packages: false,
    call: VITEST.call,
    is_in: |candidate| depends_on("vitest", candidate),
    open: |_, nth| Box::new(PackageRunner { nth, ..VITEST }),
};

const VITEST: PackageRunner = PackageRunner {
    can_narrow: true,
    usual: "vitest",
    nth: 0,
    call: r"vitest(?:\.mjs)?",
    clashing: "--reporter= --outputFile= --bail= --watch --run --update --ui -u",
    settings_files: Some(r"^(vitest\.(.+\.)?(config|setup|workspace)|setupTests|vite\.config)\."),
    splice_package_json: |code, tests| splice_json(code, tests, &["scripts"]),
    splice_source: Some(splice_vitest),
    arguments: |run| {
        let names = any_of(run.names()).map(|names| format!("--testNamePattern={names}$"));
        let reporter = format!("--reporter={}", events::place_reporter(run, include_str!("reporters/vitest.mjs"))?);
        Ok(run.suites().into_iter().chain(names).chain([reporter, "--run".into(), "--bail=0".into()]).collect())
    },
    read: |run, _| events::read(run),
};
