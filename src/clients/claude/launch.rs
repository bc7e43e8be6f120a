//! Builds the command line of a headless client, with donewatch's hooks in it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::hooks::registrations;
use super::settings::stop_timeout;
use crate::clients::launch::Launch;
use crate::clients::programs::hook_program;
use crate::clients::setup::RUN_HOOK_ARGUMENT;
use crate::core::record::{Event, sha256_hex};
use crate::platform::files::replace;
use crate::storage::config::variable;
use crate::storage::journal::Store;

const BACKGROUND_CEILING: &str = "CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS";

pub fn add_arguments(command: &mut Command, launch: &Launch, store: &Store) -> Result<()> {
    command.args(["-p", "--output-format", "stream-json", "--verbose"]);
    command.args(launch.session_arguments());
    let hooks = hooks(&launch.folder)?;
    // If the user passes `--settings`, the hooks go in as a plugin.
    // Only the last `--settings` counts, and a merged copy would move the paths in the user's permission rules.
    if launch.command.has_flag("--settings") {
        command.arg("--plugin-dir").arg(as_plugin(store, &hooks)?);
    } else {
        command.args(["--settings", &hooks]);
    }
    // The run ends a wait at its lease, so the client's own limit is turned off.
    command.env(BACKGROUND_CEILING, variable(BACKGROUND_CEILING).unwrap_or("0".into()));
    let arguments = &launch.command.arguments;
    command.args(if launch.resumes { without_worktree(arguments) } else { arguments.clone() });
    Ok(())
}

/// Removes `--worktree`. A resumed session returns to its worktree by itself, and the flag would make a new one.
fn without_worktree(arguments: &[OsString]) -> Vec<OsString> {
    let (mut kept, mut words) = (Vec::new(), arguments.iter().peekable());
    while let Some(word) = words.next() {
        match &*word.to_string_lossy() {
            "--worktree" | "-w" => _ = words.next_if(|name| !name.as_encoded_bytes().starts_with(b"-")),
            joined if joined.starts_with("--worktree=") => {}
            _ => kept.push(word.clone()),
        }
    }
    kept
}

fn hooks(folder: &Path) -> Result<String> {
    let program = hook_program()?;
    let program = program.to_str().context("the hook's path is not UTF-8, which JSON cannot hold")?;
    let line = format!("{} {RUN_HOOK_ARGUMENT}", shlex::try_quote(program)?);
    // No version is given, which leaves out Interrupt: it needs a keyboard, and an older client refuses it.
    // SessionStart is left out too: it would only delay the prompt, which follows at once and tells as much.
    let wanted = registrations(false, None).into_iter().filter(|it| it.event != Event::SessionStart);
    let entries = wanted.map(|it| {
        let raised = (it.event == Event::Stop).then(|| stop_timeout(folder)).flatten();
        let entry = json!({"type": "command", "command": line, "timeout": it.timeout.max(raised.unwrap_or(0))});
        (it.event.to_string(), json!([{"hooks": [entry]}]))
    });
    Ok(json!({"hooks": entries.collect::<Map<String, Value>>()}).to_string())
}

fn as_plugin(store: &Store, hooks: &str) -> Result<PathBuf> {
    let folder = store.root().join("plugins").join(&sha256_hex(hooks)[..16]);
    replace(&folder.join(".claude-plugin/plugin.json"), br#"{"name": "donewatch-run"}"#)?;
    replace(&folder.join("hooks/hooks.json"), hooks.as_bytes())?;
    Ok(folder)
}
