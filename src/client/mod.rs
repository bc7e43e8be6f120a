//! All that knows a client. Each has a folder here, and a line in `clients!`.

mod claude;
mod diagnosis;
mod facts;
mod homes;
mod hook_program;
mod hooks;
mod interface;
mod launch;
mod payload;
mod session;
mod setup;

use std::process::Command;

use crate::config::variable;
use crate::journal::Store;
use crate::platform::RUN_VARIABLE;
use crate::words::listed;

pub use claude::{activity, play_event};
pub use diagnosis::{Component, Diagnosis, HOOK, Health};
pub use facts::Facts;
pub use homes::{ClientHome, note_home};
pub use hook_program::{HOOK_PROGRAM, RUN_HOOK_ARGUMENT, hook_program};
pub use hooks::{Caller, Predecessor, Reply, WriteScope};
pub use interface::{Attributes, Client, Hooks};
pub use launch::{ClientCommand, Conversation, Launch, TurnEnd, is_launched_by_run};
pub use payload::Payload;
pub use session::{Label, OpenSession};
pub use setup::{InstallMessage, InstallOptions, RegisteredHook, Scope, Setup};

macro_rules! clients {
    ($($client:path),* $(,)?) => {
        pub const CLIENTS: &[&dyn Client] = &[$(&$client),*];
        pub const CLIENT_HOOKS: &[&dyn Hooks] = &[$(&$client),*];
    };
}

clients![claude::ClaudeCode];

/// Also the one that the demo plays, and that replay files are recorded from.
pub const DEFAULT_CLIENT: &dyn Client = CLIENTS[0];

pub fn homes(store: &Store) -> impl Iterator<Item = ClientHome> {
    homes::homes_of(CLIENTS, store)
}

pub fn client_named(name: &str) -> Result<&'static dyn Client, String> {
    let found = CLIENTS.iter().find(|client| client.facts().name.eq_ignore_ascii_case(name));
    found.copied().ok_or_else(|| format!("name one of {}", listed(CLIENTS.iter().map(|it| it.facts().name))))
}

impl Label {
    /// The command line, with the variable that it needs where the session is of another folder than this shell's.
    pub fn in_its_home(&self, command: &str) -> Option<String> {
        let Some(home) = &self.other_home else { return Some(command.into()) };
        let name = client_named(self.client).ok()?.facts().folder_variable;
        Some(format!("{name}={} {command}", shlex::try_quote(home.to_str()?).ok()?))
    }
}

/// As in "outside Claude Code".
pub fn titles() -> String {
    Vec::from_iter(CLIENTS.iter().map(|client| client.facts().title)).join(" or ")
}

pub fn is_inside_a_session() -> bool {
    CLIENTS.iter().flat_map(|client| client.facts().session_variables).any(|name| variable(name).is_some())
}

/// Keeps the clients' credentials, and whatever names one session, from a child.
pub fn scrub(command: &mut Command) -> &mut Command {
    let facts = || CLIENT_HOOKS.iter().map(|client| client.facts());
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        let mut prefixes =
            facts().flat_map(|it| it.secret_prefixes).chain(&["DONEWATCH_TASK", "DONEWATCH_ARG_", RUN_VARIABLE]);
        let is_secret = prefixes.any(|prefix| text.starts_with(prefix)) && facts().all(|it| it.folder_variable != text);
        if is_secret || (text.starts_with("OTEL_") && text.ends_with("_HEADERS")) {
            command.env_remove(&name);
        }
    }
    command
}
