//! Where a piece of work began in one work tree, and how the work stands now.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::Contract;
use super::check_writes::CheckWrites;
use super::outputs::{Fingerprints, find, fingerprints};
use super::tree::{Change, Changes, Origin, Snapshot, Watch, forget_all_but, is_litter, is_written_since};
use crate::config::StoredPath;
use crate::process::{Git, now, relative, top_of};
use crate::record::{Millis, sha256_hex};

/// The folder to judge.
pub struct Place {
    pub root: PathBuf,
    /// A private folder, for what git needs where `root` is no repository.
    pub scratch: PathBuf,
}

impl Place {
    /// It works from the top, also where the root is a package.
    pub fn git(&self) -> Result<Git> {
        Git::at_any_folder(top_of(&self.root), &self.scratch)
    }

    /// The folder with the start's content of files that were dirty then.
    pub fn kept(&self) -> PathBuf {
        self.scratch.join("kept")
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
    #[serde(flatten)]
    pub by_checks: CheckWrites,
}

/// The state of the work at one moment.
pub struct Observation {
    /// When the look began.
    pub at: Millis,
    pub changes: Result<Changes>,
    pub outputs: Fingerprints,
    /// The outputs that have been written since the work began, and by whom.
    pub delivered: BTreeMap<StoredPath, Origin>,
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
            by_checks: CheckWrites::default(),
        }
    }

    pub fn take(place: &Place, contract: &Contract) -> Self {
        let (moment, watched) = (now().wall, outputs_of(contract));
        let snapshot = with_watch(place, contract, |watch| Snapshot::take(&place.git()?, watch, moment));
        Self { outputs: fingerprints(&place.root, &watched), watched, ..Self::new(Start::At(moment), snapshot) }
    }

    pub fn look_back(place: &Place, contract: &Contract, moment: Option<Millis>) -> Self {
        // Even so, a snapshot shows whether the files stand still while the checks run.
        let Some(moment) = moment else { return Self { start: Start::Unknown, ..Self::take(place, contract) } };
        Self::new(
            Start::At(moment),
            with_watch(place, contract, |watch| Snapshot::look_back(&place.git()?, watch, moment)),
        )
    }

    /// Compares as a pull request does: with where HEAD left `revision`.
    pub fn of_revision(place: &Place, revision: Option<&str>) -> Result<Self> {
        let snapshot = match revision {
            None if !top_of(&place.root).join(".git").exists() => Err(anyhow!("this folder is no git repository")),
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

    pub fn require_known_start(&self) -> Result<()> {
        ensure!(!matches!(self.start, Start::Unknown), "there is no baseline: {UNKNOWN_START}");
        Ok(())
    }

    pub fn changes(&self, place: &Place) -> Result<Changes> {
        let snapshot = self.snapshot.as_ref().map_err(|cause| anyhow!("there is no baseline: {cause}"))?;
        let git = place.git()?;
        Ok(Changes::since(snapshot, &git)?.seen_from(&place.root, &git))
    }

    /// Whether an ignored file is from this work. Its path starts at the top.
    pub fn is_newly_ignored(&self, path: &Path, file: &Metadata) -> bool {
        self.snapshot.as_ref().is_ok_and(|snapshot| snapshot.is_newly_ignored(path, file))
    }

    pub fn forget_other_files(&self, place: &Place) -> std::io::Result<()> {
        forget_all_but(&self.snapshot.as_ref().map(Snapshot::ids).unwrap_or_default(), &place.kept())
    }

    pub fn observe(&self, place: &Place, contract: &Contract) -> Observation {
        let (at, mut changes) = (now().wall, self.changes(place));
        if let Ok(changes) = &mut changes {
            let named = named_in(contract);
            let is_dropped =
                |path: &StoredPath, is_untracked| is_litter(&place.root, path, is_untracked) && !named.contains(path);
            changes
                .stamps
                .retain(|path, _| !is_dropped(path, changes.files.get(path).is_some_and(|it| it.is_untracked)));
            changes.files.retain(|path, change| !is_dropped(path, change.is_untracked));
            let from_a_pass = changes.files.iter_mut().filter(|(path, it)| self.by_checks.is_from_a_pass(path, it));
            from_a_pass.for_each(|(_, change)| change.origin = Origin::Unproven);
        }
        let (named, mut written) = (outputs_of(contract), BTreeSet::new());
        for name in &named {
            let found = find(&place.root, name).into_iter().flatten().map(|output| StoredPath(output.path));
            written.extend(
                found.filter(|it| !self.by_checks.is_output_as_left(it) && self.is_written(name, it).unwrap_or(true)),
            );
        }
        let checked_out = match (&changes, self.start) {
            (Ok(changes), Start::At(moment)) => {
                place.git().and_then(|git| changes.checked_out(&git, &place.root, &written, moment)).unwrap_or_default()
            }
            _ => BTreeSet::new(),
        };
        let delivered = written.difference(&checked_out).map(|path| (path.clone(), Origin::Work)).collect();
        Observation { at, changes, outputs: fingerprints(&place.root, &named), delivered, checked_out }
    }

    /// Names the state of the work. The checks' own files are no part of it.
    pub fn digest(&self, seen: &Observation) -> String {
        let files = seen.files().filter(|(path, change)| !self.by_checks.was_own(path, change));
        let files: Vec<_> = files.map(|(path, change)| (path, &change.now)).collect();
        sha256_hex(serde_json::json!([files, seen.outputs]).to_string())
    }

    /// What an earlier run of the checks wrote is fresh only for the same work, and only where a command has just had
    /// its turn to write it again: `make` leaves alone what is up to date.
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
            Start::Irrelevant => true,
            Start::Unknown => return Err(anyhow!(UNKNOWN_START)),
            Start::At(_) if self.watched.iter().any(|watched| watched == written) => {
                self.outputs.get(path).is_none_or(|earlier| earlier.was_written_since(path))
            }
            Start::At(moment) => is_written_since(&fs_err::metadata(path)?, moment),
        })
    }
}

