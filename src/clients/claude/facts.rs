//! The names by which Claude Code goes.

use super::normalize::FIELDS;
use crate::clients::facts::Facts;

pub const FACTS: Facts = Facts {
    name: "claude",
    title: "Claude Code",
    payload_fields: FIELDS,
    // Not `CLAUDECODE`, which an IDE's extension also sets in the user's own terminals.
    session_variables: &["CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ID", "CLAUDE_PID"],
    private_prefixes: &[
        "CLAUDECODE",
        "CLAUDE_CODE_",
        "CLAUDE_ENV_FILE",
        "CLAUDE_JOB_DIR",
        "CLAUDE_PID",
        "CLAUDE_PLUGIN_",
        "CLAUDE_PROJECT_DIR",
    ],
    provider_prefixes: &["ANTHROPIC_", "AWS_BEARER_TOKEN_BEDROCK"],
    account_variables: &[
        "CLAUDE_CONFIG_DIR",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "CLAUDE_CODE_USE_BEDROCK",
        "CLAUDE_CODE_USE_VERTEX",
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
    ],
    folder_variable: "CLAUDE_CONFIG_DIR",
    project_folder: ".claude",
    local_settings_file: Some(".claude/settings.local.json"),
    reserved_flags: &[
        "--session-id",
        "--resume",
        "-r",
        "--continue",
        "-c",
        "--fork-session",
        "--no-session-persistence",
        "--output-format",
        "--input-format",
        "--bare",
    ],
    telemetry_prefix: "claude_code.",
    session_attribute: "session.id",
    content_attributes: &[
        "prompt",
        "prompt_text",
        "response",
        "system_prompt",
        "tool_parameters",
        "tool_input",
        "body",
    ],
    is_polled: false,
    run_brings_hooks: true,
    takes_session_id: true,
    subagent_branch: Some("worktree-agent-"),
};
