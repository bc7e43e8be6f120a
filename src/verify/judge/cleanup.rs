//! Removes what a finished task no longer needs.

use std::io;

use crate::core::record::SessionId;
use crate::platform::files::names_in;
use crate::storage::journal::{JournalReader, Store, session_lock};
use crate::verify::task::TaskFolder;

/// For a session that may have ended with no verifier to do this, as when its client was killed.
/// One that is being bound or checked is left to the process that does so.
pub fn forget_untracked_files_if_finished(store: &Store, id: SessionId) -> io::Result<()> {
    let folder = TaskFolder::of(store, id);
    if names_in(&folder.kept())?.is_empty() {
        return Ok(());
    }
    let Some(_lock) = store.locks().try_lock(&session_lock(id))? else { return Ok(()) };
    folder.forget_untracked_files_if_finished(&JournalReader::read(store, id)?.session)
}
