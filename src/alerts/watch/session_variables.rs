//! Keeps each session's own variables, for its alerts and for checking it again. They may be secret, so no file holds
//! them: the hook sends them to the watcher, which keeps them in memory.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::clients::{CLIENT_HOOKS, is_private_variable};
use crate::core::record::SessionId;
use crate::core::state::Session;
use crate::platform::{Mailbox, Variables, is_alive, variables_of};
use crate::storage::config::{config_file, variable};
use crate::storage::journal::Store;

/// The variables that say who the user is and where programs are. An alert has them even if its session's are unknown.
const OF_THE_USER: [&str; 7] = ["HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TMPDIR", "USER"];

/// How long to keep the variables of a session that is not yet followed. They arrive just before their event.
const UNCLAIMED_FOR: Duration = Duration::from_secs(60);
/// How long new variables are kept even if their session is dropped, which may happen just as it is resumed.
const EVENT_DELAY: Duration = Duration::from_secs(2);

/// Who has sent variables for a session.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Sender {
    /// A command that a person ran for the session.
    Command,
    Hook,
}

pub(super) fn mailbox_path(store: &Store) -> PathBuf {
    store.root().join("watcher.sock")
}

/// Returns this process's variables.
/// The paths of donewatch and of the clients are made absolute, since the watcher runs in `/`.
pub(super) fn of_this_process(store: &Store) -> Variables {
    let mut variables = with_our_places(Variables::of_this_process(), store);
    for client in CLIENT_HOOKS.iter().filter(|client| variable(client.facts().folder_variable).is_some()) {
        client.folder().into_iter().for_each(|folder| variables.set(client.facts().folder_variable, folder));
    }
    variables
}

fn with_our_places(variables: Variables, store: &Store) -> Variables {
    let mut variables = variables.without(is_private_variable);
    variables.set("DONEWATCH_HOME", store.root());
    config_file().into_iter().for_each(|file| variables.set("DONEWATCH_CONFIG", file));
    variables
}

/// Sends this process's variables to the watcher, as those of the session. It fails where no watcher runs.
pub fn share_variables(store: &Store, id: SessionId, sender: Sender) -> io::Result<()> {
    let message = [&id.0.to_le_bytes()[..], &[sender as u8], &of_this_process(store).to_bytes()].concat();
    Mailbox::send(&mailbox_path(store), &message)
}

pub struct SessionVariables {
    store: Store,
    /// The variables that every alert has, unless its session's own override them.
    common: Variables,
    shared: HashMap<SessionId, Shared>,
}

/// The variables that were last sent for one session.
struct Shared {
    sender: Sender,
    /// The variables as they arrived, which takes a fraction of the memory that they would take when parsed.
    bytes: Box<[u8]>,
    received: Instant,
    /// Whether the watcher has followed the session since they came.
    was_followed: bool,
}

impl SessionVariables {
    /// A watcher that a hook started has that session's variables. No other session may use them, so most are dropped.
    pub fn new(store: Store, was_started_by_a_hook: bool) -> Self {
        let is_common = |name: &std::ffi::OsStr| {
            let folders = CLIENT_HOOKS.iter().map(|client| client.facts().folder_variable);
            OF_THE_USER.into_iter().chain(folders).any(|common| name == common)
        };
        let own = of_this_process(&store).without(|name| was_started_by_a_hook && !is_common(name));
        Self { common: with_our_places(own, &store), store, shared: HashMap::new() }
    }

    pub fn receive(&mut self, message: &[u8]) {
        let Some((id, [sender, variables @ ..])) = message.split_first_chunk() else { return };
        let (id, is_from_a_hook) = (SessionId(u64::from_le_bytes(*id)), *sender == Sender::Hook as u8);
        let sender = if is_from_a_hook { Sender::Hook } else { Sender::Command };
        if self.shared.get(&id).is_none_or(|earlier| earlier.sender <= sender) {
            self.shared
                .insert(id, Shared { sender, bytes: variables.into(), received: Instant::now(), was_followed: false });
        }
    }

    pub fn forget_all_but(&mut self, is_followed: impl Fn(SessionId) -> bool) {
        self.shared.retain(|id, shared| {
            let (is_followed, age) = (is_followed(*id), shared.received.elapsed());
            shared.was_followed |= is_followed;
            is_followed || age < if shared.was_followed { EVENT_DELAY } else { UNCLAIMED_FOR }
        });
    }

    /// Returns the session's variables. After the watcher restarts, it uses those that the session's client started
    /// with until the session's next event.
    pub fn of(&self, id: SessionId, session: &Session) -> Option<Variables> {
        let of_its_client = || {
            let (process, _) = session.process().filter(|&(process, boot)| is_alive(process, boot) == Some(true))?;
            Some(with_our_places(variables_of(process.pid)?, &self.store))
        };
        self.shared.get(&id).map(|shared| Variables::parse(&shared.bytes)).or_else(of_its_client)
    }

    pub fn for_alert(&self, id: SessionId, session: &Session) -> Variables {
        Variables(self.common.0.clone().into_iter().chain(self.of(id, session).unwrap_or_default().0).collect())
    }
}
