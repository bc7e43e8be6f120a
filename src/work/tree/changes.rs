//! Compares a work tree with a snapshot. Only net changes count, so an edit that was undone is not listed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::deferred::NOT_READ;
use super::index::Index;
use super::kept::StoredFile;
use super::line_hashes::Earlier;
use super::listing::{Entries, Entry};
use super::manifest::{Blob, CLOCK_TICK, Content, FileStamp, Manifest};
use super::snapshot::Snapshot;
use super::{history, ignored, index, listing, reflog};
use crate::core::record::Millis;
use crate::platform::{Git, relative, resolve};
use crate::storage::config::StoredPath;
use crate::work::author::{Author, Clues};

#[derive(Debug, Clone)]
pub struct Change {
    pub now: Content,
    /// The file at the start, or `None` if it is new.
    pub before: Option<StoredFile>,
    pub(super) earlier: Earlier,
    pub is_untracked: bool,
    pub is_committed: bool,
    /// Whether the file differs from HEAD.
    pub is_dirty: bool,
    pub clues: Clues,
}

impl Change {
    pub fn author(&self) -> Author {
        self.clues.author()
    }
}

#[derive(Debug, Clone)]
pub struct Changes {
    /// What `git diff` must compare with to show the work.
    pub base: String,
    pub files: BTreeMap<StoredPath, Change>,
    /// The stamps of the changed files, and of the tracked files that were written without being changed.
    pub stamps: BTreeMap<StoredPath, FileStamp>,
    /// The tree as this comparison found it.
    pub now: Snapshot,
}

