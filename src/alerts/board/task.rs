//! A task: its fields, the rules they obey, and its steps from pending to completed.
//! No I/O and no clock. Times are Unix milliseconds.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::{Refusal, Result, require};
use super::record::{
    BoardRecord, Fields, SCHEMA_VERSION, TaskId, check_actor_name, check_schema, check_text, field, time, with,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskStatus {
    Pending,
    InProgress,
    Completed,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    pub id: TaskId,
    pub subject: String,
    pub created_by: String,
    pub owner: Option<String>,
    pub status: TaskStatus,
    pub created_at: f64,
    pub updated_at: f64,
    pub notes: Vec<String>,
    json: Fields,
}

/// The key of donewatch's own field in a task. Other programs keep the field as it is.
const ORIGIN: &str = "donewatch";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub session: String,
    /// Hashes of the session's repository folder and remotes. Two clones of a repository share at least one hash.
    pub repository: Vec<String>,
    /// The contract that the work must pass.
    #[serde(default)]
    pub contract: Option<String>,
}

impl Origin {
    /// Whether this origin shares a hash with `repository`. An origin that names no repository matches any.
    pub fn is_for(&self, repository: &[String]) -> bool {
        self.repository.is_empty() || self.repository.iter().any(|name| repository.contains(name))
    }
}

#[derive(Debug, Clone, Copy)]
pub struct NewTask<'a> {
    pub subject: &'a str,
    pub created_by: &'a str,
    pub owner: Option<&'a str>,
}

impl Task {
    pub(super) fn new(id: &TaskId, new: NewTask<'_>, now: f64) -> Result<Self> {
        Self::from_json(with(
            Fields::new(),
            [
                ("schemaVersion", SCHEMA_VERSION.into()),
                ("id", id.as_str().into()),
                ("subject", new.subject.into()),
                ("createdBy", new.created_by.into()),
                ("owner", new.owner.into()),
                ("status", TaskStatus::Pending.to_string().into()),
                ("createdAt", time(now)),
                ("updatedAt", time(now)),
                ("notes", Value::Array(Vec::new())),
            ],
        ))
    }

    /// The owner of a pending task is only a suggestion: anyone may claim it.
    pub(super) fn claimed(self, actor: &str, now: f64) -> Result<Self> {
        match self.status {
            TaskStatus::Completed => Err(Refusal::AlreadyCompleted { id: self.id.to_string() }.into()),
            TaskStatus::InProgress if !self.is_owned_by(actor) => {
                Err(Refusal::AlreadyClaimed { id: self.id.to_string(), owner: self.owner }.into())
            }
            _ => self.updated([("owner", actor.into()), ("status", TaskStatus::InProgress.to_string().into())], now),
        }
    }

    pub(super) fn completed(self, actor: &str, note: Option<&str>, now: f64) -> Result<Self> {
        if self.status != TaskStatus::InProgress || !self.is_owned_by(actor) {
            return Err(Refusal::NotInProgress { id: self.id.to_string(), actor: actor.to_owned() }.into());
        }
        let task = self.updated([("status", TaskStatus::Completed.to_string().into())], now)?;
        match note {
            Some(note) => task.noted(note, now),
            None => Ok(task),
        }
    }

    pub(super) fn noted(self, note: &str, now: f64) -> Result<Self> {
        let notes = self.notes.iter().map(String::as_str).chain([note]).collect();
        self.updated([("notes", notes)], now)
    }

    fn updated<const N: usize>(self, changes: [(&str, Value); N], now: f64) -> Result<Self> {
        Self::from_json(with(self.json, changes.into_iter().chain([("updatedAt", time(now))])))
    }

    pub fn is_owned_by(&self, actor: &str) -> bool {
        self.owner.as_deref() == Some(actor)
    }

    /// Returns the task's origin. Only a task that donewatch created for a session has one.
    pub fn origin(&self) -> Option<Origin> {
        Origin::deserialize(self.json.get(ORIGIN)?).ok()
    }

    pub(super) fn described(self, subject: &str, origin: &Origin, now: f64) -> Result<Self> {
        if self.subject == subject && self.origin().as_ref() == Some(origin) {
            return Ok(self);
        }
        self.updated([("subject", subject.into()), (ORIGIN, serde_json::json!(origin))], now)
    }

    /// Whether a worker may take this task. `repository` holds the hashes that identify the worker's repository.
    pub fn is_for(&self, repository: &[String]) -> bool {
        self.origin().is_none_or(|origin| origin.is_for(repository))
    }

    pub(super) fn completed_at(&self) -> Option<f64> {
        (self.status == TaskStatus::Completed).then_some(self.updated_at)
    }
}

impl BoardRecord for Task {
    type Id = TaskId;
    const KIND: &str = "Task";
    const FOLDER: &str = "tasks";

    fn from_json(json: Fields) -> Result<Self> {
        check_schema::<Self>(&json)?;
        let id = field::<String>(&json, "id", "Task id must be text.")?.parse()?;
        let subject: String = field(&json, "subject", "Task subject must be text.")?;
        check_text("subject", &subject)?;

        let created_by: String = field(&json, "createdBy", "Task createdBy must be a name.")?;
        check_actor_name(&created_by)?;
        let owner: Option<String> = field(&json, "owner", "Task owner must be a name or null.")?;
        owner.as_deref().map_or(Ok(()), check_actor_name)?;
        let status = field(&json, "status", "Invalid task status.")?;

        let time_at = |key| field::<f64>(&json, key, "Task timestamps must be finite numbers.");
        let (created_at, updated_at) = (time_at("createdAt")?, time_at("updatedAt")?);
        require(updated_at >= created_at, "Task updatedAt precedes createdAt.")?;

        let notes: Vec<String> = field(&json, "notes", "Task notes must be strings.")?;
        notes.iter().try_for_each(|note| check_text("note", note))?;

        Ok(Self { id, subject, created_by, owner, status, created_at, updated_at, notes, json })
    }

    fn json(&self) -> &Fields {
        &self.json
    }

    fn id(&self) -> &TaskId {
        &self.id
    }
}
