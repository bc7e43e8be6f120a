//! A work tree at one moment: its commit, and a manifest of whatever differed from that commit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::deferred::Deferred;
use super::index::Index;
use super::inventory::{ignored_entries, tracked_files};
use super::line_hashes::{LineHash, hashed_lines};
use super::manifest::{CLOCK_TICK, Manifest, contents, is_written_since, made_at};
use super::{ignored, kept, listing, reflog};
use crate::core::record::Millis;
use crate::platform::{Git, file_clock, modified_at, touched_at};
use crate::storage::config::StoredPath;
use crate::work::author::Window;

/// What a contract needs a snapshot to remember, beyond the commit and the dirty files.
pub struct WatchList<'a> {
    /// Files that count even where git ignores them.
    pub named: Vec<StoredPath>,
    /// Globs that make ignored files count too, if they are aimed at such files.
    pub globs: Vec<String>,
    pub needs_lines: &'a dyn Fn(&Path) -> bool,
    /// Where to keep copies of the dirty files, if a check runs the old code.
    pub kept: Option<PathBuf>,
    /// Where to keep the hashes of files that are read later. If it is `None`, all files are read at once.
    pub later: Option<PathBuf>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    pub(super) head: Option<String>,
    /// Commits that arrive from elsewhere after this time are not work. If it is `None`, every commit is work.
    pub(super) taken_at: Option<Millis>,
    pub(super) files: Manifest,
    /// Whether the files' modes are recorded. They are not in a snapshot of format 2 or earlier.
    pub(super) has_modes: bool,
    /// When the session's shells ran. A commit is work if a shell made both the commit and the worktree that it is in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shell_times: Vec<Window>,
    pub(super) ignored_globs: Vec<String>,
    pub(super) lines: BTreeMap<StoredPath, Vec<LineHash>>,
    pub(super) submodules: BTreeMap<StoredPath, Snapshot>,
    /// The files that may have differed before the start, each as it was found. Only an inferred snapshot has any.
    pub(super) doubtful: Manifest,
    /// The ignored files and folders. They are listed only if a check runs the old code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) ignored: Option<BTreeSet<StoredPath>>,
    /// When `ignored` had been listed, by the clock that stamps files. A file made later in one of its folders is new.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) ignored_at: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) deferred: Option<Deferred>,
}

impl Snapshot {
    pub fn of_commit(head: Option<String>) -> Self {
        Self { head, has_modes: true, ..Self::default() }
    }

    pub fn take(git: &Git, watch: &WatchList, now: Millis) -> Result<Self> {
        // These run in parallel, since a prompt waits for them.
        let (status, index, ignored) = thread::scope(|scope| {
            let index = scope.spawn(|| Index::read(git, None));
            let ignored = watch.kept.is_some().then(|| scope.spawn(|| ignored_entries(git)));
            let status = listing::status(git);
            (
                status,
                index.join().expect("to read the index does not panic"),
                ignored.and_then(|it| it.join().ok()?.ok()),
            )
        });
        let (status, index) = (status?, index?);
        let mut snapshot = Self { taken_at: Some(now), ignored, ..Self::of_commit(status.head) };
        let mut paths: BTreeSet<_> = watch.named.iter().filter(|path| !git.root.join(path).is_dir()).cloned().collect();
        snapshot.ignored_globs = ignored::among(git, &watch.globs);
        paths.extend(ignored::files(git, &[], &snapshot.ignored_globs)?);
        let mut untracked = Vec::new();
        for (path, entry) in status.dirty.into_iter().chain(index.overlooked(git)?) {
            if entry.is_submodule {
                snapshot.add_submodule(git, watch, path, |git, watch| Self::take(git, watch, now))?;
            } else if entry.is_untracked && !paths.contains(&path) && !(watch.needs_lines)(&path) {
                untracked.push(path);
            } else {
                paths.insert(path);
            }
        }
        let deferred = watch.later.as_ref().and_then(|folder| Deferred::take_from(&mut untracked, git, folder, now));
        paths.extend(untracked);
        thread::scope(|scope| {
            deferred.iter().for_each(|deferred| drop(scope.spawn(|| deferred.start_reading(git))));
            snapshot.remember(git, &index, watch, &paths)
        })?;
        Ok(Self { deferred, ignored_at: snapshot.ignored.as_ref().map(|_| file_clock()), ..snapshot })
    }

