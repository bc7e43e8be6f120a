//! Takes one task of a batch from wherever it stands to its commit.

use std::cell::{Cell, OnceCell};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::delivery::{Candidate, writes_into_the_checkout};
use super::extras::made_by_the_set_up;
use super::file::BatchFile;
use super::plan::{GivenClient, Plan, PlannedTask};
use super::redo::{StartingPoint, hashes_of, set_aside, what_has_changed};
use super::worktree::Worktree;
use crate::core::record::{Halt, Millis, Reporter};
use crate::core::state::{Reason, Session};
use crate::observe::sessions::{SessionReader, SessionView};
use crate::platform::{WorkTree, now, top_of};
use crate::storage::config::{StoredPath, TimeSpan};
use crate::storage::journal::Lock;
use crate::unattended::run::{
    Cutoff, Handover, LostConversation, Progress, RecoveryLimits, RunContext, RunContract, RunRequest, session_of,
    start,
};
use crate::verify::contract::Budget;
use crate::verify::task::{BatchFolder, BatchRecord, Obstacle, TaskFolder, TaskRecord, TaskStage, TaskState};
use crate::view::{BatchSummary, TaskSummary};

/// How long to wait for a session's earlier client to exit. The client of a start that was killed takes a moment to go.
const LAST_CLIENT: Duration = Duration::from_secs(10);

pub trait BatchProgress: Sync {
    fn of_task(&self, name: &str) -> Box<dyn Progress + '_>;
}

/// One start of a batch.
pub struct Batch<'a> {
    pub plan: &'a Plan,
    pub reader: &'a SessionReader,
    pub cutoff: Cutoff,
    pub(super) folder: BatchFolder,
    pub(super) began: Millis,
    pub(super) client: GivenClient,
    pub(super) progress: &'a dyn BatchProgress,
    /// Why no task can continue, in words that are safe to put in an alert.
    pub stopped_by: OnceLock<String>,
    pub has_worked: AtomicBool,
    /// Whether this start may launch clients. If not, it only commits work that is complete.
    pub launches: bool,
    _running: Lock,
}

pub(super) fn obstacle(state: TaskState, advice: impl Into<String>) -> Obstacle {
    Obstacle { state, advice: advice.into() }
}

impl<'a> Batch<'a> {
    pub fn begin(
        plan: &'a Plan,
        reader: &'a SessionReader,
        client: GivenClient,
        progress: &'a dyn BatchProgress,
    ) -> Result<Self> {
        let folder = plan.folder(&reader.store);
        let blocking = plan.git().commit(&format!("refs/heads/{}", plan.name))?;
        ensure!(
            blocking.is_none(),
            "git cannot make branches called {0}/…, since a branch {0} exists: rename that branch, or the batch's file",
            plan.name
        );
        let (cutoff, _running) =
            (Cutoff::after(plan.keys.deadline.map(|it| it.0))?, reader.store.locks().share(&folder.lock_name(""))?);
        let (stopped_by, has_worked) = Default::default();
        Ok(Self {
            plan,
            reader,
            cutoff,
            folder,
            began: now().wall,
            client,
            progress,
            stopped_by,
            has_worked,
            launches: true,
            _running,
        })
    }

    /// Applies `change` to the stored list of tasks, and returns the commit that new tasks start from.
    pub(super) fn record_tasks(&self, change: impl FnOnce(&mut Vec<String>)) -> Result<String> {
        let _lock = self.reader.store.locks().lock_any(&[self.folder.lock_name("/record")], &|| false)?;
        let (base, mut tasks) = (
            self.plan.git().text(&["rev-parse", "HEAD"])?,
            self.folder.batch().map(|batch| batch.tasks).unwrap_or_default(),
        );
        change(&mut tasks);
        let (name, repository) = (self.plan.name.clone(), StoredPath(self.plan.tree.repository.clone()));
        self.folder.save_batch(&BatchRecord {
            name,
            repository,
            base: base.clone(),
            tasks,
            started_at: self.began,
            origin: Some(self.plan.origin.clone()),
        })?;
        Ok(base)
    }

