//! Keeps results by the files that they saw, so that one turn's end is the next one's start.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::config::TestConfig;
use super::results::TestResults;
use crate::core::record::sha256_hex;
use crate::platform::files::{names_in, read_json, write_json};
use crate::platform::{modified_at, resolve};
use crate::storage::config::StoredPath;
use crate::verify::check::CheckContext;
use crate::verify::versions::Version;
use crate::work::tree::{Content, inventory};

/// Results that were kept under other rules are not used. Under the first, a failure could be only the copy's.
const RULES: u32 = 2;
const MAX_KEPT: usize = 8;

/// All the files of the user's tree, but for litter and the checks' own.
#[derive(PartialEq)]
pub struct Files(BTreeMap<PathBuf, Content>);

impl Files {
    pub fn now(context: &CheckContext) -> Result<Self> {
        let git = context.place.git()?;
        let mut files: BTreeMap<_, _> =
            inventory(&git)?.into_iter().map(|(path, it)| (git.root.join(path), it)).collect();
        for path in context.baseline.by_checks.own_paths() {
            files.remove(&resolve(context.root(), path));
        }
        // Git may overlook a change, or show only that a submodule has one.
        let changes = context.observation.files().filter(|(path, it)| !context.baseline.by_checks.was_own(path, it));
        for (path, change) in changes.filter(|(_, change)| !change.is_untracked && !change.is_committed) {
            let known = files.entry(resolve(context.root(), path)).or_default();
            if *known != change.now {
                *known = Some(format!("{known:?} {:?}", change.now));
            }
        }
        Ok(Self(files))
    }

    /// Names a version of them, and the way in which its tests are run.
    pub fn key(&self, suite: &TestConfig, version: &Version) -> String {
        let mut files = self.0.clone();
        files.extend(version.iter().map(|(file, body)| (file.clone(), body.content())));
        let files: Vec<_> =
            files.into_iter().filter_map(|(file, content)| Some((StoredPath(file), content?))).collect();
        let way = (suite.runner.name(), suite.run.map(ToString::to_string));
        sha256_hex(serde_json::json!([RULES, way, files]).to_string())
    }
}

fn folder(context: &CheckContext) -> PathBuf {
    context.place.scratch.join("tests")
}

pub fn read(context: &CheckContext, key: &str) -> Option<TestResults> {
    read_json(&folder(context).join(key)).ok()
}

pub fn write(context: &CheckContext, key: &str, results: &TestResults) -> Result<()> {
    write_json(&folder(context).join(key), results)?;
    let mut all: Vec<_> = names_in(&folder(context))?.iter().map(|name| folder(context).join(name)).collect();
    all.sort_by_cached_key(|file| Reverse(file.metadata().ok().as_ref().map(modified_at)));
    Ok(all.iter().skip(MAX_KEPT).try_for_each(fs_err::remove_file)?)
}