/// The paths that have no wildcard.
fn named_in(contract: &Contract) -> Vec<StoredPath> {
    let globs = contract.checks.iter().filter_map(|check| check.spec.patterns()).flat_map(|it| &it.included);
    globs.filter(|glob| glob.is_literal()).map(|glob| StoredPath(glob.text.clone().into())).collect()
}

fn with_watch<T>(place: &Place, contract: &Contract, look: impl FnOnce(&Watch) -> T) -> T {
    let (specs, top) = (|| contract.checks.iter().map(|check| &check.spec), top_of(&place.root));
    let package = relative(top, &place.root);
    let named = named_in(contract).iter().map(|path| StoredPath(package.join(path))).collect();
    let needs_lines = |path: &Path| {
        let path = relative(&place.root, &top.join(path));
        specs().any(|spec| spec.reads_lines() && spec.patterns().is_some_and(|it| it.matches(&path)))
    };
    // A glob that starts with a wildcard would take in node_modules too.
    let comparing = contract.checks.iter().filter(|check| matches!(check.kind, "changed" | "unchanged"));
    let globs = comparing.filter_map(|check| check.spec.patterns()).flat_map(|patterns| &patterns.included);
    let globs = globs.filter(|glob| !glob.literal_start().is_empty());
    let globs = globs.map(|glob| package.join(&glob.text).display().to_string()).collect();
    let kept = specs().any(|spec| spec.needs_the_old_files()).then(|| place.kept());
    look(&Watch { named, globs, needs_lines: &needs_lines, kept })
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
        let all = files.chain(self.delivered.iter().map(|(path, origin)| (path.0.clone(), *origin)));
        all.filter(|(_, origin)| origins.contains(origin)).map(|(path, _)| path).collect()
    }

    /// An output that has been written since the look is from the checks' own commands.
    pub fn origin_of_output(&self, path: &Path) -> Origin {
        let is_as_seen = self.outputs.get(path).is_some_and(|it| !it.was_written_since(path));
        self.delivered.get(path).copied().filter(|_| is_as_seen).unwrap_or(Origin::Work)
    }
}
