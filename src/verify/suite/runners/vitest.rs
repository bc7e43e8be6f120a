//! Vitest, whose JSON report is Jest's.

use super::package::Tool;
use super::{RunnerName, any_of, jest};

pub const VITEST: Tool = Tool {
    name: RunnerName::Vitest,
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
