//! Takes a batch's tasks from a board. Others write the board's text, so only what the user has approved is run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};

use super::file::TaskKeys;
use super::plan::PlannedTask;
use super::redo::StartingPoint;
use super::task_run::Batch;
use crate::alerts::board::{AskId, Board, NewAsk, Origin, Task, TaskStatus, find_home};
use crate::clients::{ClientCommand, client_of};
use crate::core::record::{Reporter, SessionId};
use crate::core::state::{Reason, State};
use crate::observe::sessions::SessionView;
use crate::platform::{Variables, branch_at};
use crate::storage::journal::{JournalReader, Lock};
use crate::unattended::run::{ContractChoice, Handover, RunContext, RunContract, nudge};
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
    /// The sessions that this start has resumed in their own folders, each with the name of its task.
    resumed: Mutex<Vec<(String, SessionId)>>,
    /// The tasks that this start cannot take, each with the cause.
    passed_over: Mutex<BTreeMap<String, String>>,
    repository: Vec<String>,
}

enum Job {
    New(Box<PlannedTask>),
    /// Resume the failed session that the board's task was made for.
    Resume(SessionId),
}

pub fn open_board(name: &str) -> Result<Board> {
    Ok(Board::open(&find_home(&Variables::of_this_process())?, name)?)
}

/// Returns the task's name in the batch, which is the start of its id, such as `t-2d131eec`.
fn name_of(task: &Task) -> String {
    format!("{:.10}", task.id.as_str())
}

/// Works on the board's tasks until none is left that this batch can take.
pub fn work_off_board(batch: &Batch, board: &Board, actor: &str) -> Result<BatchSummary> {
    let worker = Worker::new(batch, board, actor);
    batch.record_tasks(|names| names.retain(|name| batch.record_of(name).is_ok_and(|it| it.worktree.is_some())))?;
    batch.in_parallel(usize::MAX, &|| {
        while let Some((task, _lock)) = worker.take()? {
            worker.work_on(&task)?;
        }
        Ok(())
    })?;
    let (mut names, resumed) = (worker.taken.into_inner()?, worker.resumed.into_inner()?);
    names.retain(|name| resumed.iter().all(|(other, _)| other != name));
    let mut summary = batch.summary(names.into_iter().collect())?;
    for (name, id) in resumed {
        summary.add_resumed(batch.reader, &name, id)?;
    }
    summary.pass_over(worker.passed_over.into_inner()?);
    Ok(summary)
}

pub(super) fn commit_board_task(batch: &Batch, board: &Board, actor: &str, name: &str) -> Result<TaskSummary> {
    let (worker, task) = (
        Worker::new(batch, board, actor),
        board.task(&board.task_id(name)?)?.context("its task is no longer on the board")?,
    );
    worker.run(&task, &worker.plan(&task).context("its task names no contract")??)
}

impl<'a> Worker<'a> {
    fn new(batch: &'a Batch, board: &'a Board, actor: &'a str) -> Self {
        let (taken, resumed, passed_over) = Default::default();
        Self { batch, board, actor, taken, resumed, passed_over, repository: batch.plan.tree.repository_names() }
    }

    /// Returns the job that a task asks for. An error says why this worker cannot take the task.
    fn job(&self, task: &Task) -> Result<Job> {
        ensure!(task.is_for(&self.repository), "the task belongs to another repository");
        if let Some(origin) = task.origin() {
            return self.session_to_resume(&origin).map(Job::Resume);
        }
        let tell = |error: &anyhow::Error| {
            // Only the error's first line is reported, since the others may quote a contract.
            let cause = format!("{} cannot run it: {}", self.actor, first_line(&format!("{error:#}")));
            let _ = self.report(task, task.owner.as_deref(), &cause);
        };
        Ok(Job::New(Box::new(
            self.plan(task).context("the task's subject names no contract with done:NAME")?.inspect_err(tell)?,
        )))
    }

    fn session_to_resume(&self, origin: &Origin) -> Result<SessionId> {
        let (reader, id) = (self.batch.reader, origin.session.parse().ok());
        let id = id.filter(|id| reader.store.journal(*id).exists()).context(
            "the task's session belongs to another user or machine: the task's notes say how to continue it",
        )?;
        let view = reader.labelled(&[id])?.remove(0);
        ensure!(!view.session.is_live(), "the task's session is still open");
        let is_stuck = matches!(view.status.state, State::OutcomeMissing | State::Failed | State::Stalled)
            || view.status.reason == Some(Reason::EndedMidTurn);
        ensure!(
            is_stuck && view.session.has_usable_contract(),
            "the task's session is {}, so a person must decide what to do",
            view.status.name()
        );
        ensure!(
            view.label.is_some(),
            "the client no longer has the conversation: the task's notes say how to start again"
        );
        let top = view.names.top.filter(|top| top.exists()).context("the session's folder is gone")?;
        ensure!(branch_at(&top) == view.names.branch, "{} is on another branch now", top.display());
        let is_there = |other: &SessionView| other.session.is_live() && other.names.top.as_ref() == Some(&top);
        ensure!(!reader.current()?.iter().any(is_there), "another session is open in {}", top.display());
        Ok(id)
    }