    pub fn summary(&self, names: Vec<String>) -> Result<BatchSummary> {
        let batch = self.folder.batch().context("the batch's record is lost")?;
        Ok(BatchSummary::read(self.reader, &self.folder, &BatchRecord { tasks: names, ..batch })?)
    }

    /// Reads a task's record. If the user has removed the task's branch and worktree, the task starts afresh.
    pub(super) fn record_of(&self, name: &str) -> Result<TaskRecord> {
        let record = self.folder.task(name)?;
        let is_gone = record.worktree.as_ref().is_some_and(|it| !it.exists()) && self.plan.tip(name)?.is_none();
        Ok(if is_gone { TaskRecord { owner: record.owner, ..TaskRecord::default() } } else { record })
    }

    pub(super) fn try_lock(&self, name: &str) -> Result<Option<Lock>> {
        Ok(self.reader.store.locks().try_lock(&self.folder.lock_name(name))?)
    }

    /// Returns whether the batch's budget is spent, going by the clients' own results over all starts.
    pub(super) fn is_budget_spent(&self) -> bool {
        let BatchFile { budget_usd, budget_tokens, .. } = self.plan.keys;
        let spent = || self.summary(self.folder.batch()?.tasks).ok();
        (budget_usd.is_some() || budget_tokens.is_some())
            && spent().is_some_and(|spent| is_over(budget_usd, budget_tokens, spent.cost_usd, spent.tokens))
    }

    fn stop(&self, cause: impl Into<String>) {
        self.stopped_by.get_or_init(|| cause.into());
        self.cutoff.call_off();
    }

    /// Runs one task, whose lock the caller holds. `from` has the commits to start from, or why there are none.
    pub(super) fn run_task(
        &self,
        task: &PlannedTask,
        from: Result<Vec<StartingPoint>, Obstacle>,
    ) -> Result<TaskSummary> {
        let (mut record, progress) = (self.record_of(task.name())?, self.progress.of_task(task.name()));
        if let Ok(from) = &from
            && self.cutoff.reached().is_none()
            && let Some(cause) = what_has_changed(self.plan, &self.reader.store, task, &record, from)?
        {
            progress.tell(&format!("{cause}, so the task runs again. {}", set_aside(self.plan, task.name(), &record)?));
            record = TaskRecord { owner: record.owner, ..TaskRecord::default() };
            self.folder.save_task(task.name(), &record)?;
        }
        // Delivered work stops being complete if a task that it comes after has been tried again and has failed.
        if record.delivery().is_none()
            || from.as_ref().is_err_and(|_| {
                task.keys.after.iter().any(|name| {
                    self.folder
                        .task(name)
                        .is_ok_and(|earlier| earlier.delivery().is_none() && earlier.ended_at >= Some(self.began))
                })
            })
        {
            record.stage = TaskStage::default();
            if let Err(error) =
                from.map_err(Into::into).and_then(|from| self.advance(task, &from, &mut record, &*progress))
            {
                let obstacle =
                    error.downcast().unwrap_or_else(|error| obstacle(TaskState::Error, format!("{error:#}")));
                record.stage = TaskStage::Hindered { obstacle };
            }
        }
        record.ended_at = Some(now().wall);
        self.folder.save_task(task.name(), &record)?;
        let summary = TaskSummary::of(self.reader, &self.plan.name, task.name(), record)?;
        progress.tell(&summary.state_name());
        Ok(summary)
    }

