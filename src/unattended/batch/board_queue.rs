//! A board as the queue of a batch. Its text is another party's, so only what the user has approved is run.

use std::collections::BTreeSet;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};

use super::file::TaskKeys;
use super::plan::PlannedTask;
use super::redo::StartingPoint;
use super::task_run::Batch;
use crate::alerts::board::{AskId, Board, NewAsk, Task, TaskStatus};
use crate::storage::journal::Lock;
use crate::unattended::run::{ContractChoice, RunContract};
use crate::verify::contract::{ContractFolders, TaskRef, approved_at, is_no_task, meant_by_prompt};
use crate::verify::task::TaskRecord;
use crate::view::{BatchSummary, TaskSummary, plain};

const ASK_SECONDS: f64 = 30.0 * 86_400.0;
const MAX_NOTE: usize = 1_000;

struct Worker<'a> {
    batch: &'a Batch<'a>,
    board: &'a Board,
    actor: &'a str,
    /// The tasks that this start has taken, by name.
    taken: Mutex<BTreeSet<String>>,
}

/// As in `t-2d131eec`.
fn name_of(task: &Task) -> String {
    format!("{:.10}", task.id.as_str())
}

/// Until no task is left for it.
pub fn work_off_board(batch: &Batch, board: &Board, actor: &str) -> Result<BatchSummary> {
    let worker = Worker { batch, board, actor, taken: Mutex::default() };
    batch.record_tasks(|names| names.retain(|name| batch.record_of(name).is_ok_and(|it| it.worktree.is_some())))?;
    batch.in_parallel(usize::MAX, &|| {
        while let Some((task, _lock)) = worker.take()? {
            worker.work_on(&task)?;
        }
        Ok(())
    })?;
    batch.summary(worker.taken.into_inner()?.into_iter().collect())
}

impl Worker<'_> {
    /// None for a subject that names no task.
    fn plan(&self, task: &Task) -> Option<Result<PlannedTask>> {
        let (tree, store) = (&self.batch.plan.tree, &self.batch.reader.store);
        let (named, folders) = (TaskRef::all_in(&task.subject), ContractFolders::of(tree));
        meant_by_prompt(&named, &folders).filter(|it| !is_no_task(it, &folders))?;
        Some(RunContract::of(&ContractChoice::Unstated, &task.subject, tree, store).and_then(|found| {
            let found = found.context("it names no contract")?;
            let (name, hash) = (&found.contract.frozen.task, found.contract.frozen.hash());
            ensure!(
                !found.has_file || approved_at(store, tree, &hash).is_some(),
                "the contract {name} is not approved on this machine"
            );
            let message = Some(format!(
                "{}\n\nTask {} of the board {}.",
                first_line(&task.subject),
                task.id,
                self.batch.plan.name
            ));
            Ok(PlannedTask::new(
                TaskKeys { name: name_of(task), message, ..TaskKeys::default() },
                task.subject.clone(),
                found,
            ))
        }))
    }

    /// One of this actor's earlier claims, else a pending task that can run here.
    fn take(&self) -> Result<Option<(Task, Lock)>> {
        let mut taken = self.taken.lock().expect("a panic ends the program");
        if self.batch.cutoff.reached().is_some() {
            return Ok(None);
        }
        for task in
            self.board.show(Some(self.actor))?.tasks.into_iter().filter(|it| it.status == TaskStatus::InProgress)
        {
            let name = name_of(&task);
            let is_new = self.batch.folder.task(&name)?.ended_at.is_none_or(|at| at < self.batch.began);
            if is_new
                && !taken.contains(&name)
                && self.can_run(&task)
                && let Some(lock) = self.batch.try_lock(&name)?
            {
                taken.insert(name);
                return Ok(Some((task, lock)));
            }
        }
        while !self.batch.is_budget_spent()
            && let Some((offered, task)) = self.board.claim_next(self.actor, |it| self.can_run(it))?
        {
            let name = name_of(&task);
            let Some(lock) = self.batch.try_lock(&name)? else { continue };
            self.batch
                .folder
                .save_task(&name, &TaskRecord { owner: offered.owner, ..self.batch.folder.task(&name)? })?;
            taken.insert(name);
            return Ok(Some((task, lock)));
        }
        Ok(None)
    }

    /// One that cannot is left for a worker elsewhere, and its owner is told why.
    fn can_run(&self, task: &Task) -> bool {
        let Some(planned) = self.plan(task) else { return false };
        let tell = |error: &anyhow::Error| {
            // The error's further lines may quote a contract.
            let cause = format!("{} cannot run it: {}", self.actor, first_line(&format!("{error:#}")));
            let _ = self.report(task, task.owner.as_deref(), &cause);
        };
        planned.inspect_err(tell).is_ok()
    }

    fn work_on(&self, task: &Task) -> Result<()> {
        let (Some(Ok(planned)), name) = (self.plan(task), name_of(task)) else { return Ok(()) };
        self.batch.record_tasks(|names| names.extend((!names.contains(&name)).then(|| name.clone())))?;
        let head = self.batch.plan.git().text(&["rev-parse", "HEAD"])?;
        let summary = self.batch.run_task(&planned, Ok(vec![StartingPoint::today(&head)]))?;
        let TaskSummary { branch, commit, .. } = &summary;
        let state = summary.state_name();
        match commit {
            Some(commit) => drop(self.board.ensure_done(
                &task.id,
                self.actor,
                Some(&format!("{state}: branch {branch}, commit {commit}")),
            )?),
            // The next start resumes it.
            None if self.batch.cutoff.is_interrupted() => {}
            None => {
                let note = format!("{state}: the work is on {}'s machine, in the worktree of {branch}", self.actor);
                self.report(task, self.batch.folder.task(&name)?.owner.as_deref(), &note)?;
            }
        }
        Ok(())
    }

    /// The same words give no second note or ask.
    fn report(&self, task: &Task, owner: Option<&str>, text: &str) -> Result<()> {
        if !task.notes.iter().any(|note| note == text) {
            self.board.add_note(&task.id, text)?;
        }
        if let Some(to) = owner.into_iter().chain([task.created_by.as_str()]).find(|name| *name != self.actor) {
            let ask = NewAsk {
                from: self.actor,
                to,
                question: &format!("{text}. What should happen?"),
                about: Some(&task.id),
                ttl_seconds: ASK_SECONDS,
            };
            self.board.ensure_ask(&AskId::derived(format!("{} {text}", task.id).as_bytes()), ask)?;
        }
        Ok(())
    }
}

fn first_line(text: &str) -> String {
    plain(text.trim().lines().next().unwrap_or_default()).chars().take(MAX_NOTE).collect()
}
