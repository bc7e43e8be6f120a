//! Summarises a batch: each task's state, branch, size, proof, cost and next step.

use std::collections::BTreeMap;
use std::io;

use serde::Serialize;

use super::detail::closing_message;
use super::tone::Tone;
use crate::core::record::SessionId;
use crate::core::state::{Reason, State};
use crate::core::words::{counted, state_name};
use crate::observe::sessions::{SessionReader, SessionView};
use crate::storage::journal::JournalReader;
use crate::verify::task::{BatchFolder, BatchRecord, DiffSize, TaskFolder, TaskRecord, TaskStage, TaskState};

/// Programs depend on these fields: add, but never rename or remove.
#[derive(Serialize)]
pub struct BatchSummary {
    pub batch: String,
    pub base: String,
    pub complete: bool,
    pub cost_usd: Option<f64>,
    pub tokens: Option<u64>,
    pub tasks: Vec<TaskSummary>,
    /// The pending tasks of a board that were not taken, each with the cause.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub passed_over: BTreeMap<String, String>,
}

#[derive(Serialize)]
pub struct TaskSummary {
    pub name: String,
    pub state: TaskState,
    pub reason: Option<Reason>,
    pub branch: String,
    pub commit: Option<String>,
    pub worktree: Option<String>,
    pub session: Option<SessionId>,
    pub diff: Option<DiffSize>,
    pub proofs: Vec<String>,
    pub cost_usd: Option<f64>,
    pub tokens: Option<u64>,
    pub next_action: String,
    /// What the agent said last.
    pub closing_message: Option<String>,
    /// The verified outputs that git does not track.
    pub outputs: Vec<String>,
    /// The files of the user's checkout that changed while its commands ran.
    pub stray_writes: Vec<String>,
}

impl BatchSummary {
    pub fn read(reader: &SessionReader, folder: &BatchFolder, batch: &BatchRecord) -> io::Result<Self> {
        let of_task = |name: &String| TaskSummary::of(reader, &batch.name, name, folder.task(name)?);
        let mut tasks: Vec<_> = batch.tasks.iter().map(of_task).collect::<io::Result<_>>()?;
        let tips = batch.tips();
        for task in &mut tasks {
            let Some((commit, tips)) = task.commit.as_ref().zip(tips.as_ref()) else { continue };
            if tips.get(&task.name) != Some(commit) {
                task.next_action = format!("the branch has moved or is gone. The commit that passed is {commit:.12}");
            }
        }
        let cost_usd = tasks.iter().filter_map(|task| task.cost_usd).reduce(|sum, cost| sum + cost);
        let complete = tasks.iter().all(|task| task.commit.is_some());
        Ok(Self {
            batch: batch.name.clone(),
            base: batch.base.clone(),
            complete,
            cost_usd,
            tokens: tasks.iter().filter_map(|task| task.tokens).reduce(u64::saturating_add),
            tasks,
            passed_over: BTreeMap::new(),
        })
    }

    /// Adds a session that a board's worker has resumed in the session's own folder.
    pub fn add_resumed(&mut self, reader: &SessionReader, name: &str, id: SessionId) -> io::Result<()> {
        let view = reader.labelled(&[id])?.remove(0);
        let task =
            TaskSummary::of(reader, &self.batch, name, TaskRecord { session: Some(id), ..TaskRecord::default() })?;
        let (state, next_action) = (
            TaskState::OfSession(view.status.state),
            format!("the work is in the session's own folder: see `donewatch show {}`", id.short()),
        );
        self.complete &= view.status.state == State::Complete;
        self.tasks.push(TaskSummary { state, next_action, branch: view.names.branch.unwrap_or_default(), ..task });
        Ok(())
    }

    /// Records the tasks that a worker did not take. If it took none of them, the batch is not complete.
    pub fn pass_over(&mut self, tasks: BTreeMap<String, String>) {
        self.complete &= tasks.is_empty() || !self.tasks.is_empty();
        self.passed_over = tasks;
    }

    pub fn complete_tasks(&self) -> usize {
        self.tasks.iter().filter(|task| task.state == TaskState::OfSession(State::Complete)).count()
    }

