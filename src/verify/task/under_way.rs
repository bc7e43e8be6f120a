//! Notes what has changed for each task in a work tree, before another session writes there.

use std::path::Path;

use anyhow::Result;

use super::bound::BoundTask;
use super::folder::TaskFolder;
use crate::core::record::SessionId;
use crate::platform::{modified_at, now, top_of};
use crate::storage::journal::{JournalReader, Store};
use crate::work::tree::CLOCK_TICK;

/// Lists the tasks of open sessions in the work tree that began before `last_writer` was last heard from.
pub fn tasks_under_way(store: &Store, root: &Path, last_writer: SessionId) -> Vec<(SessionId, BoundTask)> {
    let heard = store.journal(last_writer).metadata().ok().map(|journal| modified_at(&journal) + CLOCK_TICK);
    let tasks = store
        .index()
        .open_sessions()
        .into_iter()
        .flatten()
        .filter_map(|id| Some((id, TaskFolder::of(store, id).latest_task()?)));
    tasks.filter(|(_, task)| top_of(&task.root) == root && task.began <= heard).collect()
}

/// Notes the write times of the changed files, for each unfinished task in the work tree whose top is `root`.
pub fn note_write_times(store: &Store, root: &Path, last_writer: SessionId) -> Result<()> {
    for (id, task) in tasks_under_way(store, root, last_writer) {
        let (session, folder) = (JournalReader::read(store, id)?.session, TaskFolder::of(store, id));
        if session.binding().is_none() || session.is_work_finished() {
            continue;
        }
        let Some(baseline) = folder.baseline(&task) else { continue };
        let (began, mut write_times) = (now().wall, folder.write_times(&task));
        write_times.add(&baseline.changes(&folder.place(&task.root))?, began);
        folder.save_write_times(task.binding, &write_times)?;
    }
    Ok(())
}
