//! Gemini CLI's program, variables and hooks.

use std::path::{self, PathBuf};

use crate::clients::facts::{Facts, Reports};
use crate::clients::settings::HookTable;
use crate::core::record::Event;
use crate::storage::config::{home_dir, variable};

pub const FACTS: Facts = Facts {
    name: "gemini",
    title: "Gemini CLI",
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
        "transcript_path",
        "tool_input",
        "file_path",
        "is_background",
        "notification_type",
        "details",
        "prompt_response",
    ],
    session_variables: &["GEMINI_CLI", "GEMINI_CLI_IN_SHELL", "GEMINI_SESSION_ID"],
    private_prefixes: &["GEMINI_CLI", "GEMINI_SESSION_ID", "GEMINI_PROJECT_DIR", "GEMINI_PLANS_DIR", "GEMINI_CWD"],
    provider_prefixes: &["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_", "GOOGLE_CLOUD_ACCESS_TOKEN"],
    account_variables: &["GEMINI_CLI_HOME", "GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"],
    folder_variable: "GEMINI_CLI_HOME",
    project_folder: ".gemini",
    local_settings_file: None,
    reserved_flags: &[
        "--session-id",
        "--session-file",
        "--resume",
        "-r",
        "--output-format",
        "-o",
        "--prompt-interactive",
        "-i",
        "--worktree",
        "-w",
    ],
    telemetry_prefix: "gemini_cli.",
    session_attribute: "session.id",
    content_attributes: &["prompt", "request_text", "response_text", "function_args"],
    is_polled: true,
    reports: Reports::Tokens,
    can_resume: true,
    run_brings_hooks: false,
    takes_session_id: true,
    subagent_branch: None,
};

/// The events to register.
/// Those around each model request are left out: they carry the whole conversation, at every chunk.
pub const EVENTS: &[(&str, Event, u64)] = &[
    ("SessionStart", Event::SessionStart, 15),
    ("BeforeAgent", Event::UserPromptSubmit, 60),
    ("BeforeTool", Event::PreToolUse, 15),
    ("AfterTool", Event::PostToolUse, 15),
    ("Notification", Event::Notification, 15),
    ("AfterAgent", Event::Stop, 3600),
    ("SessionEnd", Event::SessionEnd, 15),
];

pub const HOOKS: HookTable = HookTable {
    facts: &FACTS,
    file_name: "settings.json",
    user_folder: || Some(home()?.join(FACTS.project_folder)),
    allows_comments: true,
    events: EVENTS,
    second: 1_000,
    off_switch: Some(("/hooksConfig/enabled", false)),
};

/// Returns the folder that holds the user's `.gemini`.
pub fn home() -> Option<PathBuf> {
    variable(FACTS.folder_variable).map_or_else(|| home_dir().ok(), |it| path::absolute(it).ok())
}
