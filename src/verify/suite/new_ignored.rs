//! Finds the new files that git ignores, which no commit would include.

use std::path::PathBuf;

use anyhow::Result;
use walkdir::DirEntry;

use crate::core::record::Millis;
use crate::platform::{modified_at, relative};
use crate::storage::config::Patterns;
use crate::verify::check::CheckContext;
use crate::work::tree::{CLOCK_TICK, ignored_sources, made_at, untracked_files};

/// Lists the new ignored files, except those that the test run wrote and those that `generated` matches.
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

/// Lists the untracked and ignored files and folders that were created since `moment`, such as by a test run.
pub fn made_since(context: &CheckContext, moment: Millis) -> Result<Vec<PathBuf>> {
    let git = context.place.git()?;
    let untracked = untracked_files(&git)?.into_iter().map(|path| git.root.join(path));
    let all = ignored_sources(&git)?.map(DirEntry::into_path).chain(untracked);
    Ok(all.filter(|path| made_at(path).is_some_and(|made| made >= moment)).collect())
}
