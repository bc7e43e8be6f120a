//! Finishes one task of a batch after a person has answered or accepted it, and starts none of the others.

use anyhow::{Context, Result, ensure};

use super::board_queue::{commit_board_task, open_board};
use super::plan::{GivenClient, Plan};
use super::task_run::{Batch, BatchProgress};
use crate::clients::{Client, ClientCommand};
use crate::core::record::SessionId;
use crate::observe::sessions::SessionReader;
use crate::storage::journal::Store;
use crate::verify::task::{BatchFolder, TaskRecord, TaskStage};
use crate::view::TaskSummary;

pub struct TaskOfABatch {
    pub plan: Plan,
    name: String,
}

impl TaskOfABatch {
    /// Finds the task that a session belongs to. Returns None if no batch started the session.
    pub fn of(store: &Store, id: SessionId) -> Result<Option<Self>> {
        let found = BatchFolder::all(store).find_map(|(folder, batch)| {
            let name =
                batch.tasks.into_iter().find(|name| folder.task(name).is_ok_and(|task| task.session == Some(id)))?;
            Some((batch.origin?, name))
        });
        let read = |(origin, name)| {
            Ok(Self { plan: Plan::read(origin, store).context("the task's batch cannot be read")?, name })
        };
        found.map(read).transpose()
    }

    /// Returns the task's client as the batch's file sets it, with what the command line adds.
    pub fn client(&self, given: &GivenClient) -> Result<(&'static dyn Client, ClientCommand)> {
        self.plan.client_for(self.plan.task(&self.name).ok(), given)
    }

    /// Commits the work of a session that is complete. It launches no client.
    pub fn commit(&self, reader: &SessionReader, progress: &dyn BatchProgress) -> Result<TaskSummary> {
        let (mut batch, name) = (Batch::begin(&self.plan, reader, GivenClient::default(), progress)?, &self.name);
        batch.launches = false;
        let _lock = batch.try_lock(name)?.context("the batch is still running this task, and will commit it")?;
        let record = batch.record_of(name)?;
        ensure!(
            record.start.is_some() && record.worktree.as_ref().is_some_and(|top| top.exists()),
            "the task's worktree is gone, so there is nothing to commit"
        );
        batch.folder.save_task(name, &TaskRecord { stage: TaskStage::default(), ..record })?;
        match &self.plan.origin.board {
            Some((board, actor)) => commit_board_task(&batch, &open_board(board)?, actor, name),
            None => batch.run_task(self.plan.task(name)?, Ok(Vec::new())),
        }
    }
}
