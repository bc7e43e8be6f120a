//! Stores the files as the latest verdict saw them, and tells how they differ now.
//! A comparison costs a `git status`, so its answer is cached until a file or folder is touched.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::bound::BoundTask;
use super::folder::TaskFolder;
use crate::core::record::Millis;
use crate::platform::files::{read_json, write_json};
use crate::platform::{modified_at, now, relative, touched_at};
use crate::storage::config::StoredPath;
use crate::verify::contract::{FrozenContract, load_existing};
use crate::verify::kinds::Contract;
use crate::work::author::Author;
use crate::work::baseline::{Baseline, Observation};
use crate::work::tree::{CLOCK_TICK, FileStamp, Manifest, tracked_files_with_submodules};

/// In a tree with up to this many paths, a list looks at every path each time.
/// In a larger tree, a cached answer is trusted for a millisecond per ten paths.
const ALWAYS_LOOKED_AT: usize = 5_000;

#[derive(Serialize, Deserialize)]
pub struct JudgedFiles {
    root: StoredPath,
    contract: FrozenContract,
    baseline: Baseline,
    /// The files of the work, as absolute paths.
    work: BTreeSet<StoredPath>,
}

#[derive(Clone, Copy)]
pub enum Look<'a> {
    /// Accepts a cached answer. It is for lists, which ask often and about many sessions.
    Glance(&'a SeenStamps),
    /// Always compares the files. It is for a command about one session.
    Thorough,
}

/// The stamps that one listing has read so far, so that sessions in the same tree look at each file only once.
#[derive(Default)]
pub struct SeenStamps(RefCell<BTreeMap<StoredPath, StampsOfATree>>);

/// For each path, the time of its last change and its stamp, or None if there is no such file.
type StampsOfATree = HashMap<OsString, Option<(Millis, FileStamp)>>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Difference {
    pub is_any: bool,
    /// A changed file that is part of the work, or that a check may have read.
    pub read_file: Option<StoredPath>,
}

#[derive(Serialize, Deserialize)]
struct LastComparison {
    /// The stamp of the file that holds the `JudgedFiles`.
    of: Option<FileStamp>,
    top: StoredPath,
    /// Sorted, and each path once.
    paths: Vec<StoredPath>,
    /// A digest of the stamps of `paths`. It is None if a path was touched during the comparison.
    stamps: Option<u64>,
    difference: Difference,
}

impl LastComparison {
    fn stamps_now(&self, seen: &SeenStamps, untouched_since: Millis) -> Option<u64> {
        let (mut digest, mut trees) = (DefaultHasher::new(), seen.0.borrow_mut());
        let known = trees.entry(self.top.clone()).or_default();
        for path in &self.paths {
            let file = known.get(path.as_os_str()).copied().unwrap_or_else(|| {
                let place = self.top.join(path);
                let file = place.metadata().or_else(|_| place.symlink_metadata()).ok();
                let file = file.map(|file| (touched_at(&file), FileStamp::of(&file)));
                known.insert(path.as_os_str().into(), file);
                file
            });
            file.is_none_or(|(touched, _)| touched < untouched_since).then_some(())?;
            file.map(|(_, stamp)| stamp).hash(&mut digest);
        }
        Some(digest.finish())
    }

    fn still_holds(&self, file: &Path, seen: &SeenStamps) -> bool {
        let age = file.metadata().map_or(Millis::MAX, |file| now().wall - modified_at(&file));
        if self.paths.len() <= ALWAYS_LOOKED_AT {
            return self.stamps.is_some() && self.stamps == self.stamps_now(seen, Millis::MAX);
        }
        let renew = || File::open(file).and_then(|file| file.set_modified(SystemTime::now())).is_ok();
        (0..self.paths.len() as Millis / 10).contains(&age)
            || (self.stamps.is_some() && self.stamps == self.stamps_now(seen, Millis::MAX) && renew())
    }
}

