//! What is stored of a batch: where it began, and how far each of its tasks has come. It holds no prompt.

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
    /// The commit at which its latest start began.
    pub base: String,
    /// In their order.
    pub tasks: Vec<String>,
    /// Of its latest start, in Unix time.
    pub started_at: Millis,
    /// A record of format 2 has none.
    #[serde(default)]
    pub origin: Option<BatchOrigin>,
}

/// How a batch was last started, so that one of its tasks can be finished by itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct BatchOrigin {
    /// Of the user's checkout.
    pub root: StoredPath,
    pub file: Option<StoredPath>,
    /// With the name under which it worked there.
    pub board: Option<(String, String)>,
}

impl BatchRecord {
    /// The commit that each task's branch is at now. None where git cannot say.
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
    /// Set before the worktree is made, which claims its folder and the branch.
    pub worktree: Option<StoredPath>,
    /// Set once the worktree is ready: the commit that the work starts from, and what tells this worktree from an earlier one.
    pub start: Option<(String, u64)>,
    /// The files that `copy` and `setup` have made, as they were left. `--clean` may remove them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub set_up: BTreeMap<StoredPath, FileStamp>,
    pub session: Option<SessionId>,
    /// A keyed hash of the prompt.
    pub request: String,
    /// A keyed hash of its checks.
    pub checks: Option<String>,
    /// The files of the user's checkout that changed while its commands ran.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stray_writes: Vec<StoredPath>,
    #[serde(flatten)]
    pub stage: TaskStage,
    /// When a start last had its say, in Unix time.
    pub ended_at: Option<Millis>,
    /// Who is asked if a board's task fails.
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
    /// Its verified work is on its branch.
    Delivered { delivery: Delivered },
    /// The batch did not run or commit it.
    Hindered { obstacle: Obstacle },
    /// Its session, if it has one, tells how it stands.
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
    /// The verified outputs that git does not track, which only its worktree has.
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

/// How a task of a batch stands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskState {
    NotStarted,
    /// A task that it comes after is not complete.
    Skipped,
    /// Its worktree, its setup or its commit failed.
    Error,
    /// Its work is verified, and the batch was stopped before the commit.
    NotCommitted,
    #[serde(untagged)]
    #[strum(transparent)]
    OfSession(State),
}

impl TaskState {
    /// What it counts as for an alert or a colour.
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

    /// That of `repository`, else the one that started last.
    pub fn named(store: &Store, name: &str, repository: Option<&Path>) -> Option<(Self, BatchRecord)> {
        let found = Self::all(store).filter(|(_, batch)| batch.name.eq_ignore_ascii_case(name.trim()));
        found.max_by_key(|(_, batch)| (Some(&*batch.repository) == repository, batch.started_at))
    }

    /// Each start shares the lock with no `part`.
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

    /// The results of the tests, which its tasks share.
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
