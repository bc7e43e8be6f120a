//! The test runners. A new one is a file here and a line in `ALL`.

mod cargo;
mod go;
mod jest;
mod junit;
mod mocha;
mod names;
mod node;
mod package;
mod pytest;
mod runner;
mod vitest;

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

pub use junit::Junit;
pub use names::is_a_test_file;
pub use package::test_script;
use runner::KnownRunner;
pub use runner::{Invocation, Role, Script, TestRun, TestRunner};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};

/// In the order of preference.
const ALL: &[KnownRunner] =
    &[cargo::RUNNER, go::RUNNER, vitest::RUNNER, jest::RUNNER, mocha::RUNNER, node::RUNNER, pytest::RUNNER];

#[derive(Clone, Copy)]
pub struct RunnerName(pub &'static KnownRunner);

pub fn has_a_manifest(folder: &Path) -> bool {
    ALL.iter().flat_map(|runner| runner.manifests).any(|name| folder.join(name).exists())
}

impl RunnerName {
    pub fn all_in(root: &Path) -> Vec<Self> {
        let found: Vec<_> = ALL.iter().filter_map(|runner| Some((runner, (runner.rank_in)(root)?))).collect();
        let best = |program| found.iter().filter(|it| it.0.program == program).min_by_key(|it| it.1);
        let wins = |runner: &&KnownRunner| best(runner.program).is_some_and(|it| it.0.name == runner.name);
        ALL.iter().filter(wins).map(Self).collect()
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
        json_schema!({"description": "In the order of preference.", "type": "string", "enum": names})
    }
}