impl TaskFolder {
    pub fn save_judged_files(&self, task: &BoundTask, baseline: &Baseline, seen: &Observation) -> Result<()> {
        let work = seen
            .written_by(&task.root, &[Author::Session, Author::Either, Author::Unproven])
            .into_iter()
            .map(StoredPath)
            .collect();
        let judged =
            JudgedFiles { root: task.root.clone(), contract: task.frozen.clone(), baseline: baseline.at(seen), work };
        write_json(&self.file("judged.json"), &judged)?;
        self.remember(FileStamp::at(&self.file("judged.json")), &task.root, seen, &Difference::default());
        Ok(())
    }

    pub fn has_judged_files(&self) -> bool {
        self.file("judged.json").exists()
    }

    /// Returns what each file that has changed since the verdict held at the verdict.
    pub fn files_at_the_verdict(&self) -> Result<Manifest> {
        let JudgedFiles { root, baseline, .. } = read_json(&self.file("judged.json"))?;
        let place = self.place(&root);
        Ok(baseline.changes(&place)?.before(&place.git()?, &root, |_| true))
    }

    /// Compares the current files with those that the verdict saw.
    /// If the whole worktree was removed after the work, that counts as no difference.
    pub fn difference(&self, look: Look) -> Result<Difference> {
        let (of, file) = (FileStamp::at(&self.file("judged.json")), self.file("compared.json"));
        let last = read_json::<LastComparison>(&file).ok().filter(|last| last.of == of);
        if let Some(last) =
            last.as_ref().filter(|last| matches!(look, Look::Glance(seen) if last.still_holds(&file, seen)))
        {
            return Ok(last.difference.clone());
        }
        let JudgedFiles { root, contract, baseline, work } = read_json(&self.file("judged.json"))?;
        if !root.exists() {
            let is_a_lost_package = last.is_some_and(|last| last.top.exists());
            return Ok(Difference { is_any: is_a_lost_package, read_file: is_a_lost_package.then_some(root) });
        }
        let contract: Contract = load_existing(&contract, &contract.task)?;
        let seen = baseline.observe(&self.place(&root), &contract.watched_files());
        let changes = seen.changes.as_ref().map_err(|cause| anyhow!("{cause:#}"))?;
        let files = changes
            .files
            .iter()
            .filter(|(_, change)| !change.clues.is_rewritten_by_checks)
            .map(|(path, _)| root.join(path));
        let outputs = Vec::from_iter(baseline.changed_outputs(&seen));
        let changed = Vec::from_iter(files.chain(outputs.clone()));
        let was_read = |file: &&PathBuf| {
            outputs.contains(file) || work.contains(&***file) || contract.may_read(&relative(&root, file))
        };
        let read_file = changed.iter().find(was_read).cloned().map(StoredPath);
        let difference = Difference { is_any: !changed.is_empty(), read_file };
        self.remember(of, &root, &seen, &difference);
        Ok(difference)
    }

    /// Caches the result of a comparison. If that fails, the next reader compares again.
    fn remember(&self, of: Option<FileStamp>, root: &Path, seen: &Observation, difference: &Difference) -> Option<()> {
        let git = self.place(root).git().ok()?;
        let tracked = tracked_files_with_submodules(&git).ok()?.into_iter().map(|path| path.0);
        let outputs = seen.outputs.keys().map(|output| relative(&git.root, output));
        let files = Vec::from_iter(tracked.chain(seen.changes.as_ref().ok()?.now.paths()).chain(outputs));
        let paths = BTreeSet::from_iter(files.iter().flat_map(|file| file.ancestors()));
        let paths = paths.into_iter().map(|path| StoredPath(path.into())).collect();
        let mut last =
            LastComparison { of, top: StoredPath(git.root), paths, stamps: None, difference: difference.clone() };
        last.stamps = last.stamps_now(&SeenStamps::default(), seen.at - CLOCK_TICK);
        write_json(&self.file("compared.json"), &last).ok()
    }
}
