//! The names by which Qwen Code goes, and its hooks.

use super::home::find_home;
use crate::clients::facts::Facts;
use crate::clients::settings::HookTable;
use crate::core::record::Event;
use crate::platform::Variables;

pub const FACTS: Facts = Facts {
    name: "qwen",
    title: "Qwen Code",
    payload_fields: &[
        "session_id",
        "hook_event_name",
        "cwd",
        "agent_id",
        "tool_name",
        "source",
        "prompt",
        "stop_hook_active",
        "permission_mode",
        "submitted_prompt",
        "tool_input",
        "file_path",
        "notebook_path",
        "is_background",
        "error",
        "notification_type",
        "background_tasks",
        "crons",
    ],
    session_variables: &["QWEN_CODE", "QWEN_CODE_SESSION_ID"],
    private_prefixes: &["QWEN_CODE", "QWEN_API_KEY", "QWEN_OAUTH", "QWEN_SERVER_TOKEN", "QWEN_PROJECT_DIR"],
    provider_prefixes: &[
        "OPENAI_",
        "DASHSCOPE_",
        "BAILIAN_",
        "GEMINI_API_KEY",
        "GOOGLE_API_KEY",
        "DEEPSEEK_API_KEY",
        "IDEALAB_API_KEY",
        "MINIMAX_API_KEY",
        "MODELSCOPE_API_KEY",
        "MOONSHOT_API_KEY",
        "OPENROUTER_API_KEY",
        "REQUESTY_API_KEY",
        "XAI_API_KEY",
        "ZAI_API_KEY",
    ],
    account_variables: &["QWEN_HOME", "OPENAI_API_KEY", "OPENAI_BASE_URL", "DASHSCOPE_API_KEY"],
    folder_variable: "QWEN_HOME",
    project_folder: ".qwen",
    local_settings_file: None,
    reserved_flags: &[
        "--session-id",
        "--resume",
        "-r",
        "--continue",
        "-c",
        "--fork-session",
        "--output-format",
        "-o",
        "--input-format",
        "--prompt-interactive",
        "-i",
        "--bare",
        "--safe-mode",
        "--worktree",
    ],
    telemetry_prefix: "qwen-code.",
    session_attribute: "session.id",
    content_attributes: &["prompt", "request_text", "response_text", "function_args"],
    is_polled: false,
    run_brings_hooks: false,
    takes_session_id: true,
    subagent_branch: None,
};

pub const EVENTS: &[(&str, Event, u64)] = &[
    ("SessionStart", Event::SessionStart, 15),
    ("UserPromptSubmit", Event::UserPromptSubmit, 60),
    ("PreToolUse", Event::PreToolUse, 15),
    ("PermissionRequest", Event::PermissionRequest, 15),
    ("PostToolUse", Event::PostToolUse, 15),
    ("PostToolUseFailure", Event::PostToolUseFailure, 15),
    ("PostToolBatch", Event::PostToolBatch, 15),
    ("Notification", Event::Notification, 15),
    ("SubagentStart", Event::SubagentStart, 15),
    ("SubagentStop", Event::SubagentStop, 15),
    ("Stop", Event::Stop, 3600),
    ("StopFailure", Event::StopFailure, 15),
    ("SessionEnd", Event::SessionEnd, 15),
];

pub const HOOKS: HookTable = HookTable {
    facts: &FACTS,
    file_name: "settings.json",
    user_folder: || find_home(&Variables::of_this_process()).ok(),
    allows_comments: true,
    events: EVENTS,
    // Every version takes 1000 and over for milliseconds.
    second: 1_000,
    off_switch: Some(("/disableAllHooks", true)),
};
