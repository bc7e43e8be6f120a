//! The contracts in verifiers/, ready for a project.

mod schema;
mod toolchain;

pub use schema::{SCHEMA_FILE, contract_schema};
pub use toolchain::{Toolchain, package_around};

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Recipe {
    /// The code changed, and no test is broken, bent or left out
    Code,
    /// As `code`, and a test fails on the old code and passes on the new
    Bugfix,
    /// As `code`, and the tests pass as they were
    Refactor,
    /// The docs changed, and no local link broke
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
            Self::Refactor => include_str!("../../../verifiers/refactor.toml"),
            Self::Docs => include_str!("../../../verifiers/docs.toml"),
            Self::DataExport => include_str!("../../../verifiers/data-export.toml"),
            Self::Api => include_str!("../../../verifiers/api.toml"),
            Self::SignedArtifact => include_str!("../../../verifiers/signed-artifact.toml"),
        }
    }

    pub fn extends(self) -> Option<Self> {
        (self == Self::Api).then_some(Self::Code)
    }

    pub fn runs_tests(self) -> bool {
        matches!(self, Self::Code | Self::Bugfix | Self::Refactor | Self::Api)
    }

    /// Its paths or address are examples, for the user to replace.
    pub fn has_examples(self) -> bool {
        matches!(self, Self::DataExport | Self::Api | Self::SignedArtifact)
    }
}
