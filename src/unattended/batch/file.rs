//! The keys of a batch's file.

use std::num::NonZeroU32;

use serde::Deserialize;
use toml::Spanned;
use toml::de::Deserializer;

use crate::clients::{AgentCommand, Client, client_named};
use crate::storage::config::{CommandLine, SourceError, SourceFile, TimeSpan, one_or_many};
use crate::verify::contract::Budget;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BatchFile {
    pub parallel: Option<NonZeroU32>,
    pub worktrees: Option<String>,
    pub copy: Vec<Spanned<String>>,
    pub setup: Option<CommandLine>,
    pub agent: Option<Agent>,
    pub agent_command: Option<AgentCommand>,
    /// Arguments for the client, in the tasks that use the batch's own client.
    pub client_args: Vec<String>,
    /// This limit and the next two apply to the batch as a whole.
    pub deadline: Option<TimeSpan>,
    pub budget_usd: Option<Budget>,
    pub budget_tokens: Option<u64>,
    /// This setting and the next two apply to each task that does not set its own.
    pub retries: Option<u32>,
    pub backoff: Option<TimeSpan>,
    pub nudges: Option<u32>,
    #[serde(rename = "task")]
    pub tasks: Vec<Spanned<TaskKeys>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TaskKeys {
    pub name: String,
    pub prompt: Option<String>,
    pub prompt_file: Option<String>,
    pub task: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub check: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub after: Vec<String>,
    pub message: Option<String>,
    pub needs_change: Option<bool>,
    pub agent: Option<Agent>,
    pub agent_command: Option<AgentCommand>,
    /// Arguments for the client, which follow the batch's `client_args`.
    pub client_args: Vec<String>,
    pub deadline: Option<TimeSpan>,
    pub budget_usd: Option<Budget>,
    pub budget_tokens: Option<u64>,
    pub retries: Option<u32>,
    pub nudges: Option<u32>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Agent(pub &'static dyn Client);

impl TryFrom<String> for Agent {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        client_named(&name).map(Self)
    }
}

impl BatchFile {
    pub fn parse(source: &SourceFile) -> Result<Self, SourceError> {
        Ok(Self::deserialize(Deserializer::from(source.toml()?))?)
    }
}