    fn advance(
        &self,
        task: &PlannedTask,
        from: &[StartingPoint],
        record: &mut TaskRecord,
        progress: &dyn Progress,
    ) -> Result<()> {
        let (name, store) = (task.name(), &self.reader.store);
        let hindrance = match (self.stopped_by.get(), self.cutoff.reached()) {
            (Some(cause), _) => Some(format!("the batch stopped: {cause}")),
            (_, Some(Halt::Deadline)) => {
                Some("the batch reached its deadline before this task began: start the batch again".into())
            }
            (_, Some(_)) => Some("the batch was interrupted: start it again".into()),
            _ => (record.session.is_none() && self.is_budget_spent())
                .then(|| "the batch's budget is spent: raise it, and start the batch again".into()),
        };
        if let Some(advice) = hindrance {
            return if record.session.is_some() { Ok(()) } else { Err(obstacle(TaskState::NotStarted, advice).into()) };
        }
        self.has_worked.store(true, Ordering::Relaxed);
        let cutoff = self.cutoff.within(task.keys.deadline.map(|it| it.0));
        let top = record.worktree.get_or_insert_with(|| StoredPath(self.plan.worktrees.join(name))).0.clone();
        let mut worktree = Worktree::at(self.plan, store, &cutoff, top);
        if record.start.is_none() || !worktree.top.exists() {
            progress.tell("setting up");
            self.prepare(task, &worktree, from, record)?;
        }
        worktree.top = fs_err::canonicalize(&worktree.top)?;
        let (start, token) = record.start.clone().context("the task's worktree is not ready")?;
        (record.request, record.checks) = hashes_of(store, task)?;
        let (stored, delivered) = (record.clone(), OnceCell::new());
        let candidate = Candidate { task, worktree: &worktree, record: &stored, start: &start, reader: self.reader };
        let deliver = |view: &SessionView| {
            let delivery = candidate.deliver(view)?;
            if matches!(delivery, Handover::Done) {
                let _ = delivered.set(candidate.describe(view)?);
            }
            Ok(delivery)
        };
        let ran = self.run_client(task, &worktree, token, record, &deliver, progress);
        if let Some(id) = record.session {
            record.stray_writes = writes_into_the_checkout(self.plan, store, id).unwrap_or_default();
        }
        if let Some(delivery) = ran.map(|()| delivered.into_inner())? {
            record.stage = TaskStage::Delivered { delivery };
        }
        Ok(())
    }

    fn prepare(
        &self,
        task: &PlannedTask,
        worktree: &Worktree,
        from: &[StartingPoint],
        record: &mut TaskRecord,
    ) -> Result<()> {
        let (name, branch) = (task.name(), self.plan.branch(task.name()));
        let is_ours = self.folder.task(name)?.worktree.is_some();
        if let Some(cause) = (!is_ours).then(|| self.in_the_way(name)).transpose()?.flatten() {
            record.worktree = None;
            bail!(cause);
        }
        let has_commits = record
            .start
            .as_ref()
            .is_some_and(|(start, _)| self.plan.tip(name).is_ok_and(|tip| tip.is_some_and(|it| it != *start)));
        ensure!(
            !has_commits,
            "the task's worktree is gone, and {branch} has commits that were never checked: rename or delete that branch"
        );
        (record.start, record.session) = (None, None);
        self.folder.save_task(name, record)?;
        worktree.make(&from[0].commit, Some(&branch))?;
        for StartingPoint { name, commit, .. } in &from[1..] {
            if let Some(why) = worktree.merge(commit, &format!("Merge {name}"))? {
                bail!(
                    "the task cannot start from {name} as well, since {why}. Merge {name} into {}, and start the batch again",
                    from[0].name
                );
            }
        }
        let start = worktree.head()?;
        record.set_up = if worktree.set_up()? { made_by_the_set_up(&worktree.top)? } else { Default::default() };
        record.start = Some((start, getrandom::u64()?));
        Ok(self.folder.save_task(name, record)?)
    }

    /// Describes a branch or a folder that already has the task's name, which is an obstacle unless this batch made it.
    pub(super) fn in_the_way(&self, name: &str) -> Result<Option<String>> {
        let folder = self.plan.worktrees.join(name);
        Ok(match (self.plan.tip(name)?, folder.read_dir().map_or(folder.exists(), |mut it| it.next().is_some())) {
            (Some(_), _) => Some(format!(
                "the branch {} exists, and this batch did not make it: rename or delete it",
                self.plan.branch(name)
            )),
            (_, true) => Some(format!(
                "{} exists, and this batch did not make it: move it, or set `worktrees` in the batch's file",
                folder.display()
            )),
            _ => None,
        })
    }

