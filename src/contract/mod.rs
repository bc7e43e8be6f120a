//! Contracts: how a prompt names one, where it is found, how it is read, and whether it may run.
//! What each kind of check means is not known here: callers bring that as a `CheckSpec`.

mod approval;
mod load;
mod naming;
mod parse;
mod shelf;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::de::ValueDeserializer;

pub use approval::{approve, approved_at};
pub use load::{ReadFile, load};
pub use naming::{Arguments, Markup, Naming};
pub use parse::Header;
pub use shelf::{AtCommit, FOLDER, Folders, Shelf};

use crate::config::Source;
use crate::record::{Policy, sha256_hex};

/// The origin of a contract that is only the commands of `run --check`.
pub const COMMAND_LINE: &str = "--check";

pub struct Contract<K> {
    pub frozen: Frozen,
    pub description: Option<String>,
    pub policy: Policy,
    pub on_missing: OnMissing,
    pub max_blocks: u32,
    pub checks: Vec<Check<K>>,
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

    fn parse(kind: &str, keys: ValueDeserializer) -> Result<Self, toml::de::Error>;

    /// Reads the files that it refers to, and rejects keys that make no sense together.
    fn prepare(&mut self, read: &mut ReadFile) -> anyhow::Result<()>;
}

/// The text of a contract and of all that it refers to. It loads the same contract again, whatever is on disk.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Frozen {
    pub task: String,
    pub contracts: BTreeMap<String, Source>,
    pub files: BTreeMap<String, Source>,
}

impl Frozen {
    pub fn is_of_the_command_line(&self) -> bool {
        self.contracts.values().any(|source| source.origin == COMMAND_LINE)
    }

    /// Where a file was found does not count, so worktrees share an approval.
    pub fn hash(&self) -> String {
        let texts = |sources: &BTreeMap<String, Source>| -> Vec<[String; 2]> {
            sources.iter().map(|(name, source)| [name.clone(), source.text.clone()]).collect()
        };
        sha256_hex(serde_json::json!([self.task, texts(&self.contracts), texts(&self.files)]).to_string())
    }
}
