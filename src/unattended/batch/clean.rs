//! Removes the worktrees of a batch that hold nothing which would be lost.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::plan::Plan;
use super::worktree::Worktree;
use crate::core::record::{Body, Event, Line, Millis, Record, SessionId, millis};
use crate::core::words::listed;
use crate::platform::{Git, born_at, top_of};
use crate::storage::config::StoredPath;
use crate::storage::journal::{JournalReader, Store};
use crate::verify::judge::uncommitted_work;
use crate::verify::task::{BatchFolder, TaskFolder, TaskRecord};
use crate::work::baseline::{find, sha256_of_file};
use crate::work::tree::{FileStamp, can_be_made_again, is_cache, last_change, tracked_files};

/// The files below `top` that git does not track, with their stamps. Caches and installed packages are left out.
pub(super) fn loose_files(top: &Path) -> Result<BTreeMap<StoredPath, FileStamp>> {
    let (tracked, mut loose) = (tracked_files(&Git::at(top))?, BTreeMap::new());
    let is_wanted = |entry: &walkdir::DirEntry| entry.path() != top.join(".git") && !is_cache(entry.path());
    for entry in WalkDir::new(top).min_depth(1).into_iter().filter_entry(is_wanted) {
        let entry = entry?;
        let path = entry.path().strip_prefix(top)?;
        if !entry.file_type().is_dir() && !tracked.contains(path) && !can_be_made_again(path) {
            loose.insert(StoredPath(path.into()), FileStamp::of(&entry.metadata()?));
        }
    }
    Ok(loose)
}

/// From the agent's last stop to the verdict. What was made then, such as a coverage report, the checks can make again.
fn time_of_last_checks(store: &Store, id: SessionId) -> Result<Range<Millis>> {
    let (mut stopped, mut checking) = (Millis::MAX, 0..0);
    JournalReader::new(id).refresh_with(store, |line, _| match line {
        Line::Record(Record { at, body: Body::Event(envelope), .. }) if envelope.event == Event::Stop => {
            stopped = at.wall
        }
        // Before a later verdict on the same stop, a person may have been at work.
        Line::Record(Record { at, body: Body::Verdict(_), .. }) if checking.start != stopped => {
            checking = stopped..at.wall
        }
        _ => {}
    })?;
    Ok(checking)
}

/// The files that only this worktree has, by their paths from its top.
fn only_copies(
    plan: &Plan,
    store: &Store,
    worktree: &Worktree,
    id: SessionId,
    record: &TaskRecord,
) -> Result<BTreeSet<PathBuf>> {
    let (top, folder) = (&worktree.top, TaskFolder::of(store, id));
    let task = folder.latest_task().context("its task folder is lost")?;
    let by_checks = folder.check_writes(&task).unwrap_or_default();
    let of_the_checks: BTreeSet<_> = by_checks.own_paths().map(|path| task.root.join(path)).collect();
    let is_as_in_the_checkout = |path: &Path| {
        let [ours, users] = [top, top_of(&plan.tree.root)].map(|root| sha256_of_file(&root.join(path)).ok());
        ours.is_some() && ours == users
    };
    let checking = time_of_last_checks(store, id)?;
    let is_made_by_the_checks = |file: &Path| {
        let born = born_at(file).and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map(millis);
        of_the_checks.contains(file)
            || (born.is_some_and(|born| checking.contains(&born)) && checking.contains(&last_change(file)))
    };
    let mut loose = loose_files(top)?;
    loose.retain(|path, stamp| {
        record.set_up.get(path) != Some(stamp)
            && !is_made_by_the_checks(&top.join(path))
            && !is_as_in_the_checkout(path)
    });
    let mut files: BTreeSet<_> = loose.into_keys().map(|path| path.0).collect();
    // An output is the task's result wherever it lies, also among the products of a build.
    let tracked = tracked_files(&Git::at(top))?;
    for written in task.contract()?.watched_files().outputs {
        let outputs = find(&task.root, &written)?;
        let inside = outputs.iter().filter_map(|output| output.path.strip_prefix(top).ok());
        files.extend(inside.filter(|path| !tracked.contains(*path)).map(Path::to_owned));
    }
    files.extend(worktree.committable(&uncommitted_work(store, id)?)?);
    Ok(files)
}

/// Returns the tasks whose worktrees were removed.
pub fn clean(plan: &Plan, store: &Store, tell: &dyn Fn(&str)) -> Result<Vec<String>> {
    let (folder, mut removed) = (BatchFolder::of(store, &plan.tree.repository, &plan.name), Vec::new());
    for name in folder.batch().map(|batch| batch.tasks).unwrap_or_default() {
        let (lock, record) = (store.locks().try_lock(&folder.lock_name(&name))?, folder.task(&name)?);
        let Some(top) = record.worktree.as_ref().filter(|top| top.exists()) else { continue };
        let worktree = Worktree::at(plan, store, fs_err::canonicalize(top)?);
        let reason_to_keep = || {
            let Some(id) = record.session.filter(|_| lock.is_some() && record.delivery().is_some()) else {
                return Ok(Some("which may hold work that is not committed".into()));
            };
            if JournalReader::read(store, id)?.session.is_live() || plan.tip(&name)? != Some(worktree.head()?) {
                return Ok(Some("which is in use, or is no longer at its branch".into()));
            }
            let files = only_copies(plan, store, &worktree, id, &record)?;
            let names = listed(files.iter().map(|file| file.display()));
            anyhow::Ok((!files.is_empty()).then(|| format!("which holds the only copy of {names}")))
        };
        match reason_to_keep().unwrap_or_else(|error| Some(format!("which cannot be inspected: {error:#}"))) {
            Some(reason) => tell(&format!("{name}: kept {}, {reason}", top.display())),
            None => {
                worktree.remove()?;
                tell(&format!("{name}: removed its worktree"));
                removed.push(name);
            }
        }
    }
    Ok(removed)
}