    fn run_client(
        &self,
        task: &PlannedTask,
        worktree: &Worktree,
        token: u64,
        record: &mut TaskRecord,
        deliver: &dyn Fn(&SessionView) -> Result<Handover>,
        progress: &dyn Progress,
    ) -> Result<()> {
        let cutoff = worktree.cutoff;
        let (store, keys, identity) = (&self.reader.store, &self.plan.keys, format!("batch {token}"));
        record.session = session_of(store, &identity)?;
        let is_lost = record.session.is_some_and(|id| TaskFolder::of(store, id).latest_task().is_none());
        ensure!(
            !is_lost,
            "the record of the files before the task is lost: review the work by hand, or remove the task's worktree and branch"
        );
        let stored = record.clone();
        // The session is saved before each launch, since readers and other tasks' budgets must know it while it runs.
        let may_spend = &|session: &Session| {
            let session_now = session_of(store, &identity).ok().flatten();
            let _ = self.folder.save_task(task.name(), &TaskRecord { session: session_now, ..stored.clone() });
            let usage = session.meter.usage();
            let (usd, tokens) = (usage.map(|used| used.cost_usd), usage.map(|used| used.tokens()));
            let is_spent =
                is_over(task.keys.budget_usd, task.keys.budget_tokens, usd, tokens) || self.is_budget_spent();
            if is_spent {
                progress.tell("the task is not resumed, since the budget is spent");
            }
            self.launches && !is_spent
        };
        let (client, command) = self.plan.client_for(Some(task), &self.client)?;
        let has_it = |other| {
            self.plan.client_for(Some(other), &self.client).is_ok_and(|it| it.0.facts().name == client.facts().name)
        };
        let concerns_all = self.plan.tasks.iter().all(has_it);
        let reporter = Some(if self.plan.tasks.is_empty() { Reporter::BoardWorker } else { Reporter::Batch });
        let has_failed_to_deliver = Cell::new(false);
        let deliver = &|view: &SessionView| deliver(view).inspect_err(|_| has_failed_to_deliver.set(true));
        let context = RunContext {
            reader: self.reader,
            client,
            cutoff,
            progress,
            reporter,
            may_spend,
            deliver,
            checkout: Some(top_of(&self.plan.tree.root)),
        };
        let usual = RecoveryLimits::USUAL;
        let limits = RecoveryLimits {
            retries: task.keys.retries.or(keys.retries).unwrap_or(usual.retries),
            backoff: keys.backoff.map_or(usual.backoff, TimeSpan::millis),
            nudges: task.keys.nudges.or(keys.nudges).unwrap_or(usual.nudges),
        };
        let began = Instant::now();
        let outcome = loop {
            let request = RunRequest {
                prompt: task.prompt.clone(),
                folder: worktree.root(),
                tree: WorkTree { root: worktree.root(), repository: self.plan.tree.repository.clone() },
                identity: Some(identity.clone()),
                contract: Some(RunContract {
                    contract: task.contract()?,
                    arguments: task.arguments.clone(),
                    has_file: false,
                }),
                name: Some(task.name().into()),
                batch: Some(self.plan.name.clone()),
                limits,
                skips_complete: true,
                waives_change: task.keys.needs_change == Some(false),
                shared_results: Some(self.folder.test_results()),
            };
            let started = start(request, command.clone(), context);
            record.session = session_of(store, &identity)?;
            match started {
                Ok(Some(outcome)) => break outcome,
                Ok(None) if began.elapsed() < LAST_CLIENT && cutoff.reached().is_none() => {
                    thread::sleep(Duration::from_millis(100))
                }
                Ok(None) => bail!("the task's session is open in a client: close it, and start the batch again"),
                Err(error)
                    if concerns_all
                        && !error.is::<LostConversation>()
                        && !has_failed_to_deliver.get()
                        && task.keys.client_args.is_empty()
                        && cutoff.reached().is_none() =>
                {
                    self.stop(format!("the client could not start the task {}", task.name()));
                    return Err(error);
                }
                Err(error) => return Err(error),
            }
        };
        if concerns_all && matches!(outcome.view.status.reason, Some(Reason::Api(class)) if class.is_of_the_account()) {
            self.stop(outcome.view.status.next_action.clone());
        }
        Ok(())
    }
}

fn is_over(budget_usd: Option<Budget>, budget_tokens: Option<u64>, usd: Option<f64>, tokens: Option<u64>) -> bool {
    budget_usd.zip(usd).is_some_and(|(budget, usd)| usd >= budget.0.usd())
        || budget_tokens.zip(tokens).is_some_and(|(budget, tokens)| tokens >= budget)
}