    /// Resumes the task's session. The work stays in the session's own folder, and is not committed.
    fn resume(&self, task: &Task, id: SessionId) -> Result<()> {
        let (batch, name) = (self.batch, name_of(task));
        let (its_client, progress) =
            (client_of(&JournalReader::read(&batch.reader.store, id)?.session), batch.progress.of_task(&name));
        let (client, command) = batch.plan.client_for(None, &batch.client)?;
        let facts = its_client.facts();
        let command = if client.facts().name == facts.name {
            command
        } else {
            ClientCommand::new(facts, facts.name.into(), Vec::new())?
        };
        let context = RunContext {
            reader: batch.reader,
            client: its_client,
            cutoff: &batch.cutoff,
            progress: &*progress,
            reporter: Some(Reporter::BoardWorker),
            may_spend: &|_| true,
            deliver: &|_| Ok(Handover::Done),
            checkout: None,
        };
        self.resumed.lock().expect("a panic ends the program").push((name, id));
        match nudge(id, None, command, context).map(|outcome| outcome.view.status) {
            Ok(status) if status.state == State::Complete => {
                let note = format!("{}: {} resumed session {}", status.name(), self.actor, id.short());
                Ok(self.board.ensure_done(&task.id, self.actor, Some(&note)).map(drop)?)
            }
            Ok(status) => self.report(
                task,
                None,
                &format!(
                    "{}: {} resumed session {}, but the task is still not complete",
                    status.name(),
                    self.actor,
                    id.short()
                ),
            ),
            Err(error) => {
                progress.tell(&format!("{error:#}"));
                self.report(task, None, &format!("{} could not resume session {}", self.actor, id.short()))
            }
        }
    }

    /// Plans a task from its subject. Returns None if the subject names no contract and no command.
    fn plan(&self, task: &Task) -> Option<Result<PlannedTask>> {
        let (tree, store) = (&self.batch.plan.tree, &self.batch.reader.store);
        let (named, folders) = (TaskRef::all_in(&task.subject), ContractFolders::of(tree));
        meant_by_prompt(&named, &folders).filter(|it| !is_no_task(it, &folders))?;
        Some(RunContract::of(&ContractChoice::Unstated, &task.subject, tree, store).and_then(|found| {
            let found = found.context("the task names no contract")?;
            let name = &found.contract.frozen.task;
            ensure!(
                !found.has_file || approved_at(store, tree, &found.contract.frozen).is_some(),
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

    /// Takes the next task: one that this actor claimed earlier, or else a pending task that can run here.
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

    /// Returns whether the task can run here. If not, it notes the cause, and leaves the task for a worker elsewhere.
    fn can_run(&self, task: &Task) -> bool {
        let (job, mut passed_over) = (self.job(task), self.passed_over.lock().expect("a panic ends the program"));
        match &job {
            Ok(_) => passed_over.remove(&name_of(task)),
            Err(cause) => passed_over.insert(name_of(task), first_line(&format!("{cause:#}"))),
        };
        job.is_ok()
    }

    fn work_on(&self, task: &Task) -> Result<()> {
        match self.job(task) {
            Ok(Job::New(planned)) => self.run(task, &planned).map(drop),
            Ok(Job::Resume(id)) => self.resume(task, id),
            Err(_) => Ok(()),
        }
    }

    fn run(&self, task: &Task, planned: &PlannedTask) -> Result<TaskSummary> {
        let name = name_of(task);
        self.batch.record_tasks(|names| names.extend((!names.contains(&name)).then(|| name.clone())))?;
        let head = self.batch.plan.git().text(&["rev-parse", "HEAD"])?;
        let summary = self.batch.run_task(planned, Ok(vec![StartingPoint::today(&head)]))?;
        let TaskSummary { branch, commit, .. } = &summary;
        let state = summary.state_name();
        match commit {
            Some(commit) => drop(self.board.ensure_done(
                &task.id,
                self.actor,
                Some(&format!("{state}: branch {branch}, commit {commit}")),
            )?),
            // The task stays claimed, so that the next start resumes it.
            None if self.batch.cutoff.is_interrupted() => {}
            None => {
                let note = format!("{state}: the work is on {}'s machine, in the worktree of {branch}", self.actor);
                self.report(task, self.batch.folder.task(&name)?.owner.as_deref(), &note)?;
            }
        }
        Ok(summary)
    }

    /// Adds a note to the task, and asks its owner or creator what to do. Repeating the same text adds nothing.
    fn report(&self, task: &Task, owner: Option<&str>, text: &str) -> Result<()> {
        if !task.notes.iter().any(|note| note == text) {
            self.board.add_note(&task.id, text)?;
        }
        if let Some(to) =
            owner.into_iter().chain([task.created_by.as_str()]).find(|name| ![self.actor, "donewatch"].contains(name))
        {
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
