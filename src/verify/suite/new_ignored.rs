//! Finds the new ignored files, which no commit would have.

use std::path::PathBuf;

use anyhow::Result;
use walkdir::DirEntry;

use crate::core::record::Millis;
use crate::platform::{modified_at, relative};
use crate::storage::config::Patterns;
use crate::verify::check::CheckContext;
use crate::work::tree::{CLOCK_TICK, ignored_sources, made_at, untracked_files};

/// Less those that the test run itself has written.
pub fn new_ignored_files(
    context: &CheckContext,
    generated: Option<&Patterns>,
    run_began: Millis,
) -> Result<Vec<PathBuf>> {
    let git = context.place.git()?;
    let is_new = |entry: &DirEntry| {
        let (Ok(path), Ok(file)) = (entry.path().strip_prefix(&git.root), entry.metadata()) else { return false };
        !file.is_dir()
            && modified_at(&file) + CLOCK_TICK < run_began
            && context.baseline.is_newly_ignored(&git, path)
            && !generated.is_some_and(|globs| globs.matches(&relative(context.root(), entry.path())))
    };
    Ok(ignored_sources(&git)?.filter(is_new).map(DirEntry::into_path).collect())
}

/// The files and folders that git does not track, and that were made since `moment`, as by a run of the tests.
pub fn made_since(context: &CheckContext, moment: Millis) -> Result<Vec<PathBuf>> {
    let git = context.place.git()?;
    let untracked = untracked_files(&git)?.into_iter().map(|path| git.root.join(path));
    let all = ignored_sources(&git)?.map(DirEntry::into_path).chain(untracked);
    Ok(all.filter(|path| made_at(path).is_some_and(|made| made >= moment)).collect())
}
