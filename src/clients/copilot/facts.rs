//! GitHub Copilot CLI's program, variables and hooks.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Map, json};

use crate::clients::facts::{Facts, Reports, folder_from};
use crate::clients::settings::{HookLine, OwnFile, STOP_TIMEOUT, shell_line};
use crate::core::record::Event;

pub const SESSION_VARIABLE: &str = "COPILOT_AGENT_SESSION_ID";
pub const HEADLESS: &[&str] = &["-p", "--prompt", "--output-format"];

pub const FACTS: Facts = Facts {
    name: "copilot",
    title: "GitHub Copilot CLI",
    payload_fields: &[
        "session_id",
        "sessionId",
        "hook_event_name",
        "agentName",
        "cwd",
        "agent_id",
        "parent_agent_id",
        "tool_name",
        "source",
        "model",
        "prompt",
        "stop_hook_active",
        "permission_mode",
        "tool_input",
        "path",
        "mode",
        "notification_type",
        "error",
        "error_context",
        "reason",
    ],
    session_variables: &[SESSION_VARIABLE, "COPILOT_CLI"],
    private_prefixes: &[
        SESSION_VARIABLE,
        "COPILOT_CLI",
        "COPILOT_GITHUB_TOKEN",
        "COPILOT_HOOK_DIR",
        "COPILOT_LOADER_PID",
        "COPILOT_PROJECT_DIR",
        "COPILOT_PROVIDER_",
    ],
    provider_prefixes: &[],
    account_variables: &["COPILOT_HOME", "COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_BASE_URL"],
    folder_variable: "COPILOT_HOME",
    project_folder: ".copilot",
    local_settings_file: None,
    reserved_flags: &[
        "--session-id",
        "--resume",
        "-r",
        "--continue",
        "--output-format",
        "--interactive",
        "-i",
        "--prompt",
        "-p",
        "--connect",
    ],
    telemetry_prefix: "github.copilot.",
    session_attribute: "gen_ai.conversation.id",
    content_attributes: &[],
    is_polled: true,
    reports: Reports::Nothing,
    can_resume: true,
    run_brings_hooks: false,
    takes_session_id: true,
    subagent_branch: None,
};

/// The events to register. PermissionRequest is left out: it comes before every command, so it is no sign of a dialog.
pub const EVENTS: &[(&str, Event, u64)] = &[
    ("SessionStart", Event::SessionStart, 15),
    ("UserPromptSubmit", Event::UserPromptSubmit, 60),
    ("PreToolUse", Event::PreToolUse, 15),
    ("PostToolUse", Event::PostToolUse, 15),
    ("PostToolUseFailure", Event::PostToolUseFailure, 15),
    ("Notification", Event::Notification, 15),
    ("SubagentStart", Event::SubagentStart, 15),
    ("SubagentStop", Event::SubagentStop, 15),
    ("Stop", Event::Stop, STOP_TIMEOUT),
    ("ErrorOccurred", Event::StopFailure, 15),
    ("SessionEnd", Event::SessionEnd, 15),
];

pub const HOOKS: OwnFile = OwnFile {
    facts: &FACTS,
    of_the_user: || Some(home()?.join("hooks/donewatch.json")),
    of_a_project: ".github/hooks/donewatch.json",
    text,
    test_event: r#"{"session_id":"doctor","hook_event_name":"SessionStart","source":"new"}"#,
    is_another_stop_hook: |text| text.contains("\"Stop\"") || text.contains("\"agentStop\""),
};

/// Makes the hook file's text.
/// Copilot denies a tool whose hook fails, so the command succeeds even if the hook program has been removed.
fn text(line: &HookLine) -> Result<String> {
    let command = shell_line(line)? + if line.is_shared { "" } else { " || true" };
    let entry = |&(name, _, seconds): &(&str, Event, u64)| {
        (name.to_owned(), json!([{"type": "command", "command": command, "timeoutSec": seconds}]))
    };
    Ok(format!("{:#}\n", json!({"version": 1, "hooks": Map::from_iter(EVENTS.iter().map(entry))})))
}

pub fn home() -> Option<PathBuf> {
    folder_from(FACTS.folder_variable, ".copilot")
}
