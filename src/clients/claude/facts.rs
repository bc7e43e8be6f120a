//! Claude Code's program, variables and folder.

use std::io;
use std::path::{Path, PathBuf};

use super::normalize::FIELDS;
use crate::clients::facts::{Facts, Reports};
use crate::platform::files::names_in;
use crate::storage::config::{home_dir, variable};

pub const FACTS: Facts = Facts {
    name: "claude",
    title: "Claude Code",
    payload_fields: FIELDS,
    // `CLAUDECODE` is left out, since an IDE's extension also sets it in the user's own terminals.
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
    reports: Reports::TokensAndCost,
    can_resume: true,
    run_brings_hooks: true,
    takes_session_id: true,
    subagent_branch: Some("worktree-agent-"),
};

pub fn config_dir() -> io::Result<PathBuf> {
    variable("CLAUDE_CONFIG_DIR").map_or_else(|| Ok(home_dir()?.join(".claude")), std::path::absolute)
}

/// Lists, in order, the files in which a session's SessionStart hooks set its shell's variables (`CLAUDE_ENV_FILE`).
pub fn variable_files(home: &Path, is_the_session: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let find = || {
        let all = home.join("session-env");
        let folder = all.join(names_in(&all).ok()?.into_iter().find(|id| is_the_session(id))?);
        let mut names = names_in(&folder).ok()?;
        names.retain(|name| name.starts_with("sessionstart-hook-"));
        names.sort_by_key(|name| (name.len(), name.clone()));
        Some(
            names
                .iter()
                .map(|name| folder.join(name))
                .filter(|it| it.metadata().is_ok_and(|it| it.len() > 0))
                .collect(),
        )
    };
    find().unwrap_or_default()
}
