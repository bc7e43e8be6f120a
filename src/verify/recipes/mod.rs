//! The contracts in verifiers/, ready for a project.

mod schema;
mod toolchain;

pub use schema::{SCHEMA_FILE, contract_schema};
pub use toolchain::Toolchain;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Recipe {
    /// The code changed, and its tests still run and pass
    Code,
    /// As `code`, with a new test
    Bugfix,
    /// The docs changed, and every local link holds
    Docs,
    /// A table has every row of its source
    DataExport,
    /// As `code`, and an endpoint's answer fits a schema
    Api,
    /// A file is built, and signed by an allowed key
    SignedArtifact,
}

impl Recipe {
    pub fn text(self) -> &'static str {
        match self {
            Self::Code => include_str!("../../../verifiers/code.toml"),
            Self::Bugfix => include_str!("../../../verifiers/bugfix.toml"),
            Self::Docs => include_str!("../../../verifiers/docs.toml"),
            Self::DataExport => include_str!("../../../verifiers/data-export.toml"),
            Self::Api => include_str!("../../../verifiers/api.toml"),
            Self::SignedArtifact => include_str!("../../../verifiers/signed-artifact.toml"),
        }
    }

    pub fn extends(self) -> Option<Self> {
        matches!(self, Self::Bugfix | Self::Api).then_some(Self::Code)
    }

    /// Its paths or address are examples, for the user to replace.
    pub fn has_examples(self) -> bool {
        matches!(self, Self::DataExport | Self::Api | Self::SignedArtifact)
    }
}
