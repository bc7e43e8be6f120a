//! The variables that the client reads, and those that it gives to its hooks.

use std::path::PathBuf;
use std::process::Command;
use std::{env, io};

use crate::config::files::names_in;
use crate::config::{home_dir, variable};
use crate::process::MARK;

pub fn config_dir() -> io::Result<PathBuf> {
    variable("CLAUDE_CONFIG_DIR").map_or_else(|| Ok(home_dir()?.join(".claude")), std::path::absolute)
}

/// The files in which a session's SessionStart hooks left variables for its shell (`CLAUDE_ENV_FILE`), in their order.
pub fn variable_files(is_the_session: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let find = || {
        let all = config_dir().ok()?.join("session-env");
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

pub fn client_pid() -> Option<u32> {
    variable("CLAUDE_PID")?.to_str()?.parse().ok()
}

/// As under `-p`, where nobody sees a dialog.
pub fn is_unattended() -> bool {
    variable("CLAUDE_CODE_SESSION_ATTENDED").is_some_and(|value| value == "0")
}

pub fn is_inside_a_session() -> bool {
    ["CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_PID"].into_iter().any(|name| variable(name).is_some())
}

/// Whether `donewatch run` launched this very session, and not one that its agent started.
pub fn is_launched_by_run(client_id: &str) -> bool {
    variable(MARK).is_some_and(|tag| tag.to_string_lossy().split(':').next() == Some(client_id))
}

/// The same for clients that share a rate limit. It holds secrets, so it is only for hashing.
pub fn account() -> String {
    const NAMES: [&str; 7] = [
        "CLAUDE_CONFIG_DIR",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "CLAUDE_CODE_USE_BEDROCK",
        "CLAUDE_CODE_USE_VERTEX",
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
    ];
    NAMES.map(|name| variable(name).unwrap_or_default().to_string_lossy().into_owned()).join("\n")
}

/// Keeps the client's credentials, and whatever names one session, from a child.
pub fn scrub(command: &mut Command) -> &mut Command {
    const PREFIXES: [&str; 6] =
        ["ANTHROPIC_", "CLAUDE", "AWS_BEARER_TOKEN_BEDROCK", "DONEWATCH_TASK", "DONEWATCH_ARG_", MARK];
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        let is_exporter_secret = text.starts_with("OTEL_") && text.ends_with("_HEADERS");
        if is_exporter_secret || (PREFIXES.iter().any(|prefix| text.starts_with(prefix)) && text != "CLAUDE_CONFIG_DIR")
        {
            command.env_remove(&name);
        }
    }
    command
}
