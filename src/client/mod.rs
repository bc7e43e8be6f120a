//! All that knows a client. Each has a folder here, and a line in `CLIENTS`.

mod claude;
mod diagnosis;
mod facts;
mod hook_program;
mod hooks;
mod interface;
mod launch;
mod payload;
mod session;
mod setup;

use crate::config::variable;
use crate::platform::MARK;
use crate::words::listed;

pub use claude::{activity, play_event};
pub use diagnosis::{Component, Diagnosis, HOOK, Health};
pub use hook_program::{HOOK_PROGRAM, OWN_HOOK, hook_program};
pub use hooks::{Caller, Reply, WriteScope};
pub use interface::{Attributes, Client};
pub use launch::{ClientCommand, Conversation, Launch, TurnEnd, is_launched_by_run};
pub use payload::Payload;
pub use session::{Label, OpenSession};
pub use setup::{InstallOptions, RegisteredHook, Said, Scope, Setup};

/// The first is the default, and the one that the demo plays and replay files are recorded from.
pub const CLIENTS: &[&dyn Client] = &[&claude::ClaudeCode];
pub const DEFAULT_CLIENT: &dyn Client = CLIENTS[0];

pub fn client_named(name: &str) -> Result<&'static dyn Client, String> {
    let found = CLIENTS.iter().find(|client| client.facts().name.eq_ignore_ascii_case(name));
    found.copied().ok_or_else(|| format!("name one of {}", listed(CLIENTS.iter().map(|it| it.facts().name))))
}

/// As in "outside Claude Code".
pub fn titles() -> String {
    Vec::from_iter(CLIENTS.iter().map(|client| client.facts().title)).join(" or ")
}

pub fn is_inside_a_session() -> bool {
    CLIENTS.iter().flat_map(|client| client.facts().session_variables).any(|name| variable(name).is_some())
}

/// Keeps the clients' credentials, and whatever names one session, from a child.
pub fn scrub(command: &mut std::process::Command) -> &mut std::process::Command {
    let facts = || CLIENTS.iter().map(|client| client.facts());
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        let mut prefixes = facts().flat_map(|it| it.secret_prefixes).chain(&["DONEWATCH_TASK", "DONEWATCH_ARG_", MARK]);
        let is_secret = prefixes.any(|prefix| text.starts_with(prefix)) && facts().all(|it| it.folder_variable != text);
        if is_secret || (text.starts_with("OTEL_") && text.ends_with("_HEADERS")) {
            command.env_remove(&name);
        }
    }
    command
}
