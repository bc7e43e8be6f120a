//! How the work stands at one moment, compared with its baseline.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::outputs::Fingerprints;
use crate::core::record::{Millis, sha256_hex};
use crate::platform::{relative, resolve};
use crate::storage::config::StoredPath;
use crate::work::author::Author;
use crate::work::tree::{Change, Changes};

/// The state of the work at one moment.
pub struct Observation {
    /// When the scan began.
    pub at: Millis,
    pub changes: Result<Changes>,
    pub outputs: Fingerprints,
    /// The outputs that have been written since the work began, each with its author.
    pub written_outputs: BTreeMap<StoredPath, Author>,
    /// The outputs that look new only because a git checkout has written them.
    pub(super) checked_out: BTreeSet<StoredPath>,
}

impl Observation {
    pub fn files(&self) -> impl Iterator<Item = (&StoredPath, &Change)> {
        self.changes.iter().flat_map(|changes| &changes.files)
    }

    /// Returns the same changes with their paths relative to `other` instead of `root`. The outputs are left out.
    pub fn rooted_at(&self, root: &Path, other: &Path) -> Self {
        let moved = |changes: &Changes| {
            let files = changes
                .files
                .iter()
                .map(|(path, change)| (StoredPath(relative(other, &resolve(root, path))), change.clone()));
            Changes { files: files.collect(), ..changes.clone() }
        };
        let (outputs, written_outputs, checked_out) = Default::default();
        Self {
            at: self.at,
            changes: self.changes.as_ref().map(moved).map_err(|error| anyhow!("{error:#}")),
            outputs,
            written_outputs,
            checked_out,
        }
    }

    pub fn change(&self, path: &Path) -> Option<&Change> {
        self.changes.as_ref().ok()?.files.get(path)
    }

    /// Returns the absolute paths of the changed files and written outputs whose author is among `authors`.
    pub fn written_by(&self, root: &Path, authors: &[Author]) -> BTreeSet<PathBuf> {
        let files = self.files().map(|(path, change)| (root.join(path), change.author()));
        let all = files.chain(self.written_outputs.iter().map(|(path, author)| (path.0.clone(), *author)));
        all.filter(|(_, author)| authors.contains(author)).map(|(path, _)| path).collect()
    }

    /// Returns a digest of the state of the work. The checks' own files are left out.
    pub fn digest(&self) -> String {
        sha256_hex(serde_json::json!([self.changed_contents(), self.outputs]).to_string())
    }

    /// Like `digest`, but leaves out the outputs, which a check may write again in each pass.
    pub fn digest_of_changes(&self) -> String {
        sha256_hex(self.changed_contents().to_string())
    }

    fn changed_contents(&self) -> serde_json::Value {
        let files = self.files().filter(|(_, change)| !change.clues.is_rewritten_by_checks);
        serde_json::json!(Vec::from_iter(files.map(|(path, change)| (path, &change.now))))
    }

    /// An output that has been written since the scan came from the checks' own commands, and counts as the session's.
    pub fn author_of_output(&self, path: &Path) -> Author {
        let is_as_seen = self.outputs.get(path).is_some_and(|it| !it.was_written_since(path));
        self.written_outputs.get(path).copied().filter(|_| is_as_seen).unwrap_or(Author::Session)
    }
}
