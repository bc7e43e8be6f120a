//! The variables that the client reads, and those that it gives to its hooks.

use std::io;
use std::path::{Path, PathBuf};

use crate::platform::files::names_in;
use crate::storage::config::{home_dir, variable};

pub fn config_dir() -> io::Result<PathBuf> {
    variable("CLAUDE_CONFIG_DIR").map_or_else(|| Ok(home_dir()?.join(".claude")), std::path::absolute)
}

/// The files in which a session's SessionStart hooks left variables for its shell (`CLAUDE_ENV_FILE`), in their order.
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
