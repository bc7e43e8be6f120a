//! Untracked files that a prompt must not wait for. A baseline notes their stamps, and another process reads them.
//! One whose stamp has not moved is never read again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::content::{Content, LARGE_FILE, contents};
use super::kept::{LEAST_SIZE, ROOM};
use super::stamp::{CLOCK_TICK, FileStamp};
use crate::config::StoredPath;
use crate::platform::files::{read_json, write_json};
use crate::platform::{Git, detach, sibling, touched_at};
use crate::record::Millis;

/// Stands for the content of a file that is known only by its stamp.
pub const NOT_READ: &str = "not read";

type Stamps = BTreeMap<StoredPath, FileStamp>;
type Hashes = BTreeMap<StoredPath, (FileStamp, Content)>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Deferred {
    pub stamps: Stamps,
    folder: StoredPath,
}

impl Deferred {
    /// All but the smallest. A file that was written this instant could be written again with the same stamp.
    pub fn among(git: &Git, untracked: BTreeSet<StoredPath>, folder: &Path, now: Millis) -> Option<Self> {
        let look = |path: StoredPath| Some((git.root.join(&path).symlink_metadata().ok()?, path));
        let mut files = Vec::from_iter(untracked.into_iter().filter_map(look));
        files.retain(|(file, _)| file.is_file() && file.len() <= LARGE_FILE && touched_at(file) + CLOCK_TICK < now);
        files.sort_by_key(|(file, _)| file.len());
        let mut used = 0;
        let rest = files.into_iter().skip_while(|(file, _)| {
            used += file.len().max(LEAST_SIZE);
            used <= ROOM
        });
        let stamps: Stamps = rest.map(|(file, path)| (path, FileStamp::of(&file))).collect();
        (!stamps.is_empty()).then(|| Self { stamps, folder: StoredPath(folder.into()) })
    }

    /// Where this fails, a file that is later touched is in doubt.
    pub fn start_reading(&self, git: &Git) -> Result<()> {
        write_json(&self.folder.join("to-hash.json"), &(StoredPath(git.root.clone()), &self.stamps))?;
        detach(Command::new(sibling("donewatch")?).arg("hash").arg(&*self.folder), Stdio::null())?;
        Ok(())
    }

    /// The content that each had at the baseline, of those that were read in time.
    pub fn known(&self) -> BTreeMap<StoredPath, Content> {
        let is_then = |(path, (stamp, _)): &(StoredPath, (FileStamp, Content))| self.stamps.get(path) == Some(stamp);
        hashes(&self.folder).into_iter().filter(is_then).map(|(path, (_, content))| (path, content)).collect()
    }
}

fn hashes(folder: &Path) -> Hashes {
    read_json(&folder.join("hashes.json")).unwrap_or_default()
}

/// What an earlier task of the session has read is not read again.
pub fn hash_deferred(folder: &Path) -> Result<()> {
    let (StoredPath(root), stamps): (_, Stamps) = read_json(&folder.join("to-hash.json"))?;
    let (git, mut known): (_, Hashes) = (Git::at(&root), hashes(folder));
    known.retain(|path, (stamp, _)| stamps.get(path) == Some(stamp));
    for (path, content) in contents(&git, Vec::from_iter(stamps.keys().filter(|path| !known.contains_key(*path))))? {
        if FileStamp::at(&root.join(&path)) == Some(stamps[&path]) {
            known.insert(path.clone(), (stamps[&path], content));
        }
    }
    Ok(write_json(&folder.join("hashes.json"), &known)?)
}
