//! Verbs for a program that may be killed at any moment and then repeats its last step.
//! Doing any of them twice leaves the board as doing it once does.

use sha2::{Digest, Sha256};

use super::ask::{Ask, NewAsk};
use super::error::{Error, Refusal, Result};
use super::id::{AskId, Id, TaskId};
use super::task::{NewTask, Task, TaskStatus};
use super::text::check_text;
use super::verbs::{Board, now};

impl<const LETTER: char> Id<LETTER> {
    /// The same id for the same seed: the start of its SHA-256, marked as version 4.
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

    /// Creates the task, or gives `false` and leaves alone whatever file has its id.
    pub fn ensure_task(&self, id: &TaskId, new: NewTask<'_>) -> Result<bool> {
        self.store.create(&Task::new(id, new, now())?)
    }

    /// Creates the ask, or gives `false` and leaves alone whatever file has its id.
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

    /// Claims and completes a task in one write. One that is already completed, by anyone, stays as it is.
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
            let creators = [(); 8].map(|()| scope.spawn(|| board.ensure_task(&id, TASK).unwrap()));
            creators.map(|creator| creator.join().unwrap())
        });
        assert_eq!(created.iter().filter(|created| **created).count(), 1);
        assert_eq!(fs::read_dir(home.path().join("boards/team/tasks")).unwrap().count(), 1);
    }

    #[test]
    fn repeating_a_task_step_changes_nothing() {
        let (_home, board, id) = empty_board();
        board.ensure_task(&id, TASK).unwrap();
        assert_eq!(board.add_note(&id, "stalled").unwrap(), board.add_note(&id, "stalled").unwrap());
        let done = board.ensure_done(&id, "dana", Some("verified")).unwrap();
        assert_eq!((done.status, done.notes.join(" ").as_str()), (TaskStatus::Completed, "stalled verified"));

        assert!(!board.ensure_task(&id, TASK).unwrap());
        board.ensure_done(&id, "dana", Some("verified")).unwrap();
        assert_eq!(board.task(&id).unwrap(), Some(done));
    }

    #[test]
    fn a_task_in_anothers_hands_is_not_completed() {
        let (_home, board, id) = empty_board();
        board.ensure_task(&id, TASK).unwrap();
        board.claim(&id, "sam").unwrap();
        assert!(matches!(board.ensure_done(&id, "dana", None), Err(Error::Refused(Refusal::AlreadyClaimed { .. }))));
    }

    #[test]
    fn concurrent_notes_are_all_kept() {
        let (_home, board, id) = empty_board();
        board.ensure_task(&id, TASK).unwrap();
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
        assert!(!board.ensure_task(&id, TASK).unwrap());
        assert!(matches!(board.task(&id), Err(Error::Malformed(_))));
        assert!(matches!(board.add_note(&id, "x"), Err(Error::Malformed(_))));
        assert_eq!(fs::read(&path).unwrap(), b"{");
    }
}
