//! The kinds of check. A new kind is a file here and a line in `kinds!`.

mod changed;
mod command;
mod diff;
mod file;
mod http;
mod junit;
mod kind;
mod lint;
mod markdown;
mod pages;
mod rows;
mod same_values;
mod scope;
mod stranger;
mod table;
mod tests;
mod unchanged;

use anyhow::Result;
pub use kind::{Contract, Kind};
pub use lint::Lint;
use schemars::{Schema, SchemaGenerator};
use serde::Deserialize;
pub use tests::Tests;
use toml::de::ValueDeserializer;

use crate::storage::config::Pattern;
use crate::verify::contract::{CheckSpec, ReadFile};

macro_rules! kinds {
    ($($name:ident::$keys:ident),* $(,)?) => {
        impl CheckSpec for Box<dyn Kind> {
            fn kinds() -> Vec<&'static str> {
                vec![$(stringify!($name)),*]
            }

            fn parse(kind: &str, keys: ValueDeserializer) -> Result<Self, toml::de::Error> {
                match kind {
                    $(stringify!($name) => Ok(Box::new($name::$keys::deserialize(keys)?)),)*
                    _ => Err(serde::de::Error::custom("unknown kind")),
                }
            }

            fn service(&self) -> Option<&str> {
                self.needs().service
            }

            fn prepare(&mut self, read: &mut ReadFile) -> Result<()> {
                self.needs().output.map(Pattern::new).transpose().map_err(anyhow::Error::msg)?;
                Kind::prepare(self.as_mut(), read)
            }
        }

        /// The JSON Schema of each kind's keys.
        pub fn schemas(generator: &mut SchemaGenerator) -> Vec<(&'static str, Schema)> {
            vec![$((stringify!($name), <$name::$keys as schemars::JsonSchema>::json_schema(generator))),*]
        }
    };
}

kinds![
    changed::Changed,
    scope::Scope,
    unchanged::Unchanged,
    diff::Diff,
    tests::Tests,
    lint::Lint,
    command::Command,
    file::File,
    markdown::Markdown,
    table::Table,
    junit::Junit,
    http::Http,
];
