//! Reads git's index, for what `git status` does not show of tracked files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;

use anyhow::{Result, ensure};
use regex::bytes::Regex;

use super::listing::{Entries, Entry, blob};
use super::manifest::{Blob, Content, FileStamp, LARGE_FILE, Manifest, contents, last_change, smudged};
use crate::core::record::{Millis, sha256_hex};
use crate::platform::{ExactTime, Git, modified_at, modified_exactly, touched_at};
use crate::storage::config::StoredPath;

/// Lists the tracked files whose modification time is still the one that git noted when it last wrote or read them.
pub fn unwritten_since_git(git: &Git) -> Result<BTreeSet<StoredPath>> {
    let listed = git.bytes(&["ls-files", "-z", "--debug"])?;
    let entry = Regex::new(r"(?-u)([^\x00]+)\x00  ctime: \S+\n  mtime: (\d+):(\d+)\n(?:  .*\n){3}")?;
    let mut unwritten = BTreeSet::new();
    ensure!(listed.is_empty() || entry.is_match(&listed), "git lists its index in an unknown form");
    for (_, [path, seconds, nanoseconds]) in entry.captures_iter(&listed).map(|found| found.extract()) {
        let path = StoredPath::from_bytes(path);
        let noted = (str::from_utf8(seconds)?.parse::<i64>()?, str::from_utf8(nanoseconds)?.parse::<i64>()?);
        // Some builds of git note whole seconds only.
        let is_noted = |time: ExactTime| time == noted || (time.0, 0) == noted;
        if git.root.join(&path).metadata().is_ok_and(|file| is_noted(modified_exactly(&file))) {
            unwritten.insert(path);
        }
    }
    Ok(unwritten)
}

#[derive(Default)]
pub struct Index {
    /// The files that may differ unseen, since git was told to overlook them or their modification time was set back.
    suspects: BTreeMap<StoredPath, Blob>,
    /// The files that a sparse checkout leaves off the disk.
    sparse: BTreeMap<StoredPath, Blob>,
    touched: BTreeMap<StoredPath, (Blob, Metadata)>,
}

impl Index {
    /// Examines the files that were touched at or after `since`. With `None`, examines only those that git overlooks.
    pub fn read(git: &Git, since: Option<Millis>) -> Result<Self> {
        let (mut index, mut absent) = (Self::default(), BTreeMap::new());
        for line in git.bytes(&["ls-files", "-z", "-v", "--stage"])?.split(|byte| *byte == 0) {
            if since.is_none() && line.starts_with(b"H") {
                continue;
            }
            let fields: Vec<_> = line.splitn(5, |byte| b" \t".contains(byte)).collect();
            let [flag, mode @ (b"100644" | b"100755"), id, b"0", path] = fields[..] else { continue };
            let (path, Some(id)) = (StoredPath::from_bytes(path), blob(mode, id)) else { continue };
            match git.root.join(&path).symlink_metadata() {
                Ok(file) if since.is_none_or(|moment| touched_at(&file) >= moment) => {
                    if flag != b"H" || modified_at(&file) != touched_at(&file) {
                        index.suspects.insert(path.clone(), id.clone());
                    }
                    index.touched.insert(path, (id, file));
                }
                Err(_) if flag != b"H" => drop(absent.insert(path, (id, flag != b"h"))),
                _ => {}
            }
        }
        let is_sparse =
            !absent.is_empty() && git.answer(&["config", "--bool", "core.sparseCheckout"])?.as_deref() == Some("true");
        for (path, (id, is_skipped)) in absent {
            if is_sparse && is_skipped {
                index.sparse.insert(path, id);
            } else if since.is_none_or(|moment| last_change(&git.root.join(&path)) >= moment) {
                index.suspects.insert(path, id);
            }
        }
        Ok(index)
    }

    /// Returns the files that differ from the index although `git status` does not list them.
    pub fn overlooked(&self, git: &Git) -> Result<Entries> {
        let is_readable = |path: &&StoredPath| self.touched.get(*path).is_none_or(|(_, it)| it.len() <= LARGE_FILE);
        let now = contents(git, self.suspects.keys().filter(is_readable))?;
        // Modes are not compared, since only `git status` knows whether they count on this file system.
        let differs = |content: &Content, known: &Blob| content.as_ref().is_none_or(|blob| blob.id != known.id);
        let differing =
            self.suspects.iter().filter(|(path, known)| now.get(*path).is_some_and(|content| differs(content, known)));
        Ok(differing.map(|(path, id)| (path.clone(), Entry { old: Some(id.clone()), ..Entry::default() })).collect())
    }

    /// Returns what the paths hold on the disk, or in the index for a file that a sparse checkout leaves out.
    pub fn contents<'a>(&self, git: &Git, paths: impl IntoIterator<Item = &'a StoredPath>) -> Result<Manifest> {
        let mut found = contents(git, paths)?;
        found.iter_mut().filter(|(_, it)| it.is_none()).for_each(|(path, it)| *it = self.sparse.get(path).cloned());
        Ok(found)
    }

    pub fn stamps(&self) -> impl Iterator<Item = (StoredPath, FileStamp)> {
        self.touched.iter().map(|(path, (_, file))| (path.clone(), FileStamp::of(file)))
    }

    /// Lists the touched files that differ from what a checkout would write, where a clean filter hides the difference.
    pub fn filtered_away(&self, git: &Git, is_known: impl Fn(&StoredPath) -> bool) -> Result<Entries> {
        let unknown = self.touched.iter().filter(|(path, (_, file))| !is_known(path) && file.len() <= LARGE_FILE);
        let input: Vec<u8> =
            unknown.flat_map(|(path, _)| [path.as_os_str().as_encoded_bytes(), b"\0"].concat()).collect();
        let mut found = Entries::new();
        if input.is_empty() {
            return Ok(found);
        }
        let (_, output) = git.ask(&["check-attr", "--stdin", "-z", "filter"], input)?;
        for [path, _, filter] in output.split(|byte| *byte == 0).collect::<Vec<_>>().as_chunks().0 {
            let path = StoredPath::from_bytes(path);
            // LFS is skipped: its filter loses nothing, and smudging may start a download.
            if matches!(*filter, b"unspecified" | b"unset" | b"lfs") {
                continue;
            }
            let (Some((id, _)), Ok(text)) = (self.touched.get(&path), std::fs::read(git.root.join(&path))) else {
                continue;
            };
            if smudged(git, &path, &id.id)? != text {
                found.insert(
                    path,
                    Entry { old: Some(id.clone()), new: Some(sha256_hex(text).into()), ..Entry::default() },
                );
            }
        }
        Ok(found)
    }
}
