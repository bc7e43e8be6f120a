//! Stores where a batch began, and how far each of its tasks has come. No prompt is stored.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::core::record::{Millis, SessionId, sha256_hex};
use crate::core::state::State;
use crate::platform::Git;
use crate::platform::files::{if_present, names_in, read_json, write_json};
use crate::storage::config::StoredPath;
use crate::storage::journal::Store;
use crate::work::tree::FileStamp;

#[derive(Serialize, Deserialize)]
pub struct BatchRecord {
    pub name: String,
    pub repository: StoredPath,
    /// The commit at which the batch's latest start began.
    pub base: String,
    /// The names of the batch's tasks, in order.
    pub tasks: Vec<String>,
    /// When the batch was last started, in Unix time.
    pub started_at: Millis,
    /// How the batch was last started. It is None in a record of format 2.
    #[serde(default)]
    pub origin: Option<BatchOrigin>,
}

/// How a batch was last started, so that one of its tasks can be finished by itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct BatchOrigin {
    /// The root of the user's checkout.
    pub root: StoredPath,
    pub file: Option<StoredPath>,
    /// The name of the board that the tasks came from, and the actor name that the batch used there.
    pub board: Option<(String, String)>,
}

impl BatchRecord {
    /// Maps each task to the commit that its branch is at. Returns None if git fails.
    pub fn tips(&self) -> Option<BTreeMap<String, String>> {
        let heads = format!("refs/heads/{}/", self.name);
        let listed =
            Git::at(&self.repository).text(&["for-each-ref", "--format=%(refname) %(objectname)", &heads]).ok()?;
        let tips = listed.lines().filter_map(|line| line.strip_prefix(&heads)?.split_once(' '));
        Some(tips.map(|(task, commit)| (task.into(), commit.into())).collect())
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskRecord {
    /// The task's worktree. It is recorded before the worktree is made, to claim the folder and the branch.
    pub worktree: Option<StoredPath>,
    /// The commit that the work starts from, and a random token that tells this worktree from an earlier one.
    /// It is set once the worktree is ready.
    pub start: Option<(String, u64)>,
    /// The files that `copy` and `setup` made, with the stamps that they had then. `--clean` may remove them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub set_up: BTreeMap<StoredPath, FileStamp>,
    pub session: Option<SessionId>,
    /// A keyed hash of the prompt.
    pub request: String,
    /// A keyed hash of the task's checks.
    pub checks: Option<String>,
    /// The files of the user's checkout that changed while the session's tool calls ran.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stray_writes: Vec<StoredPath>,
    #[serde(flatten)]
    pub stage: TaskStage,
    /// When a start of the batch last finished with this task, in Unix time.
    pub ended_at: Option<Millis>,
    /// The owner of a board's task, who is asked what to do if it fails.
    pub owner: Option<String>,
}

impl TaskRecord {
    pub fn delivery(&self) -> Option<&Delivered> {
        if let TaskStage::Delivered { delivery } = &self.stage { Some(delivery) } else { None }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum TaskStage {
    /// The task's verified work is on its branch.
    Delivered { delivery: Delivered },
    /// The batch did not run the task, or did not commit it.
    Hindered { obstacle: Obstacle },
    /// The task's state is that of its session, if it has one.
    Open {},
}

impl Default for TaskStage {
    fn default() -> Self {
        Self::Open {}
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Delivered {
    pub commit: String,
    pub size: DiffSize,
    pub proofs: Vec<String>,
    pub is_accepted: bool,
    /// The verified outputs that git does not track, and that only the task's worktree has.
    #[serde(default)]
    pub outputs: Vec<StoredPath>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct DiffSize {
    pub files: u64,
    pub added: u64,
    pub removed: u64,
}

#[derive(Clone, Serialize, Deserialize, thiserror::Error, Debug)]
#[error("{advice}")]
pub struct Obstacle {
    pub state: TaskState,
    pub advice: String,
}

/// The state of a task of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskState {
    NotStarted,
    /// A task in this task's `after` list is not complete.
    Skipped,
    /// The task's worktree could not be made, or its setup or its commit failed.
    Error,
    /// The task's work is verified, but the batch was stopped before the commit.
    NotCommitted,
    #[serde(untagged)]
    #[strum(transparent)]
    OfSession(State),
}

impl TaskState {
    /// Returns the session state that this counts as, for an alert or a colour.
    pub fn as_session_state(self) -> State {
        if let Self::OfSession(state) = self { state } else { State::Uncertain }
    }
}

pub struct BatchFolder(PathBuf);

impl BatchFolder {
    pub fn of(store: &Store, repository: &Path, name: &str) -> Self {
        let hash = sha256_hex([repository.as_os_str().as_encoded_bytes(), b"\0", name.as_bytes()].concat());
        Self(store.root().join("batches").join(&hash[..16]))
    }

    pub fn all(store: &Store) -> impl Iterator<Item = (Self, BatchRecord)> {
        let top = store.root().join("batches");
        let folders = names_in(&top).unwrap_or_default().into_iter().map(move |name| Self(top.join(name)));
        folders.filter_map(|folder| folder.batch().map(|batch| (folder, batch)))
    }

    /// Finds the batch called `name`. It prefers the batch in `repository`, and then the one that started last.
    pub fn named(store: &Store, name: &str, repository: Option<&Path>) -> Option<(Self, BatchRecord)> {
        let found = Self::all(store).filter(|(_, batch)| batch.name.eq_ignore_ascii_case(name.trim()));
        found.max_by_key(|(_, batch)| (Some(&*batch.repository) == repository, batch.started_at))
    }

    /// Returns the name of the lock for one `part` of the batch.
    /// Every running start shares the lock whose `part` is empty.
    pub fn lock_name(&self, part: &str) -> String {
        format!("batch-{}-{:.16}", self.0.file_name().unwrap_or_default().display(), sha256_hex(part))
    }

    pub fn is_running(&self, store: &Store) -> io::Result<bool> {
        Ok(store.locks().try_lock(&self.lock_name(""))?.is_none())
    }

    pub fn batch(&self) -> Option<BatchRecord> {
        read_json(&self.0.join("batch.json")).ok()
    }

    pub fn save_batch(&self, batch: &BatchRecord) -> io::Result<()> {
        write_json(&self.0.join("batch.json"), batch)
    }

    /// Returns the folder of the test results that the batch's tasks share.
    pub fn test_results(&self) -> PathBuf {
        self.0.join("tests")
    }

    fn task_file(&self, name: &str) -> PathBuf {
        self.0.join(format!("task-{:.16}.json", sha256_hex(name)))
    }

    pub fn task(&self, name: &str) -> io::Result<TaskRecord> {
        if_present(read_json(&self.task_file(name))).map(Option::unwrap_or_default)
    }

    pub fn save_task(&self, name: &str, task: &TaskRecord) -> io::Result<()> {
        write_json(&self.task_file(name), task)
    }
}
