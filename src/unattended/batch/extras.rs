//! Finds the files that a task's worktree holds and its branch does not.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::worktree::{Worktree, paths_from};
use crate::core::record::{Body, Event, Line, Millis, Record, SessionId, millis};
use crate::platform::{Git, born_at, top_of};
use crate::storage::config::StoredPath;
use crate::storage::journal::{JournalReader, Store};
use crate::verify::judge::uncommitted_work;
use crate::verify::task::{TaskFolder, TaskRecord};
use crate::work::baseline::{find, sha256_of_file};
use crate::work::tree::{FileStamp, can_be_made_again, is_cache, last_change, tracked_files_with_submodules};

/// The files below `top` that git does not track, with their stamps. Caches and installed packages are left out.
fn loose_files(top: &Path, tracked: &BTreeSet<StoredPath>) -> Result<BTreeMap<StoredPath, FileStamp>> {
    let mut loose = BTreeMap::new();
    let is_wanted = |entry: &walkdir::DirEntry| entry.file_name() != ".git" && !is_cache(entry.path());
    for entry in WalkDir::new(top).min_depth(1).into_iter().filter_entry(is_wanted) {
        let entry = entry?;
        let path = entry.path().strip_prefix(top)?;
        if !entry.file_type().is_dir() && !tracked.contains(path) && !can_be_made_again(path) {
            loose.insert(StoredPath(path.into()), FileStamp::of(&entry.metadata()?));
        }
    }
    Ok(loose)
}

/// Returns the period from the agent's last stop to the verdict.
/// The checks can make again any file that was made then, such as a coverage report.
fn time_of_last_checks(store: &Store, id: SessionId) -> Result<Range<Millis>> {
    let (mut stopped, mut checking) = (Millis::MAX, 0..0);
    JournalReader::new(id).refresh_with(store, |line, _| match line {
        Line::Record(Record { at, body: Body::Event(envelope), .. }) if envelope.event == Event::Stop => {
            stopped = at.wall
        }
        // Only the first verdict after a stop counts, since a person may have been at work before a later one.
        Line::Record(Record { at, body: Body::Verdict(_), .. }) if checking.start != stopped => {
            checking = stopped..at.wall
        }
        _ => {}
    })?;
    Ok(checking)
}

/// The files of a worktree that git does not track, as paths from the top of the worktree.
pub struct Extras {
    /// The files that the contract names as outputs.
    pub outputs: BTreeSet<PathBuf>,
    /// The other files, except those that the set-up or the checks made.
    pub others: BTreeSet<PathBuf>,
    /// Whether the set-up generated a file, which might come out differently from the changed sources.
    pub has_generated_files: bool,
}

impl Extras {
    pub fn of(worktree: &Worktree, id: SessionId, record: &TaskRecord) -> Result<Self> {
        let (top, folder) = (&worktree.top, TaskFolder::of(worktree.store, id));
        let task = folder.latest_task().context("donewatch's files for the session are missing")?;
        let by_checks = folder.check_writes(&task).unwrap_or_default();
        let of_the_checks = BTreeSet::from_iter(by_checks.own_paths().map(|path| task.root.join(path)));
        let checking = time_of_last_checks(worktree.store, id)?;
        let is_made_by_the_checks = |file: &Path| {
            let born = born_at(file).and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map(millis);
            of_the_checks.contains(file)
                || (born.is_some_and(|born| checking.contains(&born)) && checking.contains(&last_change(file)))
        };
        let tracked = tracked_files_with_submodules(&Git::at(top))?;
        // An output is the task's result wherever it is, even among the products of a build.
        let mut outputs = BTreeSet::new();
        for written in task.contract()?.watched_files().outputs {
            let found = find(&task.root, &written)?;
            let inside = found.iter().filter_map(|output| output.path.strip_prefix(top).ok());
            outputs.extend(inside.filter(|path| !tracked.contains(*path)).map(Path::to_owned));
        }
        let mut loose = loose_files(top, &tracked)?;
        let is_generated = |path: &StoredPath| {
            record.set_up.contains_key(path) && !worktree.plan.copied.contains(&**path) && !top.join(path).is_symlink()
        };
        let has_generated_files = loose.keys().any(is_generated);
        loose.retain(|path, stamp| {
            record.set_up.get(path) != Some(stamp)
                && !outputs.contains(&**path)
                && !is_made_by_the_checks(&top.join(path))
        });
        Ok(Self { outputs, has_generated_files, others: loose.into_keys().map(|path| path.0).collect() })
    }

    /// Lists the files that would be lost if the worktree were removed.
    pub fn only_copies(worktree: &Worktree, id: SessionId, record: &TaskRecord) -> Result<BTreeSet<PathBuf>> {
        let is_as_in_the_checkout = |path: &PathBuf| {
            let [ours, users] =
                [&worktree.top, top_of(&worktree.plan.tree.root)].map(|root| sha256_of_file(&root.join(path)).ok());
            ours.is_some() && ours == users
        };
        let Self { outputs, others, .. } = Self::of(worktree, id, record)?;
        let uncommitted = worktree.committable(&uncommitted_work(worktree.store, id)?)?;
        Ok(others.into_iter().filter(|path| !is_as_in_the_checkout(path)).chain(outputs).chain(uncommitted).collect())
    }
}

/// Lists the untracked files of a worktree that has just been set up, with their stamps.
/// A link to installed packages is included, since git might not ignore it.
pub fn made_by_the_set_up(top: &Path) -> Result<BTreeMap<StoredPath, FileStamp>> {
    let unignored = paths_from(top, &["ls-files", "-z", "--others", "--exclude-standard"])?;
    let stamped = unignored.into_iter().filter_map(|path| Some((FileStamp::at(&top.join(&path))?, path)));
    let loose = loose_files(top, &tracked_files_with_submodules(&Git::at(top))?)?;
    Ok(loose.into_iter().chain(stamped.map(|(stamp, path)| (StoredPath(path), stamp))).collect())
}

/// Whether the worktree has an edit of a tracked file that no commit has, or an empty folder, which git cannot commit.
pub fn differs_from_its_commit(top: &Path) -> Result<bool> {
    let untracked = paths_from(top, &["ls-files", "-z", "--others", "--directory", "--exclude-standard"])?;
    let is_empty = |path: &PathBuf| top.join(path).read_dir().is_ok_and(|mut entries| entries.next().is_none());
    Ok(untracked.iter().any(|path| is_empty(path) && !is_cache(&top.join(path)))
        || !paths_from(top, &["ls-files", "-z", "--modified"])?.is_empty())
}
