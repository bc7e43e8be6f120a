//! How the work stands at one moment, compared with its baseline.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::outputs::Fingerprints;
use crate::core::record::Millis;
use crate::storage::config::StoredPath;
use crate::work::tree::{Change, Changes, Origin};

/// The state of the work at one moment.
pub struct Observation {
    /// When the scan began.
    pub at: Millis,
    pub changes: Result<Changes>,
    pub outputs: Fingerprints,
    /// The outputs that have been written since the work began, and by whom.
    pub written_outputs: BTreeMap<StoredPath, Origin>,
    /// The outputs that only look new, since a checkout has written them.
    pub(super) checked_out: BTreeSet<StoredPath>,
}

impl Observation {
    pub fn files(&self) -> impl Iterator<Item = (&StoredPath, &Change)> {
        self.changes.iter().flat_map(|changes| &changes.files)
    }

    pub fn change(&self, path: &Path) -> Option<&Change> {
        self.changes.as_ref().ok()?.files.get(path)
    }

    /// The changed files and the delivered outputs that have one of the origins, as whole paths.
    pub fn of_origin(&self, root: &Path, origins: &[Origin]) -> BTreeSet<PathBuf> {
        let files = self.files().map(|(path, change)| (root.join(path), change.origin));
        let all = files.chain(self.written_outputs.iter().map(|(path, origin)| (path.0.clone(), *origin)));
        all.filter(|(_, origin)| origins.contains(origin)).map(|(path, _)| path).collect()
    }

    /// An output that has been written since the scan is from the checks' own commands.
    pub fn origin_of_output(&self, path: &Path) -> Origin {
        let is_as_seen = self.outputs.get(path).is_some_and(|it| !it.was_written_since(path));
        self.written_outputs.get(path).copied().filter(|_| is_as_seen).unwrap_or(Origin::Work)
    }
}
