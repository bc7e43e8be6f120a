//! The files of a session's work that a commit should take.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::authors::Authors;
use crate::core::record::SessionId;
use crate::platform::resolve;
use crate::storage::journal::Store;
use crate::verify::task::TaskFolder;
use crate::work::tree::{is_litter, is_lock_file, last_change};

/// As whole paths: those that differ from the baseline and from HEAD, less what the checks wrote.
pub fn uncommitted_work(store: &Store, id: SessionId) -> Result<Vec<PathBuf>> {
    let folder = TaskFolder::of(store, id);
    let task = folder.latest_task().context("its task folder is lost")?;
    let (baseline, authors) =
        (folder.baseline(&task).context("its baseline is lost")?, Authors::read(store, id, &task)?);
    let mut files = baseline.changes(&folder.place(&task.root))?.files;
    files.retain(|path, change| {
        let (file, by_checks) = (resolve(&task.root, path), &baseline.by_checks);
        let is_meant = authors.has_named(&file) || (is_lock_file(path) && authors.was_in_a_call_at(last_change(&file)));
        let is_of_the_checks = by_checks.was_own(path, change) || by_checks.is_from_a_pass(path, change);
        change.is_dirty && !is_of_the_checks && (is_meant || !is_litter(&task.root, path, change.is_untracked))
    });
    Ok(files.keys().map(|path| resolve(&task.root, path)).collect())
}
