//! The baseline of a piece of work in one work tree, and the comparison of the files with it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::check_writes::CheckWrites;
use super::observation::Observation;
use super::outputs::{Fingerprints, find, fingerprints};
use super::watched::{CheckedFolder, WatchedFiles};
use crate::core::record::Millis;
use crate::platform::{Git, now, relative, top_of};
use crate::storage::config::StoredPath;
use crate::work::author::{Author, Window};
use crate::work::tree::{Changes, Manifest, Snapshot, forget_all_but, is_litter, is_written_since, tracked_files};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Start {
    At(Millis),
    Unknown,
    /// The work is compared with a revision, as by `verify --base`. An output that the revision has is not fresh.
    Revision,
    /// Freshness is not checked, as when `verify` is run by hand with no base.
    Irrelevant,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Baseline {
    start: Start,
    /// The files at the start, or the reason why they could not be recorded.
    snapshot: Result<Snapshot, String>,
    /// The paths and globs whose files are all in `outputs`.
    watched: Vec<String>,
    outputs: Fingerprints,
    /// The files before the session's own earlier changes, so that a failure which it caused is not excused as old.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier: Option<EarlierFiles>,
    /// Flattened, so that a stored baseline can also be read as `CheckWrites` alone.
    #[serde(flatten)]
    pub by_checks: CheckWrites,
}

/// The content that some files had before the baseline. The paths start at the top of the work tree.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum EarlierFiles {
    /// What the session's files held before the earlier turns that no contract passed, and when those turns began.
    BeforeUncheckedTurns(Manifest, Millis),
    /// The content that passed before a rebase or a merge, for the files that differ from it now.
    BeforeTheMove(Manifest),
}

const UNKNOWN_START: &str = "it is not known when this session began: run `donewatch install` without --minimal";

impl Baseline {
    fn new(start: Start, snapshot: Result<Snapshot>) -> Self {
        Self {
            start,
            snapshot: snapshot.map_err(|error| format!("{error:#}")),
            watched: Vec::new(),
            outputs: Fingerprints::new(),
            earlier: None,
            by_checks: CheckWrites::default(),
        }
    }

    pub fn take(place: &CheckedFolder, files: &WatchedFiles) -> Self {
        let (moment, watched) = (now().wall, files.outputs.clone());
        let snapshot = files.with_list(place, |watch| Snapshot::take(&place.git()?, watch, moment));
        Self { outputs: fingerprints(&place.root, &watched), watched, ..Self::new(Start::At(moment), snapshot) }
    }

    /// Infers a baseline for work whose start no hook saw, by comparing the files' times with `moment`.
    pub fn inferred(place: &CheckedFolder, files: &WatchedFiles, moment: Option<Millis>) -> Self {
        // Even if the start is unknown, a snapshot shows whether the files change while the checks run.
        let Some(moment) = moment else { return Self { start: Start::Unknown, ..Self::take(place, files) } };
        Self::new(Start::At(moment), files.with_list(place, |watch| Snapshot::inferred(&place.git()?, watch, moment)))
    }

    /// Makes a baseline as a pull request does, at the commit where HEAD forked from `revision`.
    pub fn of_revision(place: &CheckedFolder, revision: Option<&str>) -> Result<Self> {
        let snapshot = match revision {
            None if !top_of(&place.root).join(".git").exists() => {
                Err(anyhow!("this folder is not in a git repository"))
            }
            None => place.git().and_then(|git| git.commit("HEAD")),
            Some(revision) => {
                let git = place.git()?;
                let commit = git.commit(revision)?;
                let commit =
                    commit.with_context(|| format!("git does not know the revision `{revision}`: fetch it first"))?;
                let fork = git.answer(&["merge-base", &commit, "HEAD"])?;
                let advice = "fetch the whole history, as with `git fetch --unshallow`";
                Ok(Some(fork.with_context(|| format!("`{revision}` and HEAD share no commit: {advice}"))?))
            }
        };
        Ok(Self::new(revision.map_or(Start::Irrelevant, |_| Start::Revision), snapshot.map(Snapshot::of_commit)))
    }

    /// Makes a baseline of the files as they were `seen`. It shows every later change, even one that a pull brings.
    pub fn at(&self, seen: &Observation) -> Self {
        let snapshot = seen.changes.as_ref().map(|changes| changes.now.clone()).map_err(|error| anyhow!("{error:#}"));
        let by_checks = self.by_checks.clone().carried_over();
        Self { outputs: seen.outputs.clone(), by_checks, ..Self::new(Start::Irrelevant, snapshot) }
    }

    /// Returns the absolute paths of the outputs whose content differs from this baseline's.
    pub fn changed_outputs(&self, seen: &Observation) -> Vec<PathBuf> {
        let is_same = |path: &&StoredPath| {
            self.outputs.get(*path).zip(seen.outputs.get(*path)).is_some_and(|(then, now)| then.has_same_content(now))
        };
        self.outputs
            .keys()
            .chain(seen.outputs.keys())
            .filter(|path| !is_same(path))
            .map(|path| path.0.clone())
            .collect()
    }

    /// Returns when the session began to make changes that no contract has passed.
    pub fn unchecked_since(&self) -> Option<Millis> {
        match (&self.earlier, &self.start) {
            (Some(EarlierFiles::BeforeUncheckedTurns(_, moment)), _) | (_, Start::At(moment)) => Some(*moment),
            _ => None,
        }
    }

