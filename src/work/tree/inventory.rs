//! Lists all the files of a work tree. The rest of this module lists only what differs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::listing;
use super::litter::{is_cache, is_litter, may_be_source};
use super::manifest::{Manifest, contents};
use crate::platform::{Git, relative};
use crate::storage::config::StoredPath;

fn list(git: &Git, flags: &[&str]) -> Result<BTreeSet<StoredPath>> {
    let output = git.bytes(&[&["ls-files", "-z", "--exclude-standard"], flags].concat())?;
    let paths = output.split(|byte| *byte == 0).filter(|path| !path.is_empty());
    Ok(paths.map(|path| StoredPath::from_bytes(path.strip_suffix(b"/").unwrap_or(path))).collect())
}

/// Replaces a path inside an untracked cache with the cache's folder, whether or not a .gitignore covers the cache.
fn whole_cache(git: &Git, path: StoredPath) -> StoredPath {
    let cache = path.ancestors().filter(|it| it.parent().is_some() && is_cache(&git.root.join(it))).last();
    cache.map(|it| StoredPath(it.into())).unwrap_or(path)
}

pub fn tracked_files(git: &Git) -> Result<BTreeSet<StoredPath>> {
    list(git, &["--cached"])
}

/// Lists the tracked and untracked files, except the worktrees that lie inside this one.
pub fn unignored_files(git: &Git) -> Result<BTreeSet<StoredPath>> {
    let untracked = list(git, &["--others"])?.into_iter().filter(|path| !git.root.join(path).join(".git").is_file());
    Ok(tracked_files(git)?.into_iter().chain(untracked.map(|path| whole_cache(git, path))).collect())
}

/// Leaves out editors' swap files and caches.
pub fn untracked_files(git: &Git) -> Result<Vec<StoredPath>> {
    let is_wanted = |path: &StoredPath| !is_litter(&git.root, path, true) && !git.root.join(path).is_dir();
    Ok(list(git, &["--others"])?.into_iter().filter(is_wanted).collect())
}

/// Lists the ignored files and folders, but not the contents of those folders.
pub fn ignored_entries(git: &Git) -> Result<BTreeSet<StoredPath>> {
    let all = list(git, &["--others", "--ignored", "--directory"])?;
    // Git also lists a folder that only holds ignored files, and then those files too.
    let folders: BTreeSet<_> = all.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    Ok(all.iter().filter(|path| !folders.contains(&***path)).map(|path| whole_cache(git, path.clone())).collect())
}

/// Returns the content of each file that is neither ignored nor litter. Committing does not change the result.
pub fn inventory(git: &Git) -> Result<Manifest> {
    let mut status = listing::status(git)?;
    status.dirty.retain(|path, entry| !is_litter(&git.root, path, entry.is_untracked));
    let committed = listing::between(git, None, status.head.as_deref())?;
    let mut files: BTreeMap<_, _> = committed.into_iter().map(|(path, entry)| (path, entry.new)).collect();
    files.extend(contents(git, status.dirty.keys())?);
    Ok(files)
}

/// Walks an ignored file or folder, skipping caches, litter and what tools write for themselves.
pub fn ignored_below(git: &Git, entry: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    const MAX_LOOKED_AT: usize = 20_000;
    let is_wanted = entry.ancestors().all(|path| path.parent().is_none() || may_be_source(&git.root.join(path)));
    let (walk, root) = (WalkDir::new(git.root.join(entry)).follow_root_links(false).into_iter(), git.root.clone());
    let found = walk.filter_entry(move |found| is_wanted && may_be_source(found.path())).take(MAX_LOOKED_AT).flatten();
    found.filter(move |found| !is_litter(&root, &relative(&root, found.path()), true))
}

/// Like `ignored_below`, for all the ignored entries of the tree.
pub fn ignored_sources(git: &Git) -> Result<impl Iterator<Item = DirEntry>> {
    Ok(ignored_entries(git)?.into_iter().flat_map(|entry| ignored_below(git, &entry)))
}

pub fn tracked_files_with_submodules(git: &Git) -> Result<BTreeSet<StoredPath>> {
    list(git, &["--cached", "--recurse-submodules"])
}
