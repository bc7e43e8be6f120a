//! Checks finished work again when a turn has moved it onto another base, as a rebase or a merge does.

use anyhow::Result;

use super::authors::Authors;
use crate::core::record::{Binding, SessionId};
use crate::platform::{git_folder, top_of};
use crate::storage::journal::{Flag, JournalReader, Store};
use crate::verify::binding::bind_again;
use crate::verify::task::TaskFolder;
use crate::work::baseline::EarlierFiles;
use crate::work::tree::last_change;

/// Binds the session to the moved work again, unless its turn has named a task of its own.
pub fn bind_to_moved_work(store: &Store, id: SessionId) -> Result<()> {
    let (session, folder) = (JournalReader::read(store, id)?.session, TaskFolder::of(store, id));
    let is_free = session.binding().is_none_or(Binding::is_default) && !store.has_flag(id, Flag::NoTask);
    let Some(turn_began) =
        session.request_began().filter(|_| is_free && session.has_stopped() && session.verdict().is_none())
    else {
        return Ok(());
    };
    let Some(mut finished) =
        folder.finished_work().filter(|work| session.binding().is_none_or(|binding| binding.id != work.task.binding))
    else {
        return Ok(());
    };
    let place = folder.place(&finished.task.root);
    let Some(moved_at) = git_folder(top_of(&place.root)).map(|git| last_change(&git.join("logs/HEAD"))) else {
        return Ok(());
    };
    if moved_at < turn_began.wall || !Authors::read(store, id, &finished.task)?.was_in_a_call_at(moved_at) {
        return Ok(());
    }
    let seen = finished.baseline.observe(&place, &finished.task.contract()?.watched_files());
    // After a checkout of another branch, the work is not here to be checked.
    let Some(changes) = seen.changes.ok().filter(|changes| !changes.files.is_empty()) else { return Ok(()) };
    if changes.has_another_base(&place.git()?, &finished.base)? {
        finished.baseline.earlier = folder.files_at_the_verdict().ok().map(EarlierFiles::BeforeTheMove);
        bind_again(store, id, &session, finished)?;
    }
    Ok(())
}
