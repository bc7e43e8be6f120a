//! Finds the files that a contract names as outputs, and tells whether they have been written since a moment.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::core::record::Millis;
use crate::platform::{ExactTime, Git, modified_at, modified_exactly, now, relative};
use crate::storage::config::{Pattern, StoredPath, is_literal};
use crate::work::tree::{LARGE_FILE, tracked_files};

#[derive(Debug, Clone)]
pub struct Output {
    /// The path from the work tree's root, for display.
    pub name: String,
    pub path: PathBuf,
}

/// Lists the regular files that a path or a glob names, whether or not git ignores them.
pub fn find(root: &Path, written: &str) -> Result<Vec<Output>> {
    let literal = root.join(written);
    if literal.is_file() || is_literal(written) {
        return Ok(Vec::from_iter(literal.is_file().then(|| Output { name: written.into(), path: literal })));
    }
    let pattern = Pattern::new(written).map_err(|error| anyhow!(error))?;
    let wild_parts = pattern.text.split('/').skip_while(|part| is_literal(part));
    let depth = if written.contains("**") { usize::MAX } else { wild_parts.count() };
    let walk = WalkDir::new(root.join(pattern.literal_start())).max_depth(depth).sort_by_file_name().into_iter();
    // Another repository or worktree inside this one holds somebody else's files.
    let is_ours = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || !entry.file_type().is_dir()
            || !(entry.file_name() == ".git" || entry.path().join(".git").exists())
    };
    let output = |path: PathBuf| {
        let name = path.strip_prefix(root).unwrap_or(&path).to_owned();
        (pattern.matches(&name) && path.is_file()).then(|| Output { name: name.display().to_string(), path })
    };
    // A file that disappears during the walk is skipped. An unreadable folder is an error, since it may hide a match.
    let is_gone = |error: &walkdir::Error| {
        error.io_error().is_some_and(|it| matches!(it.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory))
    };
    let entries = walk.filter_entry(is_ours).filter(|entry| !entry.as_ref().is_err_and(is_gone));
    Ok(entries.filter_map(|entry| entry.map(|it| output(it.into_path())).transpose()).collect::<Result<_, _>>()?)
}

pub fn sha256_of_file(path: &Path) -> io::Result<String> {
    let (mut reader, mut digest) = (BufReader::with_capacity(1 << 16, fs_err::File::open(path)?), Sha256::new());
    loop {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() {
            return Ok(const_hex::encode(digest.finalize()));
        }
        digest.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    modified: ExactTime,
    size: u64,
    sha256: Option<String>,
}

pub type Fingerprints = BTreeMap<StoredPath, Fingerprint>;

impl Fingerprint {
    pub fn of(path: &Path, reads_content: bool) -> Option<Self> {
        let file = path.metadata().ok()?;
        let sha256 = (reads_content && file.len() <= LARGE_FILE).then(|| sha256_of_file(path).ok()).flatten();
        Some(Self { modified: modified_exactly(&file), size: file.len(), sha256 })
    }

    /// Compares the hashes. A file whose content was not read is the same only if its time and size are.
    pub fn has_same_content(&self, other: &Self) -> bool {
        self == other || (self.sha256.is_some() && self.sha256 == other.sha256)
    }

    pub fn was_written_since(&self, path: &Path) -> bool {
        Self::of(path, self.sha256.is_some())
            .is_some_and(|now| now.modified > self.modified || (now.size, &now.sha256) != (self.size, &self.sha256))
    }
}

/// Fingerprints the named outputs. Only a file that is named literally is read, since a glob can match thousands.
pub fn fingerprints(root: &Path, named: &[String]) -> Fingerprints {
    let of_each = |written: &String| {
        let (found, is_literal) = (find(root, written).unwrap_or_default(), is_literal(written));
        found
            .into_iter()
            .filter_map(move |it| Some((StoredPath(it.path.clone()), Fingerprint::of(&it.path, is_literal)?)))
    };
    named.iter().flat_map(of_each).collect()
}

/// Lists the outputs that git does not track, each with the time since it was written.
pub fn untracked_outputs(root: &Path, named: &[String]) -> Vec<(String, Millis)> {
    let tracked = if named.is_empty() { BTreeSet::new() } else { tracked_files(&Git::at(root)).unwrap_or_default() };
    let outputs = named.iter().flat_map(|written| find(root, written).unwrap_or_default());
    let untracked = outputs.filter(|output| !tracked.contains(&*relative(root, &output.path)));
    untracked
        .filter_map(|Output { name, path }| Some((name, now().wall - modified_at(&path.metadata().ok()?))))
        .collect()
}