impl Changes {
    pub fn since(snapshot: &Snapshot, git: &Git) -> Result<Self> {
        let index = Index::read(git, snapshot.taken_at.map(|moment| moment - CLOCK_TICK))?;
        let mut status = listing::status_with(git, "--ignored=matching")?;
        status.dirty = index.overlooked(git)?.into_iter().chain(status.dirty).collect();
        let base = match (&status.head, snapshot.taken_at) {
            (Some(head), Some(moment)) => {
                history::base(git, snapshot.head.as_deref(), head, moment, &snapshot.shell_times)?
            }
            _ => snapshot.head.clone(),
        };
        let mut ignored: BTreeSet<_> = ignored::files(git, &[], &snapshot.ignored_globs)?.into_iter().collect();
        if let Some(moment) = snapshot.taken_at {
            ignored.extend(ignored::hidden_since(git, &status.ignored, base.as_deref(), moment)?);
        }
        let unseen = ignored.iter().filter(|path| !snapshot.files.contains_key(*path));
        status.dirty.extend(unseen.map(|path| (path.clone(), Entry::UNTRACKED)));
        let committed = listing::between(git, base.as_deref(), status.head.as_deref())?;
        // A clean file that was remembered only because the contract names it follows upstream, as all clean files do.
        let arrived = listing::between(git, snapshot.head.as_deref(), base.as_deref())?;
        let mut remembered = snapshot.files.clone();
        remembered.retain(|path, content| arrived.get(path).is_none_or(|entry| entry.old != *content));
        let (mut untouched, mut same_size) = (BTreeSet::new(), BTreeSet::new());
        if let Some(deferred) = &snapshot.deferred {
            remembered.extend(deferred.contents());
            for (path, then) in &deferred.stamps {
                match FileStamp::at(&git.root.join(path)) {
                    Some(now) if now == *then => untouched.insert(path),
                    Some(now) if now.size == then.size => same_size.insert(path),
                    _ => false,
                };
            }
        }
        let unsettled: BTreeSet<_> =
            status.dirty.keys().chain(remembered.keys()).chain(snapshot.submodules.keys()).collect();
        let stashed = if remembered.is_empty() { Entries::new() } else { listing::stashed(git)? };
        let mut stamps: BTreeMap<_, _> = index.stamps().collect();
        let on_disk = index.contents(git, unsettled.difference(&untouched).copied())?;

        let stored = |path: &StoredPath, content: &Content| {
            Some(StoredFile { git: git.clone(), path: path.clone(), blob: content.clone()? })
        };
        let mut current = Snapshot {
            ignored_globs: snapshot.ignored_globs.clone(),
            deferred: snapshot.deferred.as_ref().map(|deferred| deferred.only(&untouched)),
            ..Snapshot::of_commit(status.head.clone())
        };
        let mut files = BTreeMap::new();
        for path in committed.keys().chain(unsettled).filter(|it| !untouched.contains(it)).collect::<BTreeSet<_>>() {
            let listed = committed.get(path).or(status.dirty.get(path));
            let entry = listed.cloned().unwrap_or_default();
            let is_dirty = status.dirty.contains_key(path);
            let is_submodule = entry.is_submodule || snapshot.submodules.contains_key(path);
            // Where a link has taken the place of a folder, the folder's files are gone, whatever the link leads to.
            let is_behind_a_link = || path.parent().is_some_and(|folder| listing::leads_through_a_link(git, folder));
            let now = on_disk.get(path).unwrap_or(&entry.new).clone().filter(|_| !(is_dirty && is_behind_a_link()));
            current.files.extend(on_disk.contains_key(path).then(|| (path.clone(), now.clone())));
            let mut change = Change {
                clues: Clues { is_doubtful: snapshot.doubtful.get(path) == Some(&now), ..Clues::default() },
                before: None,
                earlier: Earlier::Nothing,
                is_untracked: entry.is_untracked || ignored.contains(path) || (listed.is_none() && now.is_none()),
                is_committed: committed.contains_key(path) && !is_dirty,
                is_dirty,
                now,
            };
            if is_submodule && git.root.join(path).join(".git").exists() {
                let left_at = arrived.get(path).map(|entry| entry.old.clone());
                let recorded = [entry.old].into_iter().chain(left_at).map(|commit| commit.map(String::from)).collect();
                let inner = in_submodule(snapshot, git, path, recorded, change, &mut files)?;
                current.submodules.insert(path.clone(), inner);
                continue;
            }
            let before = &mut remembered.get(path).unwrap_or(&entry.old).clone();
            if let (Some(then), Some(now), false) = (&mut *before, &change.now, snapshot.has_modes) {
                then.is_executable = now.is_executable;
            }
            let was_only_merged = || {
                let upstream = arrived.get(path).filter(|_| remembered.contains_key(path));
                upstream.is_some_and(|upstream| {
                    history::without_upstream(git, path, upstream).is_some_and(|rest| rest == *before)
                })
            };
            if *before != change.now && !was_only_merged() {
                let is_unread = before.as_ref().is_some_and(|blob| blob.id == NOT_READ);
                let is_put_aside =
                    listed.is_none() && stashed.get(path).is_some_and(|it| is_unread || it.new == *before);
                change.clues.is_doubtful |= is_put_aside || (is_unread && same_size.contains(path));
                change.before = stored(path, before);
                let lines = snapshot.lines.get(path).filter(|_| remembered.contains_key(path));
                change.earlier = match lines {
                    Some(lines) => Earlier::Lines(lines.clone()),
                    None if before.is_some() && !is_submodule => {
                        stored(path, &entry.old).map_or(Earlier::Nothing, Earlier::Stored)
                    }
                    None => Earlier::Nothing,
                };
                files.insert(path.clone(), change);
            }
        }
        let is_known = |path: &StoredPath| {
            snapshot.taken_at.is_none() || files.contains_key(path) || remembered.contains_key(path)
        };
        for (path, Entry { old, new, .. }) in index.filtered_away(git, is_known)? {
            let before = stored(&path, &old);
            let (earlier, clues) = (
                before.clone().map_or(Earlier::Nothing, Earlier::Stored),
                Clues { is_doubtful: true, ..Clues::default() },
            );
            let (is_untracked, is_committed, is_dirty) = (false, false, true);
            files.insert(path, Change { now: new, before, earlier, is_untracked, is_committed, is_dirty, clues });
        }
        let on_disk = files.keys().filter_map(|path| Some((path, git.root.join(path).symlink_metadata().ok()?)));
        stamps.extend(
            on_disk.filter(|(_, file)| !file.is_dir()).map(|(path, file)| (path.clone(), FileStamp::of(&file))),
        );
        Ok(Self { base: base.map_or_else(|| listing::empty_tree(git), Ok)?, files, stamps, now: current })
    }

