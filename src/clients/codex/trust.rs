//! Asks Codex whether the user has approved donewatch's hooks. It approves nothing.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::daemon::greeting;
use crate::clients::programs::HOOK_PROGRAM;
use crate::core::words::listed_if_any;

pub const RULE: &str = "Codex runs only the hooks that you have approved, and `codex exec` skips the rest in silence";
pub const FIX: &str = "start `codex`, and trust them when it asks, or in `/hooks`";

const PATIENCE: Duration = Duration::from_secs(15);

/// Returns why Codex would skip some of donewatch's hooks, or `None` if it would run them all.
pub fn fault(program: &Path, project: &Path) -> Result<Option<String>> {
    let listed = hooks_in(program, project)?;
    let all = listed["result"]["data"][0]["hooks"].as_array().context("its answer has no list of hooks")?;
    let ours =
        Vec::from_iter(all.iter().filter(|it| it["command"].as_str().is_some_and(|it| it.contains(HOOK_PROGRAM))));
    if ours.is_empty() {
        return Ok(Some("Codex does not read donewatch's hooks in this folder".into()));
    }
    let runs =
        |hook: &Value| hook["enabled"] == true && matches!(hook["trustStatus"].as_str(), Some("trusted" | "managed"));
    let skipped = listed_if_any(ours.into_iter().filter(|it| !runs(it)).filter_map(|it| it["eventName"].as_str()));
    Ok(skipped.map(|events| format!("{RULE}. These are not approved: {events}")))
}

/// Asks `codex app-server` for its hooks. Its input must stay open until it answers, or it exits without answering.
fn hooks_in(program: &Path, project: &Path) -> Result<Value> {
    let mut command = Command::new(program);
    command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = command.spawn().context("`codex` cannot start")?;
    let (mut input, output) = server.stdin.take().zip(server.stdout.take()).context("it has no pipes")?;
    let (sender, answer) = channel();
    thread::spawn(move || {
        let mut lines = BufReader::new(output).lines().map_while(Result::ok);
        sender.send(lines.find_map(|line| serde_json::from_str(&line).ok().filter(|it: &Value| it["id"] == 2)))
    });
    let hello = json!({"id": 1, "method": "initialize", "params": greeting()});
    let request = json!({"id": 2, "method": "hooks/list", "params": {"cwds": [project.to_string_lossy()]}});
    let answer = writeln!(input, "{hello}\n{request}").ok().and_then(|()| answer.recv_timeout(PATIENCE).ok()?);
    drop(input);
    if answer.is_none() {
        let _ = server.kill();
    }
    server.wait()?;
    answer.context("`codex app-server` does not answer")
}