    /// Works out how the tree stood at a moment when no snapshot was taken, from the times of files and commits.
    pub fn inferred(git: &Git, watch: &WatchList, moment: Millis) -> Result<Self> {
        let status = listing::status(git)?;
        let head = if status.head.is_some() { reflog::head_at(git, moment)? } else { None };
        let committed = listing::between(git, head.as_deref(), status.head.as_deref())?;
        let ignored_globs = ignored::among(git, &watch.globs);
        let ignored = ignored::files(git, &watch.named, &ignored_globs)?;
        let mut snapshot = Self { taken_at: Some(moment), ignored_globs, ..Self::of_commit(head) };
        let (mut older, mut doubtful) = (BTreeSet::new(), BTreeSet::new());
        let absent = watch.named.iter().filter(|path| !git.root.join(path).exists());
        let absent: Vec<_> =
            absent.filter(|it| !status.dirty.contains_key(*it) && !committed.contains_key(*it)).collect();
        snapshot.files.extend(ignored.iter().chain(absent).map(|path| (path.clone(), None)));
        let ignored = ignored.into_iter().map(|path| (path, listing::Entry::default()));
        for (path, entry) in committed.clone().into_iter().chain(status.dirty.clone()).chain(ignored) {
            let place = git.root.join(&path);
            if entry.is_submodule {
                snapshot.add_submodule(git, watch, path, |git, watch| Self::inferred(git, watch, moment))?;
                continue;
            }
            match place.symlink_metadata() {
                Ok(file) if is_written_since(&file, moment) => false,
                // The file may have been moved here since, which keeps its modification time.
                Ok(file) if touched_at(&file) >= moment => doubtful.insert(path),
                Ok(_) => older.insert(path),
                Err(_) if !status.dirty.contains_key(&path) => false,
                // A removal can be dated only by its folder's modification time.
                Err(_) => match place.ancestors().find_map(|folder| folder.metadata().ok()) {
                    Some(folder) if modified_at(&folder) < moment => older.insert(path),
                    _ => doubtful.insert(path),
                },
            };
        }
        snapshot.remember(git, &Index::default(), watch, &older)?;
        snapshot.doubtful = contents(git, &doubtful)?;
        Ok(snapshot)
    }

    /// Lists the files that the snapshot records besides those of its commit, by their paths from the top of the tree.
    pub fn paths(&self) -> Vec<PathBuf> {
        let own = self.files.keys().chain(self.deferred.iter().flat_map(|deferred| deferred.stamps.keys()));
        let inner =
            self.submodules.iter().flat_map(|(folder, inner)| inner.paths().into_iter().map(|path| folder.join(path)));
        own.map(|path| path.0.clone()).chain(inner).collect()
    }

    /// Returns the ids of the file contents that the snapshot records.
    pub fn ids(&self) -> BTreeSet<&str> {
        self.files
            .values()
            .flatten()
            .map(|blob| blob.id.as_str())
            .chain(self.submodules.values().flat_map(Self::ids))
            .collect()
    }

    /// Like `ids`, but only for the files that git tracks now.
    pub fn ids_of_tracked_files(&self, git: &Git) -> Result<BTreeSet<&str>> {
        let tracked = tracked_files(git)?;
        let own = self
            .files
            .iter()
            .filter(|(path, _)| tracked.contains(*path))
            .filter_map(|(_, content)| Some(content.as_ref()?.id.as_str()));
        let mut ids: BTreeSet<_> = own.collect();
        for (path, inner) in &self.submodules {
            ids.extend(inner.ids_of_tracked_files(&Git::at(&git.root.join(path)))?);
        }
        Ok(ids)
    }

    pub fn is_newly_ignored(&self, git: &Git, path: &Path) -> bool {
        let Some(moment) = self.taken_at else { return false };

        let was_there = self.files.get(path).is_some_and(Option::is_some)
            || self.deferred.as_ref().is_some_and(|it| it.stamps.contains_key(path));
        match &self.ignored {
            Some(then) if was_there || then.contains(path) => false,
            Some(then) if !path.ancestors().any(|folder| then.contains(folder)) => true,
            _ => made_at(&git.root.join(path)) >= Some(self.ignored_at.unwrap_or(moment - CLOCK_TICK)),
        }
    }

    fn remember(&mut self, git: &Git, index: &Index, watch: &WatchList, paths: &BTreeSet<StoredPath>) -> Result<()> {
        self.files.extend(index.contents(git, paths)?);
        watch.kept.iter().try_for_each(|folder| kept::keep(&git.root, &self.files, folder))?;
        let wanted = paths.iter().filter(|path| (watch.needs_lines)(path));
        self.lines = wanted.filter_map(|path| Some((path.clone(), hashed_lines(&git.root.join(path))?))).collect();
        Ok(())
    }

    fn add_submodule(
        &mut self,
        git: &Git,
        watch: &WatchList,
        path: StoredPath,
        look: impl Fn(&Git, &WatchList) -> Result<Self>,
    ) -> Result<()> {
        let root = git.root.join(&path);
        if root.join(".git").exists() {
            let needs_lines = &|inner: &Path| (watch.needs_lines)(&path.join(inner));
            let watch =
                WatchList { named: Vec::new(), globs: Vec::new(), needs_lines, kept: watch.kept.clone(), later: None };
            // Moving a submodule to a newer commit counts as work, so no commit in it is taken to come from elsewhere.
            let snapshot = Self { taken_at: None, ..look(&Git::at(&root), &watch)? };
            self.submodules.insert(path, snapshot);
        } else {
            self.files.insert(path, None);
        }
        Ok(())
    }
}
