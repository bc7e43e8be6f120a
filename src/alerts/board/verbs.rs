//! What an actor can do on a board. Arguments are checked before the disk is touched,
//! and the clock is read after a lock is won, so that a record's times follow the order of its changes.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use super::ask::{Ask, AskState, NewAsk};
use super::error::{Error, Refusal, Result};
use super::id::{AskId, TaskId};
use super::name::{check_actor_name, check_board_name};
use super::record::BoardRecord;
use super::store::{BoardFiles, not_found};
use super::task::{NewTask, Task, TaskStatus};
use super::text::check_text;

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const MILLISECONDS_PER_DAY: f64 = 86_400_000.0;

#[derive(Debug, Clone)]
pub struct Board {
    /// As typed; the folder is in lower case.
    name: String,
    pub(super) store: BoardFiles,
}

/// A board's sound records, oldest first.
pub struct Snapshot {
    pub board: String,
    pub tasks: Vec<Task>,
    pub asks: Vec<Ask>,
}

pub struct Pruned {
    pub asks: Vec<AskId>,
    pub tasks: Vec<TaskId>,
}

impl Board {
    /// Touches nothing: a board's folders are made along with its first record.
    pub fn open(home: &Path, name: &str) -> Result<Self> {
        check_board_name(name)?;
        Ok(Self { name: name.to_owned(), store: BoardFiles::new(home, name) })
    }

    /// The whole board, or the tasks that `actor` owns and the asks from or to it.
    pub fn show(&self, actor: Option<&str>) -> Result<Snapshot> {
        let mut tasks = self.store.read_all::<Task>()?;
        let mut asks: Vec<_> = self.store.read_all::<Ask>()?.into_iter().map(|ask| ask.at(now())).collect();
        if let Some(actor) = actor {
            tasks.retain(|task| task.is_owned_by(actor));
            asks.retain(|ask| ask.from == actor || ask.to == actor);
        }
        tasks.sort_by(|a, b| a.created_at.total_cmp(&b.created_at));
        asks.sort_by(|a, b| a.created_at.total_cmp(&b.created_at));
        Ok(Snapshot { board: self.name.clone(), tasks, asks })
    }

    pub fn create_task(&self, new: NewTask<'_>) -> Result<Task> {
        self.create(Task::new(&TaskId::random()?, new, now())?)
    }

    /// The owner may repeat a claim.
    pub fn claim(&self, id: &TaskId, actor: &str) -> Result<Task> {
        check_actor_name(actor)?;
        self.store.update(id, |task: Task| task.claimed(actor, now()))
    }

    /// Claims the oldest pending task that `is_wanted`. Those that are offered to the actor come first.
    /// Returns it as it was, and as it is now.
    pub fn claim_next(&self, actor: &str, is_wanted: impl Fn(&Task) -> bool) -> Result<Option<(Task, Task)>> {
        check_actor_name(actor)?;
        let mut pending = self.show(None)?.tasks;
        pending.retain(|task| task.status == TaskStatus::Pending);
        pending.sort_by_key(|task| !task.is_owned_by(actor));
        for task in pending.into_iter().filter(is_wanted) {
            // Not even the same actor may take it twice, since two workers can have one name.
            let take = |it: Task| match it.status {
                TaskStatus::Pending => it.claimed(actor, now()),
                _ => Err(Refusal::AlreadyClaimed { id: it.id.to_string(), owner: it.owner }.into()),
            };
            match self.store.update(&task.id, take) {
                Err(Error::Refused(_) | Error::NotFound { .. }) => {}
                claimed => return claimed.map(|claimed| Some((task, claimed))),
            }
        }
        Ok(None)
    }

    pub fn done(&self, id: &TaskId, actor: &str, note: Option<&str>) -> Result<Task> {
        check_actor_name(actor)?;
        note.map_or(Ok(()), |note| check_text("note", note))?;
        self.store.update(id, |task: Task| task.completed(actor, note, now()))
    }

    pub fn create_ask(&self, new: NewAsk<'_>) -> Result<Ask> {
        self.create(Ask::new(&AskId::random()?, new, now())?)
    }

    /// The ask as it stands now: one that has expired is `Timeout`.
    pub fn ask(&self, id: &AskId) -> Result<Option<Ask>> {
        Ok(self.store.read::<Ask>(id)?.map(|ask| ask.at(now())))
    }

    /// The ask once it is settled, or still open once `patience` has run out.
    pub fn wait_for_reply(&self, id: &AskId, patience: Duration) -> Result<Ask> {
        let start = Instant::now();
        loop {
            let ask = match self.ask(id) {
                Ok(Some(ask)) => ask,
                Ok(None) | Err(Error::Malformed(_)) => return Err(not_found::<Ask>(id)),
                Err(error) => return Err(error),
            };
            let remaining = patience.saturating_sub(start.elapsed());
            if ask.state != AskState::Open || remaining.is_zero() {
                return Ok(ask);
            }
            thread::sleep(remaining.min(POLL_INTERVAL));
        }
    }

    pub fn answer(&self, id: &AskId, actor: &str, answer: &str) -> Result<Ask> {
        check_actor_name(actor)?;
        check_text("answer", answer)?;
        self.store.update(id, |ask: Ask| ask.answered(actor, answer, now()))
    }

    pub fn decline(&self, id: &AskId, actor: &str, reason: &str) -> Result<Ask> {
        check_actor_name(actor)?;
        check_text("reason", reason)?;
        self.store.update(id, |ask: Ask| ask.declined(actor, reason, now()))
    }

    /// Removes everyone's records that were settled at least `days` ago.
    pub fn prune(&self, days: f64) -> Result<Pruned> {
        let now = now();
        let is_old = |settled_at: Option<f64>| settled_at.is_some_and(|time| now - time >= days * MILLISECONDS_PER_DAY);
        // A busy ask does not spare the tasks.
        let asks = self.store.remove_where(|ask: Ask| is_old(ask.at(now).settled_at));
        let tasks = self.store.remove_where(|task: Task| is_old(task.completed_at()));
        Ok(Pruned { asks: asks?, tasks: tasks? })
    }

    fn create<R: BoardRecord>(&self, record: R) -> Result<R> {
        if !self.store.create(&record)? {
            let message = format!("{} \"{}\" already exists.", R::KIND, record.id());
            return Err(io::Error::new(ErrorKind::AlreadyExists, message).into());
        }
        Ok(record)
    }
}

/// Whole Unix milliseconds.
pub(super) fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as f64
}
