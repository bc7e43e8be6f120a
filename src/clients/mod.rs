//! Holds all the code that knows about a particular client. Each client has a folder here, and a line in `clients!`.

mod claude;
mod codex;
mod command;
mod copilot;
mod facts;
mod gemini;
mod homes;
mod hooks;
mod interface;
mod launch;
mod opencode;
mod payload;
mod process;
mod programs;
mod qwen;
mod servers;
mod session;
mod settings;
mod setup;

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
pub use claude::{activity, play_event};
pub use command::{AgentCommand, play_turn};
pub use facts::{Facts, Reports};
pub use homes::{ClientHome, note_home};
pub use hooks::{Caller, Predecessor, Reply, WriteScope};
pub use interface::{Attributes, Client, Hooks};
pub use launch::{CHECKOUT_VARIABLE, ClientCommand, Conversation, Launch, TurnEnd, WORKTREE_VARIABLE, id_given_by_run};
pub use payload::Payload;
pub use programs::{HOOK_PROGRAM, copy_packaged_programs, hook_program, upgrade_copied_programs};
pub use qwen::find_home;
pub use servers::is_a_server;
pub use session::{Label, OpenSession, Sign};
pub use setup::{
    Component, Diagnosis, HOOK, Health, InstallMessage, InstallOptions, RUN_HOOK_ARGUMENT, RegisteredHook, Scope, Setup,
};

use crate::core::record::SessionId;
use crate::core::state::Session;
use crate::core::words::first_few;
use crate::platform::RUN_VARIABLE;
use crate::storage::config::variable;
use crate::storage::journal::{Key, Store};

macro_rules! clients {
    ($($client:path),* $(,)?) => {
        pub const CLIENTS: &[&dyn Client] = &[$(&$client),*];
        pub const CLIENT_HOOKS: &[&dyn Hooks] = &[$(&$client),*];
    };
}

clients![
    claude::ClaudeCode,
    codex::Codex,
    qwen::QwenCode,
    gemini::GeminiCli,
    copilot::Copilot,
    opencode::OpenCode,
    command::AnyCommand
];

/// The client to assume where none is named. The demo plays it, and replay files are recorded from it.
pub const DEFAULT_CLIENT: &dyn Client = CLIENTS[0];

pub fn homes(store: &Store) -> impl Iterator<Item = ClientHome> {
    homes::homes_of(CLIENTS, store)
}

/// Returns the client that a session's records name, or else the default client.
pub fn client_of(session: &Session) -> &'static dyn Client {
    session.client().and_then(|name| client_named(name).ok()).unwrap_or(DEFAULT_CLIENT)
}

/// Asks the client for the session's current state. One process can serve several sessions, at once or in turn.
pub fn open_session(store: &Store, id: SessionId, session: &Session) -> Option<OpenSession> {
    let ((process, _), facts) = (session.process()?, client_of(session).facts());
    let is_its = |raw: &str| store.key().ok().flatten().is_some_and(|key| session_named(store, &key, facts, raw) == id);
    let mut own = homes(store).filter(|home| home.client.facts().name == facts.name);
    own.find_map(|home| home.session_of(process, &is_its))
        .filter(|it| session.is_open() || !it.label.client_id.is_empty())
}

/// Returns donewatch's id for the session that the client calls `client_id`.
pub fn session_named(store: &Store, key: &Key, facts: &Facts, client_id: &str) -> SessionId {
    let id = key.session(client_id);
    if facts.takes_session_id { id } else { store.starts().alias_of(id).unwrap_or(id) }
}

pub fn client_named(name: &str) -> Result<&'static dyn Client, String> {
    let found = CLIENTS.iter().find(|client| client.facts().name.eq_ignore_ascii_case(name));
    found.copied().ok_or_else(|| format!("name one of {}", client_names()))
}

/// Lists the clients that are programs with hooks of their own.
pub fn installable_clients() -> impl Iterator<Item = &'static dyn Client> {
    CLIENTS.iter().copied().filter(|client| client.facts().can_resume)
}

fn client_names() -> String {
    first_few(installable_clients().map(|client| client.facts().name), CLIENTS.len())
}

/// Returns the client that sent a payload through the default client's entries, which other clients run too.
/// Returns `None` for Cursor, which donewatch does not follow.
pub fn sender_of(payload: &Payload) -> Option<&'static dyn Hooks> {
    let sender = CLIENT_HOOKS.iter().copied().find(|client| client.has_sent(payload));
    (!payload.has("cursor_version")).then(|| sender.unwrap_or(CLIENT_HOOKS[0]))
}

/// Appends the clients' names to the help text of a flag that takes one.
pub fn client_help(text: &str) -> String {
    format!("{text} [clients: {}]", client_names())
}

impl Label {
    /// Returns `command`, led by the client's folder variable if the session is in another client
    /// folder than this shell's.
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

/// Whether a variable holds a client's own login, or names one of its sessions or of donewatch's runs.
pub fn is_private_variable(name: &OsStr) -> bool {
    let (name, facts) = (name.to_string_lossy(), || CLIENT_HOOKS.iter().map(|client| client.facts()));
    let own = &["DONEWATCH_TASK", "DONEWATCH_ARG_", RUN_VARIABLE];
    let is_listed = facts().flat_map(|client| client.private_prefixes).chain(own).any(|start| name.starts_with(start));
    (is_listed && facts().all(|client| client.folder_variable != name))
        || (name.starts_with("OTEL_") && name.ends_with("_HEADERS"))
}

/// Whether a variable holds the key of a model's provider. A project's tests may need such a key, but no sink does.
pub fn is_provider_variable(name: &OsStr) -> bool {
    let mut prefixes = CLIENT_HOOKS.iter().flat_map(|client| client.facts().provider_prefixes);
    prefixes.any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
}

/// The child gets all of this process's variables but the private ones.
pub fn without_client_login(command: &mut Command) -> &mut Command {
    let private = std::env::vars_os().map(|(name, _)| name).filter(|name| is_private_variable(name));
    private.fold(command, Command::env_remove)
}

/// Returns the client that `--client` names, also as a path or as a wrapper such as `codex-at-work`.
/// For any other wrapper, `agent` decides.
pub fn chosen_client(
    agent: Option<&'static dyn Client>,
    program: Option<&Path>,
) -> Result<Option<&'static dyn Client>> {
    let name = program.and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    if let (Some(agent), Ok(named)) = (agent, client_named(&name)) {
        ensure!(
            agent.facts().name == named.facts().name,
            "--agent and --client name different clients: leave out --agent"
        );
    }
    Ok(agent.or_else(|| {
        name.split(|letter: char| !letter.is_alphanumeric())
            .find_map(|word| client_named(word).ok().filter(|client| client.facts().can_resume))
    }))
}