    /// Returns the earlier content of the files for which `is_wanted` holds, by their paths from the top of the tree.
    pub fn before(&self, git: &Git, root: &Path, is_wanted: impl Fn(&Path) -> bool) -> Manifest {
        let files = self
            .files
            .iter()
            .map(|(path, change)| (resolve(root, path), change))
            .filter(|(file, _)| is_wanted(file) && !file.is_dir());
        files
            .map(|(file, change)| (StoredPath(relative(&git.root, &file)), change.before.clone().map(|old| old.blob)))
            .collect()
    }

    /// Whether the base's files differ from those of the commit `earlier`, as they do after a pull.
    pub fn has_another_base(&self, git: &Git, earlier: &str) -> Result<bool> {
        Ok(!listing::between(git, Some(earlier), Some(&self.base))?.is_empty())
    }

    /// Makes the paths relative to `root`, which may be a package.
    pub fn seen_from(self, root: &Path, git: &Git) -> Self {
        if root == git.root {
            return self;
        }
        let moved = |path: StoredPath| StoredPath(relative(root, &git.root.join(path)));
        let files = self.files.into_iter().map(|(path, change)| (moved(path), change)).collect();
        Self { files, stamps: self.stamps.into_iter().map(|(path, stamp)| (moved(path), stamp)).collect(), ..self }
    }

    /// Returns those of `files` that a checkout since `moment` may have written: tracked files that are no part of the
    /// work, and that nothing has written since git did.
    pub fn checked_out(
        &self,
        git: &Git,
        root: &Path,
        files: &BTreeSet<StoredPath>,
        moment: Millis,
    ) -> Result<BTreeSet<StoredPath>> {
        let name_of = |file: &StoredPath| file.strip_prefix(&git.root).ok().map(|name| StoredPath(name.into()));
        let mut alike: BTreeSet<_> = files.iter().filter_map(name_of).collect();
        alike.retain(|name| !self.files.contains_key(&*relative(root, &git.root.join(name))));
        if alike.is_empty() || git.commit("HEAD")?.is_none() || !reflog::has_checkout_since(git, moment)? {
            return Ok(BTreeSet::new());
        }
        let as_git_left_them = index::unwritten_since_git(git)?;
        Ok(alike.intersection(&as_git_left_them).map(|name| StoredPath(git.root.join(name))).collect())
    }
}

/// Adds the files that differ inside a submodule, and the submodule itself if its commit differs. Returns its snapshot.
/// `recorded` are the commits that the outer history has had for it, since a pull may or may not have updated it.
fn in_submodule(
    outer: &Snapshot,
    git: &Git,
    path: &StoredPath,
    recorded: Vec<Option<String>>,
    itself: Change,
    found: &mut BTreeMap<StoredPath, Change>,
) -> Result<Snapshot> {
    let git = Git::at(&git.root.join(path));
    let head = git.commit("HEAD")?;
    let mut snapshot = outer.submodules.get(path).cloned().unwrap_or_else(|| Snapshot::of_commit(recorded[0].clone()));
    if recorded.len() > 1 && recorded.contains(&head) {
        snapshot.head = head.clone();
    }
    let mut now = Snapshot::of_commit(head.clone());
    // A shallow submodule may lack the commit that it was at.
    if snapshot.head.as_ref().map_or(Ok(true), |start| git.commit(start).map(|it| it.is_some()))? {
        let changes = Changes::since(&snapshot, &git)?;
        now = changes.now;
        for (inner, change) in changes.files {
            let is_committed = change.is_committed && itself.is_committed;
            found.insert(StoredPath(path.join(&inner)), Change { is_committed, ..change });
        }
    }
    if head != snapshot.head {
        found.insert(path.clone(), Change { now: head.map(Blob::from), ..itself });
    }
    Ok(now)
}
