//! The names that describe a client: its program, its variables and its payload fields.

use std::path::PathBuf;

use crate::storage::config::{home_dir, variable};

pub struct Facts {
    /// The name that `--client` takes. It is also the name of the client's program.
    pub name: &'static str,
    /// The name that people see in messages.
    pub title: &'static str,
    /// The fields that are picked out of a hook's payload, and out of its `tool_input`.
    pub payload_fields: &'static [&'static str],
    /// Any of these variables shows that a program runs inside one of the client's sessions.
    pub session_variables: &'static [&'static str],
    /// The prefixes of the variables that hold the client's login or name a session. No check or sink gets them.
    pub private_prefixes: &'static [&'static str],
    /// The prefixes of the keys of its model providers, which a project may use too. Checks get them, and sinks do not.
    pub provider_prefixes: &'static [&'static str],
    /// Clients that have the same values in these variables share a rate limit.
    pub account_variables: &'static [&'static str],
    /// The variable that names the client's own folder.
    pub folder_variable: &'static str,
    /// The client's folder in a project, and the settings file that the client writes there by itself.
    pub project_folder: &'static str,
    pub local_settings_file: Option<&'static str>,
    /// The flags that a run refuses, because it could not follow or resume the session with them.
    pub reserved_flags: &'static [&'static str],
    /// The prefix of the names in the client's OpenTelemetry export.
    pub telemetry_prefix: &'static str,
    /// The attribute that names the session in that export.
    pub session_attribute: &'static str,
    /// The attributes that can hold the text of a conversation.
    pub content_attributes: &'static [&'static str],
    /// The client must be polled, since a turn or a background command can end with no hook and no file to watch.
    pub is_polled: bool,
    pub reports: Reports,
    /// The client can resume a session. If not, each launch starts afresh and must be told the task again.
    pub can_resume: bool,
    /// A run can pass hooks to the client. If not, the run relies on the installed hooks.
    pub run_brings_hooks: bool,
    /// The client accepts an id for a new session. If not, it picks its own, and a run's id is an alias.
    pub takes_session_id: bool,
    /// Part of the name of each branch that the client makes for a subagent's worktree.
    pub subagent_branch: Option<&'static str>,
}

/// What a client's output in a run reports about usage.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Reports {
    Nothing,
    Tokens,
    TokensAndCost,
}

/// Returns the folder that the variable names, or else `usual` in the home folder.
pub fn folder_from(variable_name: &str, usual: &str) -> Option<PathBuf> {
    variable(variable_name)
        .map_or_else(|| Some(home_dir().ok()?.join(usual)), |folder| std::path::absolute(folder).ok())
}
