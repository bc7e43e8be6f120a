//! Compares a work tree with a snapshot. The result is net: an edit that was undone is none.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;

use anyhow::Result;

use super::content::contents;
use super::lines::Earlier;
use super::listing::{self, Entries, Entry};
use super::{Content, Snapshot, history, ignored};
use crate::config::StoredPath;
use crate::process::Git;
use crate::record::Millis;

/// A checkout writes files for up to this many seconds before the reflog tells of it.
const CHECKOUT: i64 = 5;

#[derive(Debug, Clone)]
pub struct Change {
    pub now: Content,
    pub(super) earlier: Earlier,
    pub was_tracked: bool,
    pub is_committed: bool,
    /// It differs from HEAD.
    pub is_dirty: bool,
    /// It may be older than the work, or only put aside, so it can break a rule but never count as delivered.
    pub is_doubtful: bool,
}

#[derive(Debug, Clone)]
pub struct Changes {
    /// What `git diff` must compare with to show the work.
    pub base: String,
    pub files: BTreeMap<StoredPath, Change>,
}

impl Changes {
    pub fn since(snapshot: &Snapshot, git: &Git) -> Result<Self> {
        let mut status = listing::status(git)?;
        if let Some(moment) = snapshot.taken_at {
            status.dirty = listing::overlooked(git, moment)?.into_iter().chain(status.dirty).collect();
        }
        let unseen = ignored::files(git, &[], &snapshot.ignored_globs)?;
        let unseen = unseen.into_iter().filter(|path| !snapshot.files.contains_key(path));
        status.dirty.extend(unseen.map(|path| (path, Entry::default())));
        let base = match (&status.head, snapshot.taken_at) {
            (Some(head), Some(moment)) => history::base(git, snapshot.head.as_deref(), head, moment)?,
            _ => snapshot.head.clone(),
        };
        let committed = listing::between(git, base.as_deref(), status.head.as_deref())?;
        // A file that was remembered only for its name follows what arrives from elsewhere, as all clean files do.
        let arrived = listing::between(git, snapshot.head.as_deref(), base.as_deref())?;
        let mut remembered = snapshot.files.clone();
        remembered.retain(|path, content| arrived.get(path).is_none_or(|entry| entry.old != *content));
        let unsettled: BTreeSet<_> =
            status.dirty.keys().chain(remembered.keys()).chain(snapshot.submodules.keys()).collect();
        let stashed = if remembered.is_empty() { Entries::new() } else { listing::stashed(git)? };
        let on_disk = contents(git, unsettled.iter().copied())?;

        let mut files = BTreeMap::new();
        for path in committed.keys().chain(unsettled).collect::<BTreeSet<_>>() {
            let entry = committed.get(path).or(status.dirty.get(path)).cloned().unwrap_or_default();
            let is_dirty = status.dirty.contains_key(path);
            let is_submodule = entry.is_submodule || snapshot.submodules.contains_key(path);
            let now = on_disk.get(path).unwrap_or(&entry.new).clone();
            let mut change = Change {
                is_doubtful: snapshot.doubtful.get(path) == Some(&now),
                now,
                earlier: Earlier::Nothing,
                was_tracked: entry.old.is_some(),
                is_committed: committed.contains_key(path) && !is_dirty,
                is_dirty,
            };
            if is_submodule && git.root.join(path).join(".git").exists() {
                files.extend(in_submodule(snapshot, git, path, &entry, change)?);
                continue;
            }
            let before = remembered.get(path).unwrap_or(&entry.old);
            if *before != change.now {
                let is_clean_again = !is_dirty && !committed.contains_key(path);
                change.is_doubtful |= is_clean_again && stashed.get(path).is_some_and(|entry| entry.new == *before);
                let lines = snapshot.lines.get(path).filter(|_| remembered.contains_key(path));
                change.earlier = match (lines, entry.old.clone()) {
                    (Some(lines), _) => Earlier::Lines(lines.clone()),
                    (None, Some(id)) if before.is_some() && !is_submodule => Earlier::Blob(git.clone(), id),
                    (None, _) => Earlier::Nothing,
                };
                files.insert(path.clone(), change);
            }
        }
        Ok(Self { base: base.map_or_else(|| listing::empty_tree(git), Ok)?, files })
    }

    /// Those of the files that are tracked, are no part of the work, and have their time from git's own writing.
    pub fn checked_out(&self, git: &Git, files: &BTreeSet<StoredPath>, moment: Millis) -> Result<BTreeSet<StoredPath>> {
        let name_of = |file: &StoredPath| file.strip_prefix(&git.root).ok().map(|name| StoredPath(name.into()));
        let mut alike: BTreeSet<_> = files.iter().filter_map(name_of).collect();
        alike.retain(|name| !self.files.contains_key(name));
        if alike.is_empty() || git.commit("HEAD")?.is_none() {
            return Ok(BTreeSet::new());
        }
        let checkouts = history::checkouts_since(git, moment)?;
        alike.retain(|name| {
            let Ok(file) = git.root.join(name).metadata() else { return false };
            checkouts.iter().any(|second| (second - CHECKOUT..=*second).contains(&file.mtime()))
        });
        let tracked = if alike.is_empty() { Entries::new() } else { listing::between(git, None, Some("HEAD"))? };
        Ok(alike
            .iter()
            .filter(|name| tracked.contains_key(*name))
            .map(|name| StoredPath(git.root.join(name)))
            .collect())
    }
}

/// The files that differ inside it, and the submodule itself if its commit does.
fn in_submodule(
    outer: &Snapshot,
    git: &Git,
    path: &StoredPath,
    entry: &Entry,
    itself: Change,
) -> Result<Vec<(StoredPath, Change)>> {
    let git = Git::at(&git.root.join(path));
    let snapshot = outer.submodules.get(path).cloned().unwrap_or_else(|| Snapshot::of_commit(entry.old.clone()));
    let head = git.commit("HEAD")?;
    let mut found = Vec::new();
    // A shallow submodule may lack the commit that it was at.
    if snapshot.head.as_ref().map_or(Ok(true), |start| git.commit(start).map(|it| it.is_some()))? {
        for (inner, change) in Changes::since(&snapshot, &git)?.files {
            let is_committed = change.is_committed && itself.is_committed;
            found.push((StoredPath(path.join(&inner)), Change { is_committed, ..change }));
        }
    }
    if head != snapshot.head {
        found.push((path.clone(), Change { now: head, ..itself }));
    }
    Ok(found)
}
