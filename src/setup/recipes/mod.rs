//! Fits the ready-made contracts in verifiers/ to a project.

mod batch_file;
mod docs;
mod start_command;
mod toolchain;

use std::path::Path;

use anyhow::Result;
pub use batch_file::batch_file;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};
use toolchain::Toolchain;
pub use toolchain::package_around;

use crate::verify::check::RunOptions;
use crate::verify::contract::Header;
use crate::verify::judge::with_work_in;
use crate::verify::kinds::{Contract, schemas};

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Recipe {
    /// A file changed, and no test was broken, weakened or skipped
    Code,
    /// Like `code`, and a test must fail without the fix and pass with it
    Bugfix,
    /// Like `code`, and each changed function needs a test that fails without the change
    Feature,
    /// Like `code`, and the old tests must pass unchanged
    Refactor,
    /// The docs changed, no page lost its text, and no link broke
    Docs,
    /// A table has every row of its source
    DataExport,
    /// Like `code`, and an endpoint's response must match a schema
    Api,
    /// A file is built, and signed by an allowed key
    SignedArtifact,
}

impl Recipe {
    pub fn text(self) -> &'static str {
        match self {
            Self::Code => include_str!("../../../verifiers/code.toml"),
            Self::Bugfix => include_str!("../../../verifiers/bugfix.toml"),
            Self::Feature => include_str!("../../../verifiers/feature.toml"),
            Self::Refactor => include_str!("../../../verifiers/refactor.toml"),
            Self::Docs => include_str!("../../../verifiers/docs.toml"),
            Self::DataExport => include_str!("../../../verifiers/data-export.toml"),
            Self::Api => include_str!("../../../verifiers/api.toml"),
            Self::SignedArtifact => include_str!("../../../verifiers/signed-artifact.toml"),
        }
    }

    fn runs_tests(self) -> bool {
        matches!(self, Self::Code | Self::Bugfix | Self::Feature | Self::Refactor | Self::Api)
    }

    /// Tries the project's tools, and returns the recipe's text for this project and the lines to show the user.
    pub fn fitted_to(self, contract: &Contract, root: &Path, options: RunOptions) -> Result<(String, Vec<String>)> {
        if !self.runs_tests() && self != Self::Docs {
            return Ok((self.text().into(), Vec::new()));
        }
        with_work_in(root, None, contract, options, |mut work| {
            let seen = work.observe(&|_| false)?;
            let context = work.context(&seen);
            if self == Self::Docs {
                return docs::fitted(self.text(), &context);
            }
            let toolchain = Toolchain::try_out(&context)?;
            let text = toolchain.fill(self.text());
            Ok((if self == Self::Api { start_command::fill(&text, &context)? } else { text }, toolchain.lines))
        })
    }

    /// Whether the recipe holds example paths or an example address, which the user must replace.
    pub fn has_examples(self) -> bool {
        matches!(self, Self::DataExport | Self::Api | Self::SignedArtifact)
    }
}

pub fn contract_schema() -> String {
    let mut generator = SchemaSettings::draft07().into_generator();
    let checks: Vec<_> = schemas(&mut generator).into_iter().map(|(kind, keys)| check(kind, keys.into())).collect();
    let mut schema = Value::from(generator.into_root_schema_for::<Header>());
    schema["title"] = "donewatch contract".into();
    schema["properties"]["check"] = json!({"description": "The checks that must pass. Write `[[check]]` above each one.", "type": "array", "items": {"oneOf": checks}});
    schema.sort_all_objects();
    format!("{schema:#}\n")
}

fn check(kind: &str, mut schema: Value) -> Value {
    schema["properties"]["name"] = json!({"description": "What to call this check.", "type": "string"});
    schema["properties"]["kind"] = json!({"description": schema["description"], "const": kind});
    let mut required = vec!["name".into(), "kind".into()];
    required.extend(schema["required"].as_array().into_iter().flatten().cloned());
    schema["required"] = Value::Array(required);
    schema
}
