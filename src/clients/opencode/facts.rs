//! OpenCode's program, variables and plugin.

use anyhow::Result;
use serde_json::Value;

use crate::clients::facts::{Facts, Reports, folder_from};
use crate::clients::settings::{HookLine, OwnFile, shell_line};
use crate::core::record::Event;

pub const FACTS: Facts = Facts {
    name: "opencode",
    title: "OpenCode",
    payload_fields: &[
        "session_id",
        "hook_event_name",
        "cwd",
        "lead",
        "agent_id",
        "tool_name",
        "source",
        "model",
        "prompt",
        "stop_hook_active",
        "permission_mode",
        "tool_input",
        "filePath",
        "error",
        "reply",
        "status",
    ],
    // The plugin sets this variable for the agent's shells.
    session_variables: &["OPENCODE_SESSION_ID"],
    private_prefixes: &[
        "OPENCODE_SESSION_ID",
        "OPENCODE_PID",
        "OPENCODE_SERVER_PASSWORD",
        "OPENCODE_API_KEY",
        "OPENCODE_AUTH",
    ],
    provider_prefixes: &[],
    account_variables: &["XDG_DATA_HOME", "OPENCODE_API_KEY", "OPENCODE_CONFIG"],
    folder_variable: "XDG_DATA_HOME",
    project_folder: ".opencode",
    local_settings_file: None,
    reserved_flags: &[
        "--session",
        "-s",
        "--continue",
        "-c",
        "--fork",
        "--format",
        "--attach",
        "--dir",
        "--pure",
        "--interactive",
        "-i",
    ],
    telemetry_prefix: "opencode.",
    session_attribute: "session.id",
    content_attributes: &[],
    is_polled: false,
    reports: Reports::TokensAndCost,
    can_resume: true,
    run_brings_hooks: false,
    takes_session_id: false,
    subagent_branch: None,
};

pub const EVENTS: &[(&str, Event, u64)] = &[
    ("session.created", Event::SessionStart, 0),
    ("chat.message", Event::UserPromptSubmit, 0),
    ("tool.execute.before", Event::PreToolUse, 0),
    ("tool.execute.after", Event::PostToolUse, 0),
    ("permission.asked", Event::Notification, 0),
    ("permission.replied", Event::Notification, 0),
    ("question.asked", Event::Notification, 0),
    ("question.replied", Event::Notification, 0),
    ("question.rejected", Event::Interrupt, 0),
    ("session.status", Event::Notification, 0),
    ("session.error", Event::StopFailure, 0),
    ("session.idle", Event::Stop, 0),
    ("dispose", Event::SessionEnd, 0),
];

pub const PLUGIN: OwnFile = OwnFile {
    facts: &FACTS,
    of_the_user: || Some(folder_from("XDG_CONFIG_HOME", ".config")?.join("opencode/plugins/donewatch.js")),
    of_a_project: ".opencode/plugins/donewatch.js",
    text,
    test_event: r#"{"session_id":"doctor","hook_event_name":"session.created"}"#,
    // No plugin can block a stop.
    is_another_stop_hook: |_| false,
};

fn text(line: &HookLine) -> Result<String> {
    let command = format!("{}{}", if line.is_shared { "" } else { "exec " }, shell_line(line)?);
    Ok(include_str!("plugin.mjs").replacen(
        "\"exec donewatch-hook --client opencode\"",
        &Value::from(command).to_string(),
        1,
    ))
}
