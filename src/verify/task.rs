//! The task folder of a bound session: the frozen contract, the baselines, and the last report.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::baseline::{Baseline, Place};
use super::looks::Looks;
use super::standing::WorkFiles;
use super::{Contract, Report};
use crate::config::StoredPath;
use crate::config::files::{if_present, modified_at, names_in, read_json, write_json};
use crate::contract::{Arguments, Folders, Frozen, approved_at, load};
use crate::journal::Store;
use crate::process::{WorkTree, top_of};
use crate::record::{Binding, Millis, SessionId, Verdict};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Task {
    /// The id of the binding that it serves.
    pub binding: u64,
    /// In Unix time.
    pub began: Option<Millis>,
    /// The work tree that the session was bound in, or has stopped in since.
    pub root: StoredPath,
    pub repository: StoredPath,
    pub frozen: Frozen,
    pub arguments: Arguments,
    /// False for a contract that came from the command line, which has no file to compare with.
    pub is_shelved: bool,
}

/// One for each work tree that the session has stopped in.
pub(super) type Baselines = Vec<(StoredPath, Baseline)>;

impl Task {
    pub fn tree(&self) -> WorkTree {
        WorkTree { root: self.root.0.clone(), repository: self.repository.0.clone() }
    }

    pub fn contract(&self) -> Result<Contract> {
        load(&self.frozen, &self.frozen.task)?.context("the task folder has lost its contract")
    }

    /// A session can move to another worktree of its repository. A stop in any other folder is only a visit,
    /// and so is one where another session has been at work.
    pub(super) fn moves_to(&self, tree: &WorkTree, store: &Store) -> bool {
        let works_there = |other: SessionId| {
            TaskFolder::of(store, other).latest_task().is_some_and(|task| *task.root == tree.root)
                && store.journal(other).metadata().is_ok_and(|journal| Some(modified_at(&journal)) >= self.began)
        };
        let sessions = || [store.open_sessions(), store.ended_sessions()].into_iter().flatten().flatten();
        tree.repository == *self.repository
            && top_of(&tree.root) != top_of(&self.root)
            && !(self.root.exists() && sessions().any(works_there))
    }

    /// How the contract's file compares with the frozen one.
    pub(super) fn edit(&self, store: &Store) -> Edit {
        if !self.is_shelved {
            return Edit::None;
        }
        let tree = self.tree();
        match load(&Folders::of(&tree), &self.frozen.task) {
            Ok(Some(now)) if now.frozen.hash() == self.frozen.hash() => Edit::None,
            // An older approval does not count: `git checkout` can bring back a weaker contract.
            Ok(Some(now)) if approved_at(store, &tree, &now.frozen.hash()) > self.began => Edit::Approved(now),
            // A worktree that was removed after the work took its copy along.
            _ if !tree.root.exists() => Edit::None,
            _ => Edit::Unapproved,
        }
    }
}

pub(super) enum Edit {
    None,
    Approved(Contract),
    Unapproved,
}

pub struct TaskFolder(PathBuf);

impl TaskFolder {
    pub fn of(store: &Store, id: SessionId) -> Self {
        Self(store.task_folder(id))
    }

    pub fn task(&self, binding: &Binding) -> Option<Task> {
        self.latest_task().filter(|task| task.binding == binding.id)
    }

    pub(super) fn latest_task(&self) -> Option<Task> {
        read_json(&self.0.join("task.json")).ok()
    }

    pub(super) fn save_task(&self, task: &Task) -> io::Result<()> {
        write_json(&self.0.join("task.json"), task)
    }

    pub(super) fn place(&self, root: &Path) -> Place {
        Place { root: root.to_owned(), scratch: self.0.clone() }
    }

    /// Named by binding, so that a verifier that is late cannot overwrite those of newer work.
    fn baselines_file(&self, binding: u64) -> PathBuf {
        self.0.join(format!("baseline-{binding}.json"))
    }

    pub(super) fn baselines(&self, binding: u64) -> io::Result<Baselines> {
        read_json(&self.baselines_file(binding))
    }

    pub(super) fn has_baselines(&self, binding: u64) -> bool {
        self.baselines_file(binding).exists()
    }

    /// Of the work tree that the task is in now.
    pub(super) fn baseline(&self, task: &Task) -> Option<Baseline> {
        self.baselines(task.binding).ok()?.into_iter().find(|(root, _)| *root == task.root).map(|(_, it)| it)
    }

    fn looks_file(&self, binding: u64) -> PathBuf {
        self.0.join(format!("baseline-{binding}-looks.json"))
    }

    pub(super) fn looks(&self, task: &Task) -> Looks {
        let stored = read_json(&self.looks_file(task.binding)).ok().filter(|looks: &Looks| looks.root == task.root);
        stored.unwrap_or_else(|| Looks::new(task.root.clone(), task.began.unwrap_or_default()))
    }

    pub(super) fn save_looks(&self, binding: u64, looks: &Looks) -> io::Result<()> {
        write_json(&self.looks_file(binding), looks)
    }

    pub(super) fn save_baselines(&self, binding: u64, baselines: &Baselines) -> io::Result<()> {
        write_json(&self.baselines_file(binding), baselines)
    }

    /// All but the files that are kept for the next one.
    pub(super) fn forget_baselines(&self, next: &Baseline) -> io::Result<()> {
        next.forget_other_files(&self.place(&self.0))?;
        let names = names_in(&self.0)?.into_iter().filter(|name| name.starts_with("baseline-"));
        names.into_iter().try_for_each(|name| if_present(fs_err::remove_file(self.0.join(name))).map(drop))
    }

    /// The details behind a verdict, for as long as no later run has replaced them.
    pub fn report(&self, verdict: &Verdict) -> Option<Report> {
        read_json(&self.0.join("report.json")).ok().filter(|report: &Report| {
            let stored = report.verdict();
            (&stored.checks, stored.doubt) == (&verdict.checks, verdict.doubt)
        })
    }

    /// Of the latest verdict. An earlier release stored none.
    pub(super) fn work_files(&self) -> io::Result<WorkFiles> {
        if_present(read_json(&self.0.join("work.json"))).map(Option::unwrap_or_default)
    }

    pub(super) fn save_report(&self, report: &Report, work: &WorkFiles) -> io::Result<()> {
        write_json(&self.0.join("report.json"), report)?;
        write_json(&self.0.join("work.json"), work)
    }
}
