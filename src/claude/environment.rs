//! The variables that the client reads, and those that it gives to its hooks.

use std::path::PathBuf;
use std::process::Command;
use std::{env, io};

use crate::config::{home_dir, variable};

pub fn config_dir() -> io::Result<PathBuf> {
    variable("CLAUDE_CONFIG_DIR").map_or_else(|| Ok(home_dir()?.join(".claude")), std::path::absolute)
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

/// Keeps the client's credentials, and whatever names one session, from a child.
pub fn scrub(command: &mut Command) -> &mut Command {
    const PREFIXES: [&str; 5] =
        ["ANTHROPIC_", "CLAUDE", "AWS_BEARER_TOKEN_BEDROCK", "DONEWATCH_TASK", "DONEWATCH_ARG_"];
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
