//! The types of a loaded contract. This module does not know the kinds of check: callers supply them as a `CheckSpec`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::de::ValueDeserializer;

use crate::core::record::{Policy, sha256_hex};
use crate::storage::config::{CommandLine, SourceFile, TimeSpan};

/// The `origin` of a contract that is made from the commands of `run --check`.
pub const COMMAND_LINE: &str = "--check";

/// A loaded contract, whose checks have the type `K`.
pub struct ContractOf<K> {
    pub frozen: FrozenContract,
    pub description: Option<String>,
    pub policy: Policy,
    pub on_missing: OnMissing,
    pub max_blocks: u32,
    pub tell_agent: bool,
    pub needs_change: bool,
    pub services: Vec<Service>,
    pub checks: Vec<Check<K>>,
}

/// A `[[service]]` is a server that donewatch starts from the current files, and ends after the last check.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Service {
    /// Its name. Commands and tests get its address as `DONEWATCH_SERVICE_NAME`.
    pub name: String,
    /// The command that starts it. It gets a free port as `PORT`, and in place of `{port}`.
    pub run: CommandLine,
    /// A path that answers 2xx or 3xx once it is ready. Default: the port accepts a connection.
    pub ready: Option<String>,
    /// The folder in which it runs. Default: the root.
    pub cwd: Option<String>,
    /// Variables to add to its environment.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// How long it may take to be ready. Default: 1m.
    pub timeout: Option<TimeSpan>,
}

pub struct Check<K> {
    pub name: String,
    pub kind: &'static str,
    pub spec: K,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnMissing {
    /// The session ends as `outcome_missing`.
    #[default]
    Report,
    /// The failure goes back to the agent, which works on.
    Block,
}

/// The keys of a check other than `name` and `kind`.
pub trait CheckSpec: Sized {
    fn kinds() -> Vec<&'static str>;

    /// Returns the name of the contract's service that the check calls, if it calls one.
    fn service(&self) -> Option<&str>;

    fn parse(kind: &str, keys: ValueDeserializer) -> Result<Self, toml::de::Error>;

    /// Reads the files that the check refers to, and rejects keys that make no sense together.
    fn prepare(&mut self, read: &mut ReadFile) -> anyhow::Result<()>;
}

/// The text of a contract and of all the files that it refers to.
/// Loading from it gives the same contract again, whatever is on disk.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FrozenContract {
    pub task: String,
    pub contracts: BTreeMap<String, SourceFile>,
    pub files: BTreeMap<String, SourceFile>,
}

impl FrozenContract {
    pub fn is_of_the_command_line(&self) -> bool {
        self.contracts.values().any(|source| source.origin == COMMAND_LINE)
    }

    /// Hashes what the contract asks for. Comments, spacing, the order of keys and the description do not count.
    pub fn meaning(&self) -> String {
        let contracts = self.contracts.iter().map(|(name, source)| (name, meaning_of(&source.text)));
        let files = self.files.iter().map(|(name, source)| (name, &source.text));
        sha256_hex(serde_json::json!([self.task, Vec::from_iter(contracts), Vec::from_iter(files)]).to_string())
    }

    /// Hashes the exact text of the contract and its files. Where a file was found does not count.
    pub fn hash(&self) -> String {
        let texts = |sources: &BTreeMap<String, SourceFile>| -> Vec<[String; 2]> {
            sources.iter().map(|(name, source)| [name.clone(), source.text.clone()]).collect()
        };
        sha256_hex(serde_json::json!([self.task, texts(&self.contracts), texts(&self.files)]).to_string())
    }
}

/// Reads a file, and makes it part of the contract. It returns None if there is no such file.
pub type ReadFile<'a> = dyn FnMut(&str) -> anyhow::Result<Option<SourceFile>> + 'a;

/// Returns the keys and values of a contract's file, without its description. Invalid TOML is returned as plain text.
pub fn meaning_of(text: &str) -> serde_json::Value {
    let Ok(mut keys) = text.parse::<toml::Table>() else { return text.into() };
    keys.remove("description");
    let mut meaning = serde_json::json!(keys);
    meaning.sort_all_objects();
    meaning
}
