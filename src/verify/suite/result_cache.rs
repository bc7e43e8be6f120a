//! Keeps results by the files that they saw, so that one turn's end is the next one's start.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::config::TestConfig;
use super::results::TestResults;
use crate::core::record::sha256_hex;
use crate::platform::files::{names_in, read_json, remove_all, write_json};
use crate::platform::{modified_at, resolve};
use crate::storage::config::StoredPath;
use crate::verify::check::CheckContext;
use crate::verify::versions::Version;
use crate::work::tree::{Manifest, inventory};

/// Results that were kept under other rules are not used. Under the first, a failure could be only the copy's.
const RULES: u32 = 3;
const MAX_KEPT: usize = 32;

/// All the files of the user's tree, by their whole paths, but for litter and the checks' own.
pub fn files_now(context: &CheckContext) -> Result<Manifest> {
    let (git, place) = (context.place.git()?, |path: &Path| StoredPath(resolve(context.root(), path)));
    let mut files: Manifest =
        inventory(&git)?.into_iter().map(|(path, content)| (StoredPath(git.root.join(path)), content)).collect();
    for path in context.baseline.by_checks.own_paths() {
        files.remove(&place(path));
    }
    // Git may overlook a change, or show only that a submodule has one.
    for (path, change) in context.observation.files().filter(|(_, change)| !change.is_untracked && !change.is_committed)
    {
        let known = files.entry(place(path)).or_default();
        if *known != change.now {
            *known = Some(format!("{known:?} {:?}", change.now).into());
        }
    }
    Ok(files)
}

/// Names a version of those files, and the way in which its tests are run.
pub fn key(files: &Manifest, version: &Version, suite: &TestConfig) -> String {
    let mut files = files.clone();
    files.extend(version.iter().map(|(file, body)| (StoredPath(file.clone()), body.content())));
    files.retain(|_, content| content.is_some());

    sha256_hex(serde_json::json!([RULES, suite.identity(), Vec::from_iter(files)]).to_string())
}

fn folder(context: &CheckContext) -> PathBuf {
    context.place.scratch.join("tests")
}

pub fn read(context: &CheckContext, key: &str) -> Option<TestResults> {
    read_json(&folder(context).join(key)).ok()
}

pub fn write(context: &CheckContext, key: &str, results: &TestResults) -> Result<()> {
    write_json(&folder(context).join(key), results)?;
    Ok(keep_the_newest(&folder(context), MAX_KEPT)?)
}

pub fn keep_the_newest(folder: &Path, count: usize) -> std::io::Result<()> {
    let mut all = Vec::from_iter(names_in(folder)?.iter().map(|name| folder.join(name)));
    all.sort_by_cached_key(|file| Reverse(file.metadata().ok().as_ref().map(modified_at)));
    all.iter().skip(count).try_for_each(|file| remove_all(file))
}
