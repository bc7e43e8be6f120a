//! Records the files that changed while the checks ran, so that a coverage report is not taken for the session's work.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::observation::Observation;
use super::outputs::Fingerprints;
use crate::core::record::{Millis, sha256_hex};
use crate::storage::config::StoredPath;
use crate::work::tree::{Change, Changes, Manifest};

pub type Paths = BTreeSet<StoredPath>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckWrites {
    /// The files that first changed during a pass, with the content that the pass left.
    files_by_checks: Manifest,
    outputs_by_checks: Fingerprints,
    /// For each of those outputs, a digest of the work that the checks made it from.
    sources_of_outputs: BTreeMap<StoredPath, String>,
    /// The untracked files that the checks write in each pass, such as a coverage report, with their last content.
    own: Manifest,
    /// Files that the checks write again with the same content, as some formatters do.
    rewritten: Paths,
    /// Stored before a pass runs, so that the writes of a cancelled or killed pass can be accounted for later.
    pub unfinished: Option<PassStart>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PassStart {
    pub at: Millis,
    pub cancelled_at: Option<Millis>,
    /// The files that had changed before this pass, except those that an earlier pass changed.
    work: Paths,
    outputs: Fingerprints,
    written_outputs: Paths,
}

/// What one pass did to the files.
#[derive(Default)]
pub struct Pass {
    pub altered: Paths,
    /// All the files that were written, including the altered ones.
    written: Paths,
}

impl Pass {
    pub fn between(before: &Observation, after: &Observation) -> Self {
        let (Ok(before), Ok(after)) = (&before.changes, &after.changes) else { return Self::default() };
        let state = |change: Option<&Change>| change.map(|it| (it.now.clone(), it.is_committed, it.is_dirty));
        let paths = before.files.keys().chain(after.files.keys());
        let altered: Paths =
            paths.filter(|it| state(before.files.get(*it)) != state(after.files.get(*it))).cloned().collect();
        let stamped = after.stamps.iter().filter(|(path, stamp)| before.stamps.get(*path) != Some(stamp));
        Self { written: stamped.map(|(path, _)| path).chain(&altered).cloned().collect(), altered }
    }
}

impl CheckWrites {
    /// Keeps only what also holds for the next task in the same tree.
    pub fn carried_over(self) -> Self {
        Self { own: self.own, rewritten: self.rewritten, ..Self::default() }
    }

    /// Adds to each change the clues that tell whether the checks wrote it.
    pub fn add_clues(&self, changes: &mut Changes) {
        for (path, change) in &mut changes.files {
            change.clues.is_from_a_pass = self.files_by_checks.get(path) == Some(&change.now);
            change.clues.is_rewritten_by_checks = change.is_untracked && self.own.contains_key(path);
            change.clues.is_checks_own = change.is_untracked && self.own.get(path) == Some(&change.now);
        }
    }

    pub fn own_paths(&self) -> impl Iterator<Item = &StoredPath> {
        self.own.keys()
    }

    pub fn is_output_as_left(&self, path: &Path) -> bool {
        self.outputs_by_checks.get(path).is_some_and(|it| !it.was_written_since(path))
    }

    pub fn is_output_of(&self, path: &Path, seen: &Observation) -> bool {
        self.sources_of_outputs.get(path) == Some(&digest_of_work(seen))
    }

    pub fn begin_pass(&mut self, at: Millis, seen: &Observation) {
        let work =
            seen.files().filter(|(_, change)| !change.clues.is_from_a_pass).map(|(path, _)| path.clone()).collect();
        let (outputs, written_outputs) = (seen.outputs.clone(), seen.written_outputs.keys().cloned().collect());
        self.unfinished = Some(PassStart { at, cancelled_at: None, work, outputs, written_outputs });
    }

    /// Records whatever first changed during the pass, so that it does not count as the session's work.
    /// `is_within` takes an absolute path, and tells whether the pass can have written that file.
    pub fn end_pass(&mut self, root: &Path, after: &mut Observation, is_within: &dyn Fn(&Path) -> bool) {
        let Some(start) = self.unfinished.take() else { return };
        for (path, change) in after.changes.iter_mut().flat_map(|changes| &mut changes.files) {
            if !start.work.contains(path) && is_within(&root.join(path)) {
                self.files_by_checks.insert(path.clone(), change.now.clone());
                // Cancelled checks had no chance to clean up, so the untracked files that they left count as their own.
                let is_leftover = start.cancelled_at.is_some() && change.is_untracked;
                self.own.extend(is_leftover.then(|| (path.clone(), change.now.clone())));
            }
        }
        after.changes.iter_mut().for_each(|changes| self.add_clues(changes));
        let source = digest_of_work(after);
        for (path, now) in &after.outputs {
            if start.outputs.get(path) != Some(now) && !start.written_outputs.contains(path) && is_within(path) {
                self.outputs_by_checks.insert(path.clone(), now.clone());
                self.sources_of_outputs.insert(path.clone(), source.clone());
                after.written_outputs.remove(path);
            }
        }
    }

    /// Returns the files that were written during the latest pass, except those that it records as the checks' own.
    /// `was_read` tells an output that a check read as it now is, and `is_named` a file that the agent edited by name.
    pub fn unsettled(
        &mut self,
        passes: &[Pass],
        is_final: bool,
        after: &mut Observation,
        was_read: &dyn Fn(&Path) -> bool,
        is_named: &dyn Fn(&Path) -> bool,
    ) -> Paths {
        let Some((latest, earlier)) = passes.split_last() else { return Paths::new() };
        let mut unsettled = latest.written.clone();
        for (path, change) in after.files().filter(|(path, it)| it.is_untracked && latest.written.contains(*path)) {
            let is_new = change.clues.is_from_a_pass;
            let is_in_every_pass =
                passes.iter().all(|pass| if is_new { &pass.written } else { &pass.altered }.contains(path));
            // A person may well save a file twice, so changing content is put down to the checks only if it changed in
            // all the passes, up to the final one.
            let is_shown = is_in_every_pass && (is_final || !latest.altered.contains(path));
            if (is_shown || change.clues.is_rewritten_by_checks || (is_new && was_read(path))) && !is_named(path) {
                self.own.insert(path.clone(), change.now.clone());
                unsettled.remove(path);
            }
        }
        self.own.retain(|path, left| after.change(path).is_none_or(|change| change.now == *left));
        after.changes.iter_mut().for_each(|changes| self.add_clues(changes));
        // A file must be rewritten with the same content in two passes running. Once could be an edit that was undone,
        // which the checks may have seen.
        let is_again = |path: &&StoredPath| earlier.last().is_some_and(|pass| pass.written.contains(*path));
        self.rewritten.extend(unsettled.difference(&latest.altered).filter(is_again).cloned());
        unsettled.retain(|path| latest.altered.contains(path) || !self.rewritten.contains(path));
        unsettled
    }
}

fn digest_of_work(seen: &Observation) -> String {
    let work = seen.files().filter(|(_, change)| !change.clues.is_from_a_pass && !change.clues.is_rewritten_by_checks);
    sha256_hex(serde_json::json!(Vec::from_iter(work.map(|(path, change)| (path, &change.now)))).to_string())
}
