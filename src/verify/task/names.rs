//! What a bound session was last called, for when the client and the work tree no longer say.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::clients::open_session;
use crate::core::record::SessionId;
use crate::core::state::Session;
use crate::platform::branch_at;
use crate::platform::files::{read_json, write_json};
use crate::storage::journal::Store;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct StoredNames {
    /// Only one that the user gave.
    pub title: Option<String>,
    pub branch: Option<String>,
}

fn file(store: &Store, id: SessionId) -> PathBuf {
    store.task_folder(id).join("names.json")
}

pub fn stored_names(store: &Store, id: SessionId) -> StoredNames {
    read_json(&file(store, id)).unwrap_or_default()
}

/// No verdict rests on a name, so a failure to store one is no error.
pub fn note_names(store: &Store, id: SessionId, session: &Session, root: &Path) {
    let (title, known) = (open_session(store, id, session).and_then(|it| it.label.title), stored_names(store, id));
    let branch = if session.is_live() { branch_at(root) } else { known.branch.clone() };
    let names = StoredNames { title: title.or(known.title.clone()), branch };
    if names != known {
        let _ = write_json(&file(store, id), &names);
    }
}
