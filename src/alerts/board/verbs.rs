//! What an actor can do on a board. Arguments are checked before the disk is touched,
//! and the clock is read after a lock is won, so that a record's times follow the order of its changes.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use sha2::{Digest, Sha256};

use super::ask::{Ask, AskState, NewAsk};
use super::error::{Error, Refusal, Result};
use super::record::{AskId, BoardRecord, Id, TaskId, check_actor_name, check_board_name, check_text};
use super::store::{BoardFiles, not_found};
use super::task::{NewTask, Origin, Task, TaskStatus};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const MILLISECONDS_PER_DAY: f64 = 86_400_000.0;

#[derive(Debug, Clone)]
pub struct Board {
    /// The board's name as it was typed. Its folder has the name in lower case.
    name: String,
    pub(super) store: BoardFiles,
}

/// A board's valid records, oldest first.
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
    /// Opens a board without touching the disk. Its folders are created with its first record.
    pub fn open(home: &Path, name: &str) -> Result<Self> {
        check_board_name(name)?;
        Ok(Self { name: name.to_owned(), store: BoardFiles::new(home, name) })
    }

    /// Returns the whole board or, given an `actor`, only the tasks that it owns and the asks from or to it.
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

    /// Claims a task for `actor`. The task's owner may repeat a claim.
    pub fn claim(&self, id: &TaskId, actor: &str) -> Result<Task> {
        check_actor_name(actor)?;
        self.store.update(id, |task: Task| task.claimed(actor, now()))
    }

    /// Claims the oldest pending task that `is_wanted` accepts. Tasks that are offered to the actor come first.
    /// Returns the task as it was before the claim, and as it is after.
    pub fn claim_next(&self, actor: &str, is_wanted: impl Fn(&Task) -> bool) -> Result<Option<(Task, Task)>> {
        check_actor_name(actor)?;
        let mut pending = self.show(None)?.tasks;
        pending.retain(|task| task.status == TaskStatus::Pending);
        pending.sort_by_key(|task| !task.is_owned_by(actor));
        for task in pending.into_iter().filter(is_wanted) {
            // Not even the same actor may claim a task twice here, since two workers can have the same name.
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

    /// Reads an ask in its current state, which is `Timeout` if it has expired.
    pub fn ask(&self, id: &AskId) -> Result<Option<Ask>> {
        Ok(self.store.read::<Ask>(id)?.map(|ask| ask.at(now())))
    }

    /// Waits until the ask is settled, and returns it. If `patience` runs out first, returns the ask still open.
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
        // Tasks are pruned even if pruning the asks fails, as it does when an ask is locked.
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

/// Returns the current Unix time in whole milliseconds.
pub(super) fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as f64
}

impl<const LETTER: char> Id<LETTER> {
    /// Derives an id from a seed: the start of the seed's SHA-256, marked as a version 4 UUID.
    pub fn derived(seed: &[u8]) -> Self {
        let digest = Sha256::digest(seed);
        Self::from_bytes(std::array::from_fn(|index| digest[index]))
    }
}

impl Error {
    /// Whether the same call may succeed later with no change to the record.
    pub fn is_retryable(&self) -> bool {
        matches!(self, Self::LockBusy | Self::Io(_))
    }
}

impl Board {
    pub fn task(&self, id: &TaskId) -> Result<Option<Task>> {
        self.store.read(id)
    }

    /// Creates the task. If a file already has its id, returns `false` and leaves that file alone.
    pub fn ensure_task(&self, id: &TaskId, new: NewTask<'_>, origin: Option<&Origin>) -> Result<bool> {
        let task = Task::new(id, new, now())?;
        self.store.create(&match origin {
            Some(origin) => task.described(new.subject, origin, now())?,
            None => task,
        })
    }

    pub fn describe(&self, id: &TaskId, subject: &str, origin: &Origin) -> Result<Task> {
        self.store.update(id, |task: Task| task.described(subject, origin, now()))
    }

    /// Parses `typed` as a whole task id, or else finds the only id that starts with it.
    pub fn task_id(&self, typed: &str) -> Result<TaskId> {
        self.completed_id(typed, || self.store.ids::<Task>())
    }

    pub fn ask_id(&self, typed: &str) -> Result<AskId> {
        self.completed_id(typed, || self.store.ids::<Ask>())
    }

    fn completed_id<const LETTER: char>(
        &self,
        typed: &str,
        all: impl Fn() -> Result<Vec<Id<LETTER>>>,
    ) -> Result<Id<LETTER>> {
        typed.parse().or_else(|invalid| {
            let start = typed.to_lowercase();
            let start = start.strip_prefix(&format!("{LETTER}-")).unwrap_or(&start);
            match &Vec::from_iter(
                all()?.into_iter().filter(|id| !start.is_empty() && id.as_str()[2..].starts_with(start)),
            )[..]
            {
                [] => Err(invalid),
                [only] => Ok(only.clone()),
                several => {
                    Err(Error::Invalid(format!("{} ids start with \"{typed}\": give more of it.", several.len())))
                }
            }
        })
    }

    /// Creates the ask. If a file already has its id, returns `false` and leaves that file alone.
    pub fn ensure_ask(&self, id: &AskId, new: NewAsk<'_>) -> Result<bool> {
        self.store.create(&Ask::new(id, new, now())?)
    }

    /// Appends a note to a task in any status, unless it is already the last one.
    pub fn add_note(&self, id: &TaskId, note: &str) -> Result<Task> {
        check_text("note", note)?;
        self.store.update(id, |task: Task| {
            if task.notes.last().is_some_and(|last| last == note) { Ok(task) } else { task.noted(note, now()) }
        })
    }

    /// Claims and completes a task in one write. A task that anyone has already completed stays as it is.
    pub fn ensure_done(&self, id: &TaskId, actor: &str, note: Option<&str>) -> Result<Task> {
        self.store.update(id, |task: Task| match task.status {
            TaskStatus::Completed => Ok(task),
            _ => task.claimed(actor, now())?.completed(actor, note, now()),
        })
    }

    /// Answers an ask, or gives `false` if it was already settled in any way.
    pub fn ensure_answered(&self, id: &AskId, actor: &str, answer: &str) -> Result<bool> {
        match self.answer(id, actor, answer) {
            Ok(_) => Ok(true),
            Err(Error::Refused(Refusal::AlreadySettled { .. })) => Ok(false),
            Err(error) => Err(error),
        }
    }
}

#[cfg(test)]
mod tests {

    use std::{fs, thread};

    use tempfile::TempDir;

    use super::*;

    const TASK: NewTask = NewTask { subject: "Fix the parser", created_by: "donewatch", owner: Some("dana") };

    fn empty_board() -> (TempDir, Board, TaskId) {
        let home = tempfile::tempdir().unwrap();
        let board = Board::open(home.path(), "team").unwrap();
        (home, board, TaskId::derived(b"session"))
    }

    #[test]
    fn a_derived_id_is_the_seeds_sha256_with_version_bits() {
        assert_eq!(TaskId::derived(b"abc").as_str(), "t-ba7816bf-8f01-4fea-8141-40de5dae2223");
    }

    #[test]
    fn of_many_creators_one_creates_and_none_fails() {
        let (home, board, id) = empty_board();
        let created = thread::scope(|scope| {
            let creators = [(); 8].map(|()| scope.spawn(|| board.ensure_task(&id, TASK, None).unwrap()));
            creators.map(|creator| creator.join().unwrap())
        });
        assert_eq!(created.iter().filter(|created| **created).count(), 1);
        assert_eq!(fs::read_dir(home.path().join("boards/team/tasks")).unwrap().count(), 1);
    }

    #[test]
    fn repeating_a_task_step_changes_nothing() {
        let (_home, board, id) = empty_board();
        board.ensure_task(&id, TASK, None).unwrap();
        assert_eq!(board.add_note(&id, "stalled").unwrap(), board.add_note(&id, "stalled").unwrap());
        let done = board.ensure_done(&id, "dana", Some("verified")).unwrap();
        assert_eq!((done.status, done.notes.join(" ").as_str()), (TaskStatus::Completed, "stalled verified"));

        assert!(!board.ensure_task(&id, TASK, None).unwrap());
        board.ensure_done(&id, "dana", Some("verified")).unwrap();
        assert_eq!(board.task(&id).unwrap(), Some(done));
    }

    #[test]
    fn a_task_in_anothers_hands_is_not_completed() {
        let (_home, board, id) = empty_board();
        board.ensure_task(&id, TASK, None).unwrap();
        board.claim(&id, "sam").unwrap();
        assert!(matches!(board.ensure_done(&id, "dana", None), Err(Error::Refused(Refusal::AlreadyClaimed { .. }))));
    }

    #[test]
    fn concurrent_notes_are_all_kept() {
        let (_home, board, id) = empty_board();
        board.ensure_task(&id, TASK, None).unwrap();
        thread::scope(|scope| {
            for note in ["a", "b", "c", "d", "e", "f"] {
                scope.spawn(|| while board.add_note(&id, note).is_err_and(|error| matches!(error, Error::LockBusy)) {});
            }
        });
        assert_eq!(board.task(&id).unwrap().unwrap().notes.len(), 6);
    }

    #[test]
    fn the_first_reply_to_an_ask_stands() {
        let (_home, board, task) = empty_board();
        let id = AskId::derived(b"wait");
        let new = NewAsk { from: "donewatch", to: "dana", question: "Allow?", about: Some(&task), ttl_seconds: 3600.0 };
        assert!(board.ensure_ask(&id, new).unwrap());
        assert!(board.ensure_answered(&id, "dana", "Yes").unwrap());

        assert!(!board.ensure_ask(&id, new).unwrap());
        assert!(!board.ensure_answered(&id, "dana", "No").unwrap());
        assert_eq!(board.ask(&id).unwrap().unwrap().answer.as_deref(), Some("Yes"));
    }

    #[test]
    fn missing_malformed_and_unreadable_records_are_told_apart() {
        let (home, board, id) = empty_board();
        assert_eq!(board.task(&id).unwrap(), None);
        assert!(matches!(board.add_note(&id, "x"), Err(Error::NotFound { .. })));

        let path = home.path().join(format!("boards/team/tasks/{id}.json"));
        fs::create_dir_all(&path).unwrap();
        assert!(board.add_note(&id, "x").unwrap_err().is_retryable());

        fs::remove_dir(&path).unwrap();
        fs::write(&path, "{").unwrap();
        assert!(!board.ensure_task(&id, TASK, None).unwrap());
        assert!(matches!(board.task(&id), Err(Error::Malformed(_))));
        assert!(matches!(board.add_note(&id, "x"), Err(Error::Malformed(_))));
        assert_eq!(fs::read(&path).unwrap(), b"{");
    }
}
