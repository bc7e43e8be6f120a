//! Notes the repositories whose contracts do not apply to a session, since it was started above or beside them.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use crate::core::record::SessionId;
use crate::platform::files::{read_json, write_json};
use crate::storage::config::StoredPath;
use crate::storage::journal::Store;
use crate::verify::contract::FOLDER;

/// The most folders that the hook looks at in one search.
const MAX_LOOKED_AT: usize = 200;
const MAX_NOTED: usize = 8;

fn file(store: &Store, id: SessionId) -> PathBuf {
    store.task_folder(id).join("unchecked.json")
}

fn roots(store: &Store, id: SessionId) -> BTreeSet<StoredPath> {
    read_json(&file(store, id)).unwrap_or_default()
}

/// Notes that the contracts in `root` do not apply to the session. It does nothing if `root` has no contracts.
pub fn note_unchecked(store: &Store, id: SessionId, root: &Path) -> io::Result<()> {
    if !root.join(FOLDER).is_dir() {
        return Ok(());
    }
    let mut noted = roots(store, id);
    let is_news = noted.len() < MAX_NOTED && noted.insert(StoredPath(root.into()));
    if is_news { write_json(&file(store, id), &noted) } else { Ok(()) }
}

/// Notes the folders with contracts up to two levels below `folder`, for a session outside any repository.
/// The search is needed because a shell command does not say where it writes.
pub fn note_contracts_below(store: &Store, id: SessionId, folder: &Path) -> io::Result<()> {
    let is_plain =
        |it: &walkdir::DirEntry| it.file_type().is_dir() && !it.file_name().as_encoded_bytes().starts_with(b".");
    let level = |depth| walkdir::WalkDir::new(folder).min_depth(1).max_depth(depth).into_iter().filter_entry(is_plain);
    let below = level(1).take(MAX_LOOKED_AT).chain(level(2).take(MAX_LOOKED_AT)).flatten();
    below.into_iter().try_for_each(|it| note_unchecked(store, id, it.path()))
}

/// Returns a note for each unchecked repository. `checked`, the root of the session's own task, is left out.
pub fn notes(store: &Store, id: SessionId, checked: Option<&Path>) -> Vec<String> {
    let others = roots(store, id).into_iter().filter(|root| Some(&**root) != checked);
    others.map(|root| format!("{} has a contract, and is unchecked: start the session there", root.display())).collect()
}
