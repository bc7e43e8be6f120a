//! The test runners. A new one is an entry in `described.rs` or a file here, and a line in `ALL`.

mod bun;
mod cargo;
mod described;
mod events;
mod exit_status;
mod go;
mod jest;
mod junit;
mod mocha;
mod names;
mod node;
mod package;
mod pytest;
mod reports;
mod runner;
mod unittest;
mod vitest;

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

pub use exit_status::{ExitStatus, test_command};
pub use junit::Junit;
pub use names::is_a_test_file;
pub use package::{calls_in, with_npx};
use runner::KnownRunner;
pub use runner::{Candidate, Invocation, Role, Script, TestRun, TestRunner};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};

use crate::core::words::pattern;
use crate::platform::files::names_in;

/// The known runners, in order of preference. For each language, the first one that a project appears to use is chosen.
const ALL: &[KnownRunner] = &[
    cargo::NEXTEST,
    cargo::RUNNER,
    go::RUNNER,
    vitest::RUNNER,
    jest::RUNNER,
    mocha::RUNNER,
    node::RUNNER,
    bun::RUNNER,
    unittest::DJANGO,
    unittest::RUNNER,
    pytest::RUNNER,
    described::CTEST,
    described::MAVEN,
    described::GRADLE,
    described::RSPEC,
    described::MINITEST,
    described::PHPUNIT,
    described::DOTNET,
];

#[derive(Clone, Copy)]
pub struct RunnerName(pub &'static KnownRunner);

pub fn has_a_manifest(folder: &Path) -> bool {
    names_in(folder).unwrap_or_default().iter().any(|name| RunnerName::all().any(|runner| runner.is_its_manifest(name)))
}

impl RunnerName {
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        ALL.iter().map(Self)
    }

    pub fn is_its_manifest(self, file_name: &str) -> bool {
        self.0
            .manifests
            .iter()
            .any(|name| name.strip_prefix('*').map_or(*name == file_name, |ending| file_name.ends_with(ending)))
    }

    /// Returns the runner that a command line calls.
    pub fn called_by(line: &str) -> Option<Self> {
        Self::all().find(|runner| {
            !runner.0.call.is_empty() && pattern(&format!(r"(?:^|[\s/])(?:{})(?:\s|$)", runner.0.call)).is_match(line)
        })
    }
}

impl fmt::Display for RunnerName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.name)
    }
}

impl<'de> Deserialize<'de> for RunnerName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let typed = String::deserialize(deserializer)?;
        ALL.iter().find(|runner| runner.name.eq_ignore_ascii_case(typed.trim())).map(Self).ok_or_else(|| {
            let names: Vec<_> = ALL.iter().map(|runner| format!("`{}`", runner.name)).collect();
            de::Error::custom(format!("unknown value `{typed}`, expected one of {}", names.join(", ")))
        })
    }
}

impl JsonSchema for RunnerName {
    fn schema_name() -> Cow<'static, str> {
        "RunnerName".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let names = Vec::from_iter(ALL.iter().map(|runner| runner.name));
        json_schema!({"description": "In the order of preference. ", "type": "string", "enum": names})
    }
}
