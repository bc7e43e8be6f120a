//! Tracks the clients' own folders. Each folder that a hook has seen is listed, so that one watcher serves them all.

use std::io::{self, Write};
use std::path::PathBuf;

use super::interface::{Client, Hooks, IsWanted};
use super::session::{Label, OpenSession};
use crate::core::record::ProcessId;
use crate::platform::files::open_for_append;
use crate::storage::config::StoredPath;
use crate::storage::journal::Store;

/// The number of listed folders that are read, counted from the latest.
const MAX_HOMES: usize = 32;

pub struct ClientHome {
    pub client: &'static dyn Client,
    pub path: PathBuf,
    /// This process's environment names the folder.
    is_own: bool,
}

fn list_file(store: &Store) -> PathBuf {
    store.root().join("client-folders.jsonl")
}

fn listed(store: &Store) -> Vec<(String, StoredPath)> {
    let text = std::fs::read_to_string(list_file(store)).unwrap_or_default();
    let mut all = Vec::from_iter(text.lines().rev().take(MAX_HOMES).filter_map(|it| serde_json::from_str(it).ok()));
    all.sort();
    all.dedup();
    all
}

pub fn note_home(store: &Store, client: &dyn Hooks) -> io::Result<()> {
    let Some(entry) = client.folder().map(|path| (client.facts().name.to_owned(), StoredPath(path))) else {
        return Ok(());
    };
    if !listed(store).contains(&entry) {
        open_for_append(&list_file(store))?.write_all((serde_json::to_string(&entry)? + "\n").as_bytes())?;
    }
    Ok(())
}

/// Lists the clients' folders, with this environment's first.
/// The stored list is read only if the caller goes past those.
pub fn homes_of(clients: &'static [&'static dyn Client], store: &Store) -> impl Iterator<Item = ClientHome> {
    let own = clients.iter().filter_map(|&client| Some(ClientHome { client, path: client.folder()?, is_own: true }));
    let others = [store].into_iter().flat_map(listed).filter_map(|(name, StoredPath(path))| {
        let &client = clients.iter().find(|client| client.facts().name == name)?;
        (client.folder().as_ref() != Some(&path)).then_some(ClientHome { client, path, is_own: false })
    });
    own.chain(others)
}

impl ClientHome {
    fn located(&self, label: Label) -> Label {
        Label { other_home: (!self.is_own).then(|| self.path.clone()), ..label }
    }

    pub fn presence_folder(&self) -> Option<PathBuf> {
        self.client.sessions().presence_folder(&self.path)
    }

    pub fn session_of(&self, process: ProcessId, is_wanted: IsWanted) -> Option<OpenSession> {
        self.client
            .sessions()
            .session_of(&self.path, process, is_wanted)
            .map(|open| OpenSession { label: self.located(open.label), ..open })
    }

    pub fn open_sessions(&self) -> Vec<OpenSession> {
        self.client.sessions().open_sessions(&self.path)
    }

    pub fn labels(&self) -> Vec<Label> {
        self.client.sessions().labels(&self.path).into_iter().map(|label| self.located(label)).collect()
    }
}