    /// Returns a count such as "10 of 12 tasks are complete".
    pub fn count(&self) -> String {
        let (done, all) = (self.complete_tasks(), self.tasks.len());
        if all == 0 {
            return if self.passed_over.is_empty() { "No task is pending" } else { "No task was taken" }.into();
        }
        format!(
            "{done} of {} {} complete",
            counted(all as u64, "task"),
            if done == 1 || all == 1 { "is" } else { "are" }
        )
    }
}

impl TaskSummary {
    pub fn of(reader: &SessionReader, batch: &str, name: &str, record: TaskRecord) -> io::Result<Self> {
        let view = record
            .session
            .map(|id| reader.read(&mut JournalReader::new(id)))
            .transpose()?
            .filter(|it| it.session.is_known());
        let branch = format!("{batch}/{name}");
        let (state, reason, next_action) = match (&record.stage, &view) {
            (TaskStage::Delivered { delivery }, _) => {
                let of_the_session = view.as_ref().and_then(|view| view.status.reason);
                let reason = match of_the_session {
                    _ if delivery.is_accepted => Reason::Accepted,
                    Some(Reason::DefaultChecks) => Reason::DefaultChecks,
                    _ => Reason::Verified,
                };
                (
                    TaskState::OfSession(State::Complete),
                    Some(reason),
                    format!("run `donewatch pr {branch}` to open its pull request"),
                )
            }
            (TaskStage::Hindered { obstacle }, _) => (obstacle.state, None, obstacle.advice.clone()),
            (_, Some(view)) if view.status.state == State::Complete && !view.session.is_supervised() => {
                (TaskState::NotCommitted, view.status.reason, "run the batch again to commit the work".into())
            }
            (_, Some(view)) if view.session.is_supervised() => {
                (TaskState::OfSession(State::Working), None, "wait: the task is still running".into())
            }
            (_, Some(view)) => {
                (TaskState::OfSession(view.status.state), view.status.reason, advice_for_unfinished(view, &branch))
            }
            _ => (TaskState::NotStarted, None, "start the batch".into()),
        };
        Ok(Self {
            name: name.into(),
            commit: record.delivery().map(|done| done.commit.clone()),
            worktree: record.worktree.as_ref().filter(|top| top.exists()).map(|top| top.to_string_lossy().into_owned()),
            session: record.session,
            diff: record
                .delivery()
                .map(|done| done.size)
                .or_else(|| Some(TaskFolder::of(&reader.store, record.session?).pieces().last()?.size))
                .filter(|size| size.files > 0 || record.delivery().is_some()),
            closing_message: view.as_ref().and_then(|view| closing_message(&reader.store, view)),
            proofs: record.delivery().map(|done| done.proofs.clone()).unwrap_or_default(),
            outputs: record
                .delivery()
                .iter()
                .flat_map(|done| &done.outputs)
                .map(|file| file.display().to_string())
                .collect(),
            stray_writes: record.stray_writes.iter().map(|file| file.display().to_string()).collect(),
            tokens: view.as_ref().and_then(|view| view.session.meter.usage()).map(|usage| usage.tokens()),
            cost_usd: view.and_then(|it| it.session.meter.usage()).map(|usage| usage.cost_usd).filter(|usd| *usd > 0.0),
            state,
            reason,
            branch,
            next_action,
        })
    }

    /// Returns the state with its reason, as in `failed/rate_limit`.
    pub fn state_name(&self) -> String {
        state_name(self.state, self.reason)
    }

    pub(super) fn tone(&self) -> Tone {
        Tone::of(self.state.as_session_state(), None)
    }
}

/// Says what to do about a task whose session has ended without being complete.
fn advice_for_unfinished(view: &SessionView, branch: &str) -> String {
    let status = &view.status;
    if status.reason == Some(Reason::NeedsReview) {
        format!("run `donewatch review {branch}`. If you accept the work, it is committed")
    } else if !view.is_a_run_with_no_result() {
        let problem = view.standing.problem.as_ref().filter(|_| status.reason == Some(Reason::CheckFailed));
        let cause = problem.unwrap_or(&status.next_action);
        format!("{cause}. See `donewatch show {}`, or run the batch again to resume the task", view.id.short())
    } else if view.can_be_resumed() {
        format!("the agent changed nothing. Answer it with `donewatch nudge {branch} \"ANSWER\"`")
    } else {
        "the agent changed nothing. If it asked a question, answer it in the task's prompt, and run the batch again"
            .into()
    }
}
