//! The task folder of a bound session: the frozen contract, the baselines, and the last report.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::bound::BoundTask;
use super::report::VerdictReport;
use super::write_times::WriteTimes;
use crate::clients::open_session;
use crate::core::record::{Binding, SessionId, Verdict};
use crate::core::state::Session;
use crate::platform::branch_at;
use crate::platform::files::{create_folder, if_present, names_in, read_json, remove_all, replace, write_json};
use crate::storage::config::StoredPath;
use crate::storage::journal::Store;
use crate::work::baseline::{Baseline, CheckWrites, CheckedFolder};
use crate::work::tree::forget_all_but;

const MAX_CLOSING: usize = 4_000;

/// The baselines of a task, one for each work tree that the session has stopped in.
pub type Baselines = Vec<(StoredPath, Baseline)>;

/// The latest work that passed. It is checked again if a later turn changes its base, as a rebase or a merge does.
#[derive(Serialize, Deserialize)]
pub struct FinishedWork {
    pub task: BoundTask,
    pub baseline: Baseline,
    /// The commit that the work's verdict compared the files with.
    pub base: String,
    #[serde(default)]
    pub report: Option<VerdictReport>,
}

pub struct TaskFolder(PathBuf);

impl TaskFolder {
    pub fn of(store: &Store, id: SessionId) -> Self {
        Self(store.task_folder(id))
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn task(&self, binding: &Binding) -> Option<BoundTask> {
        self.latest_task().filter(|task| task.binding == binding.id)
    }

    pub fn latest_task(&self) -> Option<BoundTask> {
        read_json(&self.0.join("task.json")).ok()
    }

    pub fn save_task(&self, task: &BoundTask) -> io::Result<()> {
        write_json(&self.0.join("task.json"), task)
    }

    pub fn place(&self, root: &Path) -> CheckedFolder {
        CheckedFolder { root: root.to_owned(), scratch: self.0.clone() }
    }

    pub fn kept(&self) -> PathBuf {
        self.place(&self.0).kept()
    }

    /// Each binding has its own file, so that a late verifier cannot overwrite the baselines of newer work.
    fn baselines_file(&self, binding: u64) -> PathBuf {
        self.0.join(format!("baseline-{binding}.json"))
    }

    pub fn baselines(&self, binding: u64) -> io::Result<Baselines> {
        read_json(&self.baselines_file(binding))
    }

    pub fn has_baselines(&self, binding: u64) -> bool {
        self.baselines_file(binding).exists()
    }

    /// Returns the baseline of the work tree that the task is in now.
    pub fn baseline(&self, task: &BoundTask) -> Option<Baseline> {
        self.part_of_baseline(task)
    }

    /// Reads only the part of the baseline that says what the checks wrote.
    /// That is quicker than reading the whole baseline, which may list very many files.
    pub fn check_writes(&self, task: &BoundTask) -> Option<CheckWrites> {
        self.part_of_baseline(task)
    }

    fn part_of_baseline<T: DeserializeOwned>(&self, task: &BoundTask) -> Option<T> {
        let all: Vec<(StoredPath, T)> = read_json(&self.baselines_file(task.binding)).ok()?;
        all.into_iter().find(|(root, _)| *root == task.root).map(|(_, it)| it)
    }

    fn write_times_file(&self, binding: u64) -> PathBuf {
        self.0.join(format!("baseline-{binding}-looks.json"))
    }

    pub fn write_times(&self, task: &BoundTask) -> WriteTimes {
        let stored = read_json(&self.write_times_file(task.binding))
            .ok()
            .filter(|write_times: &WriteTimes| write_times.root == task.root);
        stored.unwrap_or_else(|| WriteTimes::new(task.root.clone(), task.began.unwrap_or_default()))
    }

    pub fn save_write_times(&self, binding: u64, write_times: &WriteTimes) -> io::Result<()> {
        write_json(&self.write_times_file(binding), write_times)
    }

    pub fn save_baselines(&self, binding: u64, baselines: &Baselines) -> io::Result<()> {
        write_json(&self.baselines_file(binding), baselines)
    }

    /// Copies the baselines, and all the files that they refer to, into another task folder.
    pub fn copy_baselines_to(&self, other: &Self) -> io::Result<()> {
        let is_needed = |name: &str| name.starts_with("baseline-") || ["kept", "git", "names.json"].contains(&name);
        let wanted = |it: &DirEntry| it.depth() != 1 || it.file_name().to_str().is_some_and(is_needed);
        for entry in WalkDir::new(&self.0).into_iter().filter_entry(wanted) {
            let entry = entry?;
            let copy = other.0.join(entry.path().strip_prefix(&self.0).map_err(io::Error::other)?);
            if entry.file_type().is_dir() {
                create_folder(&copy)?
            } else {
                replace(&copy, &fs_err::read(entry.path())?)?
            }
        }
        Ok(())
    }

    /// Removes the baselines and their copies of files, except the copies that `next` or the finished work needs.
    pub fn forget_baselines(&self, next: &Baseline) -> io::Result<()> {
        let finished = self.finished_work();
        let ids = finished.iter().map(|work| &work.baseline).chain([next]).flat_map(Baseline::kept_ids);
        forget_all_but(&ids.collect(), &self.kept())?;
        let names = names_in(&self.0)?.into_iter().filter(|name| name.starts_with("baseline-"));
        names.into_iter().try_for_each(|name| if_present(fs_err::remove_file(self.0.join(name))).map(drop))
    }

    /// Removes the copies of untracked files once the session has ended with nothing left to resume, since such a file
    /// may be a secret.
    pub fn forget_untracked_files_if_finished(&self, session: &Session) -> io::Result<()> {
        let is_finished =
            session.is_work_finished() || session.unfinished_binding().is_none() || session.moved_to().is_some();
        let kept = self.kept();
        if session.is_live() || !is_finished || names_in(&kept)?.is_empty() {
            return Ok(());
        }
        match self.latest_task().and_then(|task| Some((self.baseline(&task)?, self.place(&task.root)))) {
            Some((baseline, place)) => baseline.forget_untracked_files(&place),
            None => remove_all(&kept),
        }
    }

    pub fn finished_work(&self) -> Option<FinishedWork> {
        read_json(&self.file("finished.json")).ok()
    }

    pub fn save_finished_work(&self, work: &FinishedWork) -> io::Result<()> {
        write_json(&self.file("finished.json"), work)
    }

    pub fn forget_finished_work(&self) -> io::Result<()> {
        if_present(fs_err::remove_file(self.file("finished.json"))).map(drop)
    }

    /// Returns a digest for each state of the files on which the task has failed or passed.
    pub fn decided_on(&self, binding: u64) -> BTreeSet<String> {
        read_json(&self.file(&format!("baseline-{binding}-decided.json"))).unwrap_or_default()
    }

    pub fn note_decision(&self, binding: u64, digest: &str) -> io::Result<()> {
        let digests = BTreeSet::from_iter(self.decided_on(binding).into_iter().chain([digest.into()]));
        write_json(&self.file(&format!("baseline-{binding}-decided.json")), &digests)
    }

    /// Returns the report behind a verdict, unless a later run of the checks has replaced it.
    pub fn report(&self, verdict: &Verdict) -> Option<VerdictReport> {
        self.latest_report().filter(|report| {
            let stored = report.verdict();
            (&stored.checks, stored.doubt) == (&verdict.checks, verdict.doubt)
        })
    }

    /// Returns the last message of a run's agent.
    pub fn closing_message(&self) -> Option<String> {
        read_json(&self.file("closing.json")).ok().flatten()
    }

    /// Stores the agent's last message. If it is long, only its end is kept.
    pub fn save_closing_message(&self, text: Option<&str>) -> io::Result<()> {
        let end = text.map(|text| text[text.ceil_char_boundary(text.len().saturating_sub(MAX_CLOSING))..].trim());
        write_json(&self.file("closing.json"), &end.filter(|text| !text.is_empty()))
    }

    pub fn latest_report(&self) -> Option<VerdictReport> {
        read_json(&self.0.join("report.json")).ok()
    }

    pub fn save_report(&self, report: &VerdictReport) -> io::Result<()> {
        write_json(&self.file("report.json"), report)
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct StoredNames {
    /// The session's title, if the user gave it one.
    pub title: Option<String>,
    pub branch: Option<String>,
}

fn file(store: &Store, id: SessionId) -> PathBuf {
    store.task_folder(id).join("names.json")
}

pub fn stored_names(store: &Store, id: SessionId) -> StoredNames {
    read_json(&file(store, id)).unwrap_or_default()
}

/// Stores the session's title and branch. A failure to store them is ignored, since no verdict depends on them.
pub fn note_names(store: &Store, id: SessionId, session: &Session, root: &Path) {
    let (title, known) = (open_session(store, id, session).and_then(|it| it.label.title), stored_names(store, id));
    let branch = if session.is_live() { branch_at(root) } else { known.branch.clone() };
    let names = StoredNames { title: title.or(known.title.clone()), branch };
    if names != known {
        let _ = write_json(&file(store, id), &names);
    }
}
