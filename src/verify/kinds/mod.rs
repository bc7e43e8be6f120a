//! The kinds of check. A new kind is a file here and a line in `kinds!`.

use std::time::Duration;

use anyhow::Result;
use schemars::{Schema, SchemaGenerator};
use serde::Deserialize;
use toml::de::ValueDeserializer;

use super::finding::Finding;
use super::patterns::{Pattern, Patterns};
use super::scene::Scene;
use crate::contract::{CheckSpec, ReadFile};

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

            fn prepare(&mut self, read: &mut ReadFile) -> Result<()> {
                self.output().map(Pattern::new).transpose().map_err(anyhow::Error::msg)?;
                Kind::prepare(self.as_mut(), read)
            }
        }

        /// The JSON Schema of each kind's keys.
        pub fn schemas(generator: &mut SchemaGenerator) -> Vec<(&'static str, Schema)> {
            vec![$((stringify!($name), <$name::$keys as schemars::JsonSchema>::json_schema(generator))),*]
        }
    };
}

mod changed;
mod command;
mod diff;
mod file;
mod http;
mod junit;
mod markdown;
mod rows;
mod scope;
mod table;
pub(super) mod tests;
mod unchanged;

kinds![
    changed::Changed,
    scope::Scope,
    unchanged::Unchanged,
    diff::Diff,
    tests::Tests,
    command::Command,
    file::File,
    markdown::Markdown,
    table::Table,
    junit::Junit,
    http::Http,
];

/// The keys of a check, and how to judge them.
pub trait Kind {
    /// Reads the files that it refers to, which freezes them, and rejects keys that make no sense together.
    fn prepare(&mut self, _read: &mut ReadFile) -> Result<()> {
        Ok(())
    }

    /// What a pass takes, in a line.
    fn expected(&self) -> String;

    /// An `Unmet` error fails the check. Any other error means that it could not be judged.
    fn judge(&self, scene: &Scene) -> Result<Finding>;

    /// The files whose changes it judges. Such checks run first.
    fn patterns(&self) -> Option<&Patterns> {
        None
    }

    /// Whether the baseline must remember the lines of those files.
    fn reads_lines(&self) -> bool {
        false
    }

    /// Whether the baseline must keep the content of dirty files.
    fn needs_the_old_files(&self) -> bool {
        false
    }

    /// The path or glob of what the work must deliver.
    fn output(&self) -> Option<&str> {
        None
    }

    /// Whether a change of any file can make it fail, so that another session's may be the cause.
    fn rests_on_all_files(&self) -> bool {
        self.patterns().is_none() && self.output().is_none()
    }

    /// What it runs, for the user to approve.
    fn command(&self) -> Option<String> {
        None
    }

    /// The programs that it looks for on the hook's PATH.
    fn programs(&self) -> Vec<String> {
        Vec::new()
    }

    /// The longest that it can wait for something else.
    fn time_limit(&self) -> Duration {
        Duration::ZERO
    }
}
