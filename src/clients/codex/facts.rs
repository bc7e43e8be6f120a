//! Codex's program, variables and hooks.

use std::path::PathBuf;

use crate::clients::facts::{Facts, Reports, folder_from};
use crate::clients::settings::HookTable;
use crate::core::record::Event;

pub const THREAD_VARIABLE: &str = "CODEX_THREAD_ID";

pub const FACTS: Facts = Facts {
    name: "codex",
    title: "Codex",
    payload_fields: &[
        "session_id",
        "hook_event_name",
        "cwd",
        "agent_id",
        "tool_name",
        "source",
        "model",
        "prompt",
        "stop_hook_active",
        "permission_mode",
    ],
    session_variables: &[THREAD_VARIABLE],
    private_prefixes: &["CODEX_"],
    provider_prefixes: &["OPENAI_", "AZURE_OPENAI_"],
    account_variables: &["CODEX_HOME", "CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"],
    folder_variable: "CODEX_HOME",
    project_folder: ".codex",
    local_settings_file: None,
    reserved_flags: &["resume", "fork", "--json", "--ephemeral", "--cloud", "--remote", "--worktree", "--cd", "-C"],
    telemetry_prefix: "codex.",
    session_attribute: "conversation.id",
    content_attributes: &[],
    is_polled: true,
    reports: Reports::Tokens,
    can_resume: true,
    run_brings_hooks: false,
    takes_session_id: false,
    subagent_branch: None,
};

/// The events to register. If an entry changes, even in its timeout, the user must approve it again.
pub const EVENTS: &[(&str, Event, u64)] = &[
    ("SessionStart", Event::SessionStart, 15),
    ("UserPromptSubmit", Event::UserPromptSubmit, 60),
    ("PreToolUse", Event::PreToolUse, 15),
    ("PermissionRequest", Event::PermissionRequest, 15),
    ("PostToolUse", Event::PostToolUse, 15),
    ("SubagentStart", Event::SubagentStart, 15),
    ("SubagentStop", Event::SubagentStop, 15),
    ("Stop", Event::Stop, 3600),
    ("Interrupt", Event::Interrupt, 3),
    ("SessionEnd", Event::SessionEnd, 3),
];

pub const HOOKS: HookTable = HookTable {
    facts: &FACTS,
    file_name: "hooks.json",
    user_folder: home,
    allows_comments: false,
    events: EVENTS,
    second: 1,
    off_switch: None,
};

pub fn home() -> Option<PathBuf> {
    folder_from(FACTS.folder_variable, ".codex")
}
