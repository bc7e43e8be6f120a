//! Plays the client for the demo: writes its status file and fires its hook.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::core::record::Event;
use crate::platform::files::write_json;
use crate::platform::now;

/// Fires one event. `hook` must have `home` as its HOME, and the last part of `cwd` serves as the session's id.
pub fn play_event(mut hook: Command, home: &Path, pid: u32, cwd: &Path, event: Event, prompt: &str) -> io::Result<()> {
    let id = cwd.file_name().unwrap_or_default().to_string_lossy();
    let (status, mut payload): (_, Value) = match event {
        Event::UserPromptSubmit => ("busy", json!({"prompt": prompt})),
        Event::PreToolUse | Event::PostToolUse => ("busy", json!({"tool_name": "Bash"})),
        Event::PermissionRequest => ("waiting", json!({"tool_name": "Bash"})),
        _ => ("idle", json!({"last_assistant_message": "Done!", "background_tasks": [], "session_crons": []})),
    };
    let file = json!({"sessionId": id, "cwd": cwd, "status": status, "statusUpdatedAt": now().wall});
    write_json(&home.join(format!(".claude/sessions/{pid}.json")), &file)?;
    (payload["hook_event_name"], payload["session_id"], payload["cwd"]) = (json!(event), json!(id), json!(cwd));
    let mut hook = hook.env("CLAUDE_PID", pid.to_string()).stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    hook.stdin.take().map(|input| serde_json::to_writer(input, &payload)).transpose()?;
    hook.wait().map(drop)
}
