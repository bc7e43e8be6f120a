//! Caches test results by the files that they ran on, so that the end of one turn can serve as the start of the next.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::config::TestConfig;
use super::results::TestResults;
use crate::core::record::sha256_hex;
use crate::platform::files::{keep_the_newest, read_json, write_json};
use crate::platform::{resolve, top_of};
use crate::storage::config::StoredPath;
use crate::verify::check::CheckContext;
use crate::verify::versions::Version;
use crate::work::tree::{Manifest, inventory};

/// The version of the caching rules, which is part of each key.
/// Results that were stored under other rules are not used, since they may hold a failure that only the copy caused.
const RULES: u32 = 4;
const MAX_KEPT: usize = 32;

/// Lists the files of the user's tree by absolute path, except caches, temporary files and the checks' own output.
pub fn files_now(context: &CheckContext) -> Result<Manifest> {
    let (git, place) = (context.place.git()?, |path: &Path| StoredPath(resolve(context.root(), path)));
    let mut files: Manifest =
        inventory(&git)?.into_iter().map(|(path, content)| (StoredPath(git.root.join(path)), content)).collect();
    for path in context.baseline.by_checks.own_paths() {
        files.remove(&place(path));
    }
    // Git may overlook a change, or show only that a submodule has one, so the observed changes are mixed in.
    for (path, change) in context.observation.files().filter(|(_, change)| !change.is_untracked && !change.is_committed)
    {
        let known = files.entry(place(path)).or_default();
        if *known != change.now {
            *known = Some(format!("{known:?} {:?}", change.now).into());
        }
    }
    Ok(files)
}

/// Returns the cache key for a version of `files` and the way in which its tests are run.
pub fn key(files: &Manifest, version: &Version, suite: &TestConfig) -> String {
    let mut files = files.clone();
    files.extend(version.iter().map(|(file, body)| (StoredPath(file.clone()), body.content())));
    files.retain(|_, content| content.is_some());

    // Paths are made relative, so that another worktree with the same files has the same key.
    let top = top_of(&suite.root);
    let files = Vec::from_iter(
        files.into_iter().map(|(file, content)| (StoredPath(file.strip_prefix(top).unwrap_or(&file).into()), content)),
    );
    sha256_hex(serde_json::json!([RULES, suite.identity(), files]).to_string())
}

fn folder(context: &CheckContext) -> PathBuf {
    context.runner.options.shared_results.map_or_else(|| context.place.scratch.join("tests"), Path::to_owned)
}

pub fn read(context: &CheckContext, key: &str) -> Option<TestResults> {
    let file = folder(context).join(key);
    // Reading an entry renews its time, so that the entries in use are kept the longest.
    let _ = File::open(&file).and_then(|file| file.set_modified(SystemTime::now()));
    read_json(&file).ok()
}

pub fn write(context: &CheckContext, key: &str, results: &TestResults) -> Result<()> {
    write_json(&folder(context).join(key), results)?;
    Ok(keep_the_newest(&folder(context), MAX_KEPT)?)
}
