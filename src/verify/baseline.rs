//! Where a piece of work began in one work tree, and what checks have written there since.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::Contract;
use super::outputs::{Fingerprints, find, fingerprints};
use super::tree::{Changes, Content, Snapshot, Watch, is_written_since};
use crate::config::StoredPath;
use crate::process::{Git, now};
use crate::record::{Millis, sha256_hex};

/// The folder to judge.
pub struct Place {
    pub root: PathBuf,
    /// A private folder, for what git needs where `root` is no repository.
    pub scratch: PathBuf,
}

impl Place {
    fn git(&self) -> Result<Git> {
        Git::at_any_folder(&self.root, &self.scratch)
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Start {
    At(Millis),
    Unknown,
    /// By hand, where nothing is asked about freshness.
    Irrelevant,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Baseline {
    start: Start,
    /// Or why there is none.
    snapshot: Result<Snapshot, String>,
    /// The paths and globs whose files are all in `outputs`.
    watched: Vec<String>,
    outputs: Fingerprints,
    files_by_checks: BTreeMap<StoredPath, Content>,
    outputs_by_checks: Fingerprints,
    /// For each of those, a digest of the work that the checks made it from.
    #[serde(default)]
    sources_of_outputs: BTreeMap<StoredPath, String>,
}

/// The state of the work at one moment.
pub struct Observation {
    pub changes: Result<Changes>,
    outputs: Fingerprints,
    /// The outputs that the work has written, or may have.
    delivered: BTreeSet<StoredPath>,
    /// The outputs that only look new, since a checkout has written them.
    checked_out: BTreeSet<StoredPath>,
}

const UNKNOWN_START: &str = "it is not known when this session began: run `donewatch install` without --minimal";

pub(super) fn outputs_of(contract: &Contract) -> Vec<String> {
    contract.checks.iter().filter_map(|check| check.spec.output()).map(str::to_owned).collect()
}

impl Baseline {
    fn new(start: Start, snapshot: Result<Snapshot>) -> Self {
        Self {
            start,
            snapshot: snapshot.map_err(|error| format!("{error:#}")),
            watched: Vec::new(),
            outputs: Fingerprints::new(),
            files_by_checks: BTreeMap::new(),
            outputs_by_checks: Fingerprints::new(),
            sources_of_outputs: BTreeMap::new(),
        }
    }

    pub fn take(place: &Place, contract: &Contract) -> Self {
        let (moment, watched) = (now().wall, outputs_of(contract));
        let snapshot = with_watch(contract, |watch| Snapshot::take(&place.git()?, watch, moment));
        Self { outputs: fingerprints(&place.root, &watched), watched, ..Self::new(Start::At(moment), snapshot) }
    }

    pub fn look_back(place: &Place, contract: &Contract, moment: Option<Millis>) -> Self {
        let Some(moment) = moment else { return Self::new(Start::Unknown, Err(anyhow!(UNKNOWN_START))) };
        Self::new(Start::At(moment), with_watch(contract, |watch| Snapshot::look_back(&place.git()?, watch, moment)))
    }

    /// Compares as a pull request does: with where HEAD left `revision`.
    pub fn of_revision(place: &Place, revision: Option<&str>) -> Result<Self> {
        let snapshot = match revision {
            None if !place.root.join(".git").exists() => Err(anyhow!("this folder is no git repository")),
            None => place.git().and_then(|git| git.commit("HEAD")),
            Some(revision) => {
                let git = place.git()?;
                let commit = git.commit(revision)?;
                let commit = commit.with_context(|| format!("`{revision}` names no commit here: fetch it first"))?;
                let fork = git.answer(&["merge-base", &commit, "HEAD"])?;
                let advice = "fetch the whole history, as with `git fetch --unshallow`";
                Ok(Some(fork.with_context(|| format!("`{revision}` and HEAD share no commit: {advice}"))?))
            }
        };
        Ok(Self::new(Start::Irrelevant, snapshot.map(Snapshot::of_commit)))
    }

    pub fn is_of_a_session(&self) -> bool {
        !matches!(self.start, Start::Irrelevant)
    }

    pub fn began_after(&self, moment: Millis) -> bool {
        matches!(self.start, Start::At(start) if start >= moment)
    }

    pub fn observe(&self, place: &Place, contract: &Contract) -> Observation {
        let changes = || {
            let snapshot = self.snapshot.as_ref().map_err(|cause| anyhow!("there is no baseline: {cause}"))?;
            let mut changes = Changes::since(snapshot, &place.git()?)?;
            changes.files.retain(|path, change| self.files_by_checks.get(path) != Some(&change.now));
            Ok(changes)
        };
        let (named, mut delivered) = (outputs_of(contract), BTreeSet::new());
        for written in &named {
            let found = find(&place.root, written).into_iter().flatten().map(|output| StoredPath(output.path));
            delivered.extend(
                found.filter(|path| !self.is_as_checks_left_it(path) && self.is_written(written, path).unwrap_or(true)),
            );
        }
        let changes = changes();
        let checked_out = match (&changes, self.start) {
            (Ok(changes), Start::At(moment)) => {
                place.git().and_then(|git| changes.checked_out(&git, &delivered, moment)).unwrap_or_default()
            }
            _ => BTreeSet::new(),
        };
        delivered.retain(|path| !checked_out.contains(path));
        Observation { changes, outputs: fingerprints(&place.root, &named), delivered, checked_out }
    }

    /// Puts down to the checks whatever became different while they ran, and takes it out of `after`.
    /// Returns whether the work's own files or tracked ones changed, so that the checks saw something that is gone.
    pub fn discount(&mut self, before: &Observation, after: &mut Observation) -> bool {
        after.delivered.retain(|path| before.delivered.contains(path));
        let is_outdated = self.discount_files(before, after);
        let source = after.digest_of_files();
        for (path, now) in &after.outputs {
            if before.outputs.get(path) != Some(now) && !before.delivered.contains(path) {
                self.outputs_by_checks.insert(path.clone(), now.clone());
                self.sources_of_outputs.insert(path.clone(), source.clone());
            }
        }
        is_outdated
    }

    fn discount_files(&mut self, before: &Observation, after: &mut Observation) -> bool {
        let (Ok(before), Ok(after)) = (&before.changes, &mut after.changes) else { return false };
        let mut is_outdated =
            before.files.iter().any(|(path, change)| after.files.get(path).is_none_or(|after| after.now != change.now));
        for (path, change) in after.files.extract_if(.., |path, _| !before.files.contains_key(path)) {
            is_outdated |= self.files_by_checks.insert(path, change.now).is_none() && change.was_tracked;
        }
        is_outdated
    }

    /// What an earlier run of the checks wrote is fresh only for the same work, and only where a command has just had
    /// its turn to write it again: `make` leaves alone what is up to date.
    pub fn is_fresh(&self, written: &str, path: &Path, seen: &Observation, follows_a_command: bool) -> Result<bool> {
        if self.is_as_checks_left_it(path) {
            return Ok(follows_a_command && self.sources_of_outputs.get(path) == Some(&seen.digest_of_files()));
        }
        let is_as_git_left_it =
            seen.checked_out.contains(path) && seen.outputs.get(path).is_some_and(|it| !it.was_written_since(path));
        Ok(!is_as_git_left_it && self.is_written(written, path)?)
    }

    fn is_as_checks_left_it(&self, path: &Path) -> bool {
        self.outputs_by_checks.get(path).is_some_and(|it| !it.was_written_since(path))
    }

    fn is_written(&self, written: &str, path: &Path) -> Result<bool> {
        Ok(match self.start {
            Start::Irrelevant => true,
            Start::Unknown => return Err(anyhow!(UNKNOWN_START)),
            Start::At(_) if self.watched.iter().any(|watched| watched == written) => {
                self.outputs.get(path).is_none_or(|earlier| earlier.was_written_since(path))
            }
            Start::At(moment) => is_written_since(&fs_err::metadata(path)?, moment),
        })
    }
}

fn with_watch<T>(contract: &Contract, look: impl FnOnce(&Watch) -> T) -> T {
    let specs = || contract.checks.iter().map(|check| &check.spec);
    let globs = specs().filter_map(|spec| spec.patterns()).flat_map(|patterns| &patterns.included);
    let named = globs.filter(|glob| glob.is_literal()).map(|glob| StoredPath(glob.text.clone().into())).collect();
    let needs_lines =
        |path: &Path| specs().any(|spec| spec.reads_lines() && spec.patterns().is_some_and(|it| it.matches(path)));
    // A glob that starts with a wildcard would take in node_modules too.
    let comparing = contract.checks.iter().filter(|check| matches!(check.kind, "changed" | "unchanged"));
    let globs = comparing.filter_map(|check| check.spec.patterns()).flat_map(|patterns| &patterns.included);
    let globs = globs.filter(|glob| !glob.literal_start().is_empty()).map(|glob| glob.text.clone()).collect();
    look(&Watch { named, globs, needs_lines: &needs_lines })
}

impl Observation {
    pub fn digest(&self) -> String {
        sha256_hex(serde_json::json!([self.files(), self.outputs]).to_string())
    }

    fn digest_of_files(&self) -> String {
        sha256_hex(serde_json::json!(self.files()).to_string())
    }

    fn files(&self) -> Vec<(&StoredPath, &Content)> {
        self.changes.iter().flat_map(|changes| &changes.files).map(|(path, change)| (path, &change.now)).collect()
    }

    /// A doubtful change is no reason to call a turn's work checked.
    pub fn shows_no_work(&self) -> bool {
        self.delivered.is_empty()
            && self.changes.as_ref().is_ok_and(|changes| changes.files.values().all(|change| change.is_doubtful))
    }
}
