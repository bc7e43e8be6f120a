//! Finds out which process started the hook, and how that process runs.

use std::ffi::OsStr;
use std::path::Path;

use super::facts::config_dir;
use super::status_file::StatusFile;
use crate::clients::hooks::Caller;
use crate::clients::payload::Payload;
use crate::clients::process::CommandLine;
use crate::platform::{identify, lineage};
use crate::storage::config::variable;

pub fn caller(payload: &Payload) -> Caller {
    let pid = client_pid();
    // The events of a teammate name its type.
    let may_be_a_teammate = payload.text("agent_type").is_some();
    Caller {
        pid,
        is_unattended: is_unattended(),
        is_detached: payload.session_id().is_some_and(|id| is_of_a_job(&id)),
        lead: pid.filter(|_| may_be_a_teammate).and_then(|pid| CommandLine::of(pid).value("--parent-session-id")),
    }
}

pub fn client_pid() -> Option<u32> {
    variable("CLAUDE_PID")?.to_str()?.parse().ok()
}

/// Whether nobody attends the session. An older client gives only its entry point, where `sdk-` means unattended.
fn is_unattended() -> bool {
    match variable("CLAUDE_CODE_SESSION_ATTENDED") {
        Some(value) => value == "0",
        None => variable("CLAUDE_CODE_ENTRYPOINT").is_some_and(|it| it.as_encoded_bytes().starts_with(b"sdk-")),
    }
}

/// Whether this is a background session. A client that such a session starts inherits the variable, but has another id.
fn is_of_a_job(session_id: &str) -> bool {
    let is_its = |folder: &OsStr| Some(session_id.starts_with(Path::new(folder).file_name()?.to_str()?));
    variable("CLAUDE_JOB_DIR").and_then(|folder| is_its(&folder)) == Some(true)
}

fn open_session_id(pid: u32) -> Option<String> {
    Some(StatusFile::of_process(&config_dir().ok()?, identify(pid)?)?.label.client_id)
}

pub fn parent_session(pid: u32) -> Option<String> {
    lineage(pid).skip(1).find_map(open_session_id)
}