    /// Returns when the work began, in Unix time, or `None` if there is no session or its start is unknown.
    pub fn began(&self) -> Option<Millis> {
        if let Start::At(moment) = self.start { Some(moment) } else { None }
    }

    pub fn set_shell_times(&mut self, times: Vec<Window>) {
        if let Ok(snapshot) = &mut self.snapshot {
            snapshot.shell_times = times;
        }
    }

    /// Returns the ids of the dirty files' contents that this baseline refers to.
    pub fn kept_ids(&self) -> BTreeSet<&str> {
        self.snapshot.as_ref().map(Snapshot::ids).unwrap_or_default()
    }

    pub fn began_after(&self, moment: Millis) -> bool {
        matches!(self.start, Start::At(start) if start >= moment)
    }

    pub fn require_known_start(&self) -> Result<()> {
        ensure!(!matches!(self.start, Start::Unknown), "donewatch cannot tell what changed: {UNKNOWN_START}");
        Ok(())
    }

    pub fn changes(&self, place: &CheckedFolder) -> Result<Changes> {
        let snapshot =
            self.snapshot.as_ref().map_err(|cause| anyhow!("donewatch cannot tell what changed: {cause}"))?;
        let git = place.git()?;
        let mut changes = Changes::since(snapshot, &git)?.seen_from(&place.root, &git);
        self.by_checks.add_clues(&mut changes);
        Ok(changes)
    }

    /// Whether an ignored file was made during this work. `path` starts at the top of the work tree.
    pub fn is_newly_ignored(&self, git: &Git, path: &Path) -> bool {
        self.snapshot.as_ref().is_ok_and(|snapshot| snapshot.is_newly_ignored(git, path))
    }

    /// Removes the kept copies of untracked files. If git cannot say which files are tracked, all copies are removed.
    pub fn forget_untracked_files(&self, place: &CheckedFolder) -> std::io::Result<()> {
        let tracked = || self.snapshot.as_ref().ok()?.ids_of_tracked_files(&place.git().ok()?).ok();
        forget_all_but(&tracked().unwrap_or_default(), &place.kept())
    }

    pub fn observe(&self, place: &CheckedFolder, files: &WatchedFiles) -> Observation {
        let (at, mut changes) = (now().wall, self.changes(place));
        if let Ok(changes) = &mut changes {
            let named = files.named();
            let is_dropped =
                |path: &StoredPath, is_untracked| is_litter(&place.root, path, is_untracked) && !named.contains(path);
            changes
                .stamps
                .retain(|path, _| !is_dropped(path, changes.files.get(path).is_some_and(|it| it.is_untracked)));
            changes.files.retain(|path, change| !is_dropped(path, change.is_untracked));
        }
        let (named, mut written) = (files.outputs.clone(), BTreeSet::new());
        for name in &named {
            let found = find(&place.root, name).into_iter().flatten().map(|output| StoredPath(output.path));
            written.extend(
                found.filter(|it| !self.by_checks.is_output_as_left(it) && self.is_written(name, it).unwrap_or(true)),
            );
        }
        let checked_out = match (&changes, self.start) {
            (Ok(changes), Start::At(moment)) => {
                let found = place.git().and_then(|git| changes.checked_out(&git, &place.root, &written, moment));
                // Where git cannot tell, no output counts as written.
                found.unwrap_or_else(|_| written.clone())
            }
            (Ok(changes), Start::Revision) => {
                let tracked = place.git().and_then(|git| {
                    Ok(BTreeSet::from_iter(tracked_files(&git)?.iter().map(|path| StoredPath(git.root.join(path)))))
                });
                let is_the_bases = |file: &&StoredPath| {
                    !changes.files.contains_key(&*relative(&place.root, file))
                        && tracked.as_ref().map_or(true, |tracked| tracked.contains(*file))
                };
                written.iter().filter(is_the_bases).cloned().collect()
            }
            _ => BTreeSet::new(),
        };
        let written_outputs = written.difference(&checked_out).map(|path| (path.clone(), Author::Session)).collect();
        Observation { at, changes, outputs: fingerprints(&place.root, &named), written_outputs, checked_out }
    }

    /// Whether an output counts as produced by this work. One that earlier checks wrote counts only if it was made from
    /// the same work and a command has just had the chance to write it again, since `make` skips what is up to date.
    pub fn is_fresh(&self, written: &str, path: &Path, seen: &Observation, follows_a_command: bool) -> Result<bool> {
        if self.by_checks.is_output_as_left(path) {
            return Ok(follows_a_command && self.by_checks.is_output_of(path, seen));
        }
        let is_as_git_left_it =
            seen.checked_out.contains(path) && seen.outputs.get(path).is_some_and(|it| !it.was_written_since(path));
        Ok(!is_as_git_left_it && self.is_written(written, path)?)
    }

    fn is_written(&self, written: &str, path: &Path) -> Result<bool> {
        Ok(match self.start {
            Start::Irrelevant | Start::Revision => true,
            Start::Unknown => return Err(anyhow!(UNKNOWN_START)),
            Start::At(_) if self.watched.iter().any(|watched| watched == written) => {
                self.outputs.get(path).is_none_or(|earlier| earlier.was_written_since(path))
            }
            Start::At(moment) => is_written_since(&fs_err::metadata(path)?, moment),
        })
    }
}
