//! Finds the new ignored files, which no commit would have.

use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use crate::clients::CLIENTS;
use crate::core::record::Millis;
use crate::platform::{modified_at, relative};
use crate::storage::config::Patterns;
use crate::verify::check::CheckContext;
use crate::work::tree::{CLOCK_TICK, ignored_entries, is_cache, is_litter};

/// What tools write for people to read, or for themselves.
const NO_SOURCE: &str = ".benchmarks .donewatch .egg-info .idea .log .nox .tox .vscode /coverage /htmlcov";

/// Of one ignored folder.
const MAX_LOOKED_AT: usize = 20_000;

pub fn may_be_source(path: &Path) -> bool {
    let text = path.to_string_lossy();
    !NO_SOURCE
        .split(' ')
        .chain(CLIENTS.iter().map(|client| client.facts().project_folder))
        .any(|ending| text.ends_with(ending))
        && !is_cache(path)
        && !path.join(".git").is_file()
}

/// Less those that the test run itself has written.
pub fn new_ignored_files(
    context: &CheckContext,
    generated: Option<&Patterns>,
    run_began: Millis,
) -> Result<Vec<PathBuf>> {
    let (git, mut found) = (context.place.git()?, Vec::new());
    let is_new = |entry: &DirEntry| {
        let (Ok(path), Ok(file)) = (entry.path().strip_prefix(&git.root), entry.metadata()) else { return false };
        !file.is_dir()
            && modified_at(&file) + CLOCK_TICK < run_began
            && context.baseline.is_newly_ignored(&git, path, &file)
            && !is_litter(&git.root, path, true)
            && !generated.is_some_and(|globs| globs.matches(&relative(context.root(), entry.path())))
    };
    for entry in ignored_entries(&git)?
        .iter()
        .filter(|it| it.ancestors().all(|it| it.parent().is_none() || may_be_source(&git.root.join(it))))
    {
        let walk = WalkDir::new(git.root.join(entry)).follow_root_links(false).into_iter();
        let files = walk.filter_entry(|it| may_be_source(it.path())).take(MAX_LOOKED_AT).flatten();
        found.extend(files.filter(is_new).map(DirEntry::into_path));
    }
    Ok(found)
}
