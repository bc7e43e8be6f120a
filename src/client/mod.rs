//! All that knows a client. Each has a folder here, and a line in `clients!`.

mod api_error;
mod claude;
mod codex;
mod command_line;
mod diagnosis;
mod facts;
mod gemini;
mod homes;
mod hook_program;
mod hooks;
mod interface;
mod launch;
mod normalize;
mod payload;
mod process;
mod qwen;
mod session;
mod settings;
mod setup;

use std::process::Command;

use crate::config::variable;
use crate::journal::{Key, Store};
use crate::platform::RUN_VARIABLE;
use crate::record::SessionId;
use crate::state::Session;
use crate::words::listed;

pub use claude::{activity, play_event};
pub use diagnosis::{Component, Diagnosis, HOOK, Health};
pub use facts::Facts;
pub use homes::{ClientHome, note_home};
pub use hook_program::{HOOK_PROGRAM, RUN_HOOK_ARGUMENT, hook_program};
pub use hooks::{Caller, Predecessor, Reply, WriteScope};
pub use interface::{Attributes, Client, Hooks};
pub use launch::{ClientCommand, Conversation, Launch, TurnEnd, id_given_by_run};
pub use payload::Payload;
pub use qwen::find_home;
pub use session::{Label, OpenSession, Sign};
pub use setup::{InstallMessage, InstallOptions, RegisteredHook, Scope, Setup};

macro_rules! clients {
    ($($client:path),* $(,)?) => {
        pub const CLIENTS: &[&dyn Client] = &[$(&$client),*];
        pub const CLIENT_HOOKS: &[&dyn Hooks] = &[$(&$client),*];
    };
}

clients![claude::ClaudeCode, codex::Codex, qwen::QwenCode, gemini::GeminiCli];

/// Also the one that the demo plays, and that replay files are recorded from.
pub const DEFAULT_CLIENT: &dyn Client = CLIENTS[0];

pub fn homes(store: &Store) -> impl Iterator<Item = ClientHome> {
    homes::homes_of(CLIENTS, store)
}

/// The one that a session's records name.
pub fn client_of(session: &Session) -> &'static dyn Client {
    session.client().and_then(|name| client_named(name).ok()).unwrap_or(DEFAULT_CLIENT)
}

/// What its client says of it now. One process serves several sessions, at once or in turn.
pub fn open_session(store: &Store, id: SessionId, session: &Session) -> Option<OpenSession> {
    let ((process, _), facts) = (session.process()?, client_of(session).facts());
    let is_its = |raw: &str| store.key().ok().flatten().is_some_and(|key| session_named(store, &key, facts, raw) == id);
    let mut own = homes(store).filter(|home| home.client.facts().name == facts.name);
    own.find_map(|home| home.session_of(process, &is_its))
        .filter(|it| session.is_open() || !it.label.client_id.is_empty())
}

/// From the client's id for it.
pub fn session_named(store: &Store, key: &Key, facts: &Facts, client_id: &str) -> SessionId {
    let id = key.session(client_id);
    if facts.takes_session_id { id } else { store.starts().alias_of(id).unwrap_or(id) }
}

pub fn client_named(name: &str) -> Result<&'static dyn Client, String> {
    let found = CLIENTS.iter().find(|client| client.facts().name.eq_ignore_ascii_case(name));
    found.copied().ok_or_else(|| format!("name one of {}", listed(CLIENTS.iter().map(|it| it.facts().name))))
}

/// For a flag that takes a client's name.
pub fn client_help(text: &str) -> String {
    format!("{text}: {}", listed(CLIENTS.iter().map(|it| it.facts().name)))
}

impl Label {
    /// The command line, with the variable that it needs where the session is of another folder than this shell's.
    pub fn in_its_home(&self, command: &str) -> Option<String> {
        let Some(home) = &self.other_home else { return Some(command.into()) };
        let name = client_named(self.client).ok()?.facts().folder_variable;
        Some(format!("{name}={} {command}", shlex::try_quote(home.to_str()?).ok()?))
    }
}

fn runs_inside(facts: &Facts) -> bool {
    facts.session_variables.iter().any(|name| variable(name).is_some())
}

/// The title of the client in whose session this process runs.
pub fn enclosing_client() -> Option<&'static str> {
    CLIENTS.iter().map(|client| client.facts()).find(|facts| runs_inside(facts)).map(|facts| facts.title)
}

/// Keeps the clients' credentials, and whatever names one session, from a child.
pub fn scrub(command: &mut Command) -> &mut Command {
    remove_secrets(command, &|_| true)
}

/// The same for a project's command, which may need the key of a provider that its session's client does not use.
pub fn scrub_for<'a>(command: &'a mut Command, client: Option<&str>) -> &'a mut Command {
    remove_secrets(command, &|facts| client == Some(facts.name) || runs_inside(facts))
}

fn remove_secrets<'a>(command: &'a mut Command, is_in_use: &dyn Fn(&Facts) -> bool) -> &'a mut Command {
    let facts = || CLIENT_HOOKS.iter().map(|client| client.facts());
    let of_providers = facts().filter(|it| is_in_use(it)).flat_map(|it| it.provider_prefixes);
    let own = &["DONEWATCH_TASK", "DONEWATCH_ARG_", RUN_VARIABLE];
    let prefixes = Vec::from_iter(facts().flat_map(|it| it.secret_prefixes).chain(of_providers).chain(own));
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        let is_secret =
            prefixes.iter().any(|prefix| text.starts_with(*prefix)) && facts().all(|it| it.folder_variable != text);
        if is_secret || (text.starts_with("OTEL_") && text.ends_with("_HEADERS")) {
            command.env_remove(&name);
        }
    }
    command
}
