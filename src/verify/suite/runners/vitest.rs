//! Vitest, whose JSON report is Jest's.

use super::jest;
use super::names::any_of;
use super::package::PackageRunner;
use super::runner::KnownRunner;
use crate::verify::source::manifest::splice_json;

pub const RUNNER: KnownRunner = KnownRunner {
    name: "vitest",
    program: "node",
    manifests: &["package.json"],
    rank_in: |root| VITEST.rank_in(root),
    open: |_| Box::new(VITEST),
};

const VITEST: PackageRunner = PackageRunner {
    can_narrow: true,
    usual: "vitest",
    run: r"vitest(?:\.mjs)?",
    clashing: r"--(?:reporter|outputFile\S*|bail) [^-\s]\S*|--(?:reporter|outputFile[.\w]*|bail|watch|run|update|ui)|-u",
    settings_files: Some(r"^(vitest\.(.+\.)?(config|setup|workspace)|setupTests|vite\.config)\."),
    splice_package_json: |code, tests| splice_json(code, tests, &["scripts"]),
    arguments: |run| {
        let names = any_of(run.names()).map(|names| format!("--testNamePattern={names}$"));
        let report = format!("--outputFile={}", run.report());
        let flags = ["--run", "--reporter=json", "--bail=0"].map(String::from);
        run.suites().into_iter().chain(names).chain([report]).chain(flags).collect()
    },
    read: jest::read,
};
