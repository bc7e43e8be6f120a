//! Vitest, whose JSON report is Jest's.

use super::jest;
use super::names::any_of;
use super::package::PackageRunner;
use super::runner::KnownRunner;

pub const RUNNER: KnownRunner =
    KnownRunner { name: "vitest", program: "node", rank_in: |root| VITEST.rank_in(root), open: |_| Box::new(VITEST) };

const VITEST: PackageRunner = PackageRunner {
    can_narrow: true,
    usual: "vitest",
    call: r"vitest(?:\.mjs)?",
    clashing: r"--(?:reporter|outputFile\S*|bail) [^-\s]\S*|--(?:reporter|outputFile[.\w]*|bail|watch|run|update|ui)|-u",
    arguments: |call| {
        let names = any_of(call.names()).map(|names| format!("--testNamePattern={names}$"));
        let report = format!("--outputFile={}", call.report());
        let flags = ["--run", "--reporter=json", "--bail=0"].map(String::from);
        call.suites().into_iter().chain(names).chain([report]).chain(flags).collect()
    },
    read: jest::read,
};
