//! Defers the reading of untracked files, so that a prompt does not wait for it. A baseline notes their stamps, and
//! another process hashes them. A file whose stamp has not changed is never read again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::kept::{LEAST_SIZE, ROOM};
use super::manifest::{CLOCK_TICK, Content, FileStamp, LARGE_FILE, contents};
use crate::core::record::Millis;
use crate::platform::files::{read_json, write_json};
use crate::platform::{Git, detach, sibling, touched_at};
use crate::storage::config::StoredPath;

/// The placeholder for the content of a file that is known only by its stamp.
pub const NOT_READ: &str = "not read";

/// The fewest files that are worth a thread of their own.
const LEAST_SHARE: usize = 1_000;

type Stamps = BTreeMap<StoredPath, FileStamp>;
type Hashes = BTreeMap<StoredPath, (FileStamp, Content)>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Deferred {
    pub stamps: Stamps,
    folder: StoredPath,
}

impl Deferred {
    /// Takes the files that can be read later out of `untracked`. The smallest stay, to be read at once.
    pub fn take_from(untracked: &mut Vec<StoredPath>, git: &Git, folder: &Path, now: Millis) -> Option<Self> {
        // A file that was written this instant could be written again with the same stamp.
        let can_wait =
            |file: &Metadata| file.is_file() && file.len() <= LARGE_FILE && touched_at(file) + CLOCK_TICK < now;
        let stamp = |path| git.root.join(path).symlink_metadata().ok().filter(can_wait).as_ref().map(FileStamp::of);
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let mut stamps: Vec<_> = thread::scope(|scope| {
            let mut shares = untracked.chunks(untracked.len().div_ceil(cores).max(LEAST_SHARE));
            let own = shares.next().unwrap_or_default();
            let threads =
                Vec::from_iter(shares.map(|share| scope.spawn(move || Vec::from_iter(share.iter().map(stamp)))));
            let others =
                threads.into_iter().flat_map(|thread| thread.join().expect("to look at a file does not panic"));
            own.iter().map(stamp).chain(others).collect()
        });
        let mut by_size: Vec<_> = stamps.iter_mut().filter_map(|stamp| Some((stamp.as_ref()?.size, stamp))).collect();
        by_size.sort_by_key(|(size, _)| *size);
        // The smallest lose their stamps, and so stay to be read at once.
        let mut used = 0;
        for (size, stamp) in by_size {
            used += size.max(LEAST_SIZE);
            stamp.take_if(|_| used <= ROOM);
        }
        let mut later = Vec::new();
        for (path, stamp) in std::mem::take(untracked).into_iter().zip(stamps) {
            match stamp {
                Some(stamp) => later.push((path, stamp)),
                None => untracked.push(path),
            }
        }
        (!later.is_empty()).then(|| Self { stamps: later.into_iter().collect(), folder: StoredPath(folder.into()) })
    }

    pub fn only(&self, paths: &BTreeSet<&StoredPath>) -> Self {
        let stamps = self.stamps.iter().filter(|(path, _)| paths.contains(path));
        Self { stamps: stamps.map(|(path, stamp)| (path.clone(), *stamp)).collect(), folder: self.folder.clone() }
    }

    /// Starts the process that hashes the files. If that fails, a file that is touched later counts as doubtful.
    pub fn start_reading(&self, git: &Git) -> Result<()> {
        write_json(&self.folder.join("to-hash.json"), &(StoredPath(git.root.clone()), &self.stamps))?;
        detach(Command::new(sibling("donewatch")?).arg("hash").arg(&*self.folder), Stdio::null())?;
        Ok(())
    }

    /// Returns the content that each file had at the baseline, or `NOT_READ` if it was not read in time.
    pub fn contents(&self) -> impl Iterator<Item = (StoredPath, Content)> {
        let hashes = hashes(&self.folder);
        self.stamps.iter().map(move |(path, then)| match hashes.get(path) {
            Some((stamp, content)) if stamp == then => (path.clone(), content.clone()),
            _ => (path.clone(), Some(NOT_READ.to_owned().into())),
        })
    }
}

fn hashes(folder: &Path) -> Hashes {
    read_json(&folder.join("hashes.json")).unwrap_or_default()
}

/// Hashes the deferred files. A file that an earlier task of the session has hashed is not read again.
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
