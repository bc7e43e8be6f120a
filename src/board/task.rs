//! A task: its fields, the rules they obey, and its steps from pending to completed.
//! No I/O and no clock. Times are Unix milliseconds.

use std::fmt;

use super::error::{Refusal, Result, require};
use super::id::TaskId;
use super::json::Json;
use super::name::check_actor_name;
use super::record::{BoardRecord, SCHEMA_VERSION, check_schema, field};
use super::text::check_text;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
    json: Json,
}

#[derive(Debug, Clone, Copy)]
pub struct NewTask<'a> {
    pub subject: &'a str,
    pub created_by: &'a str,
    pub owner: Option<&'a str>,
}

impl Task {
    pub(super) fn new(id: &TaskId, new: NewTask<'_>, now: f64) -> Result<Self> {
        Self::from_json(Json::object([
            ("schemaVersion", SCHEMA_VERSION.into()),
            ("id", id.as_str().into()),
            ("subject", new.subject.into()),
            ("createdBy", new.created_by.into()),
            ("owner", new.owner.map_or(Json::Null, Json::from)),
            ("status", TaskStatus::Pending.as_str().into()),
            ("createdAt", now.into()),
            ("updatedAt", now.into()),
            ("notes", Json::Array(Vec::new())),
        ]))
    }

    /// The owner of a pending task is only a suggestion: anyone may claim it.
    pub(super) fn claimed(self, actor: &str, now: f64) -> Result<Self> {
        match self.status {
            TaskStatus::Completed => Err(Refusal::AlreadyCompleted { id: self.id.to_string() }.into()),
            TaskStatus::InProgress if !self.is_owned_by(actor) => {
                Err(Refusal::AlreadyClaimed { id: self.id.to_string(), owner: self.owner }.into())
            }
            _ => self.updated([("owner", actor.into()), ("status", TaskStatus::InProgress.as_str().into())], now),
        }
    }

    pub(super) fn completed(self, actor: &str, note: Option<&str>, now: f64) -> Result<Self> {
        if self.status != TaskStatus::InProgress || !self.is_owned_by(actor) {
            return Err(Refusal::NotInProgress { id: self.id.to_string(), actor: actor.to_owned() }.into());
        }
        let task = self.updated([("status", TaskStatus::Completed.as_str().into())], now)?;
        match note {
            Some(note) => task.noted(note, now),
            None => Ok(task),
        }
    }

    pub(super) fn noted(self, note: &str, now: f64) -> Result<Self> {
        let mut notes = self.json.get("notes").and_then(Json::as_array).unwrap_or_default().to_vec();
        notes.push(note.into());
        self.updated([("notes", Json::Array(notes))], now)
    }

    fn updated<const N: usize>(self, changes: [(&str, Json); N], now: f64) -> Result<Self> {
        Self::from_json(self.json.with(changes).with([("updatedAt", now.into())]))
    }

    pub fn is_owned_by(&self, actor: &str) -> bool {
        self.owner.as_deref() == Some(actor)
    }

    pub(super) fn completed_at(&self) -> Option<f64> {
        (self.status == TaskStatus::Completed).then_some(self.updated_at)
    }
}

impl BoardRecord for Task {
    type Id = TaskId;
    const KIND: &str = "Task";
    const FOLDER: &str = "tasks";

    fn from_json(json: Json) -> Result<Self> {
        check_schema::<Self>(&json)?;
        let id = field(&json, "id", Json::as_text, "Task id must be text.")?.parse()?;
        let subject = field(&json, "subject", Json::as_text, "Task subject must be text.")?;
        check_text("subject", &subject)?;

        let created_by = field(&json, "createdBy", Json::as_text, "Task createdBy must be a name.")?;
        check_actor_name(&created_by)?;
        let owner = field(&json, "owner", |it| it.nullable(Json::as_text), "Task owner must be a name or null.")?;
        owner.as_deref().map_or(Ok(()), check_actor_name)?;
        let status = field(&json, "status", TaskStatus::from_json, "Invalid task status.")?;

        let time = |key| field(&json, key, Json::as_finite, "Task timestamps must be finite numbers.");
        let (created_at, updated_at) = (time("createdAt")?, time("updatedAt")?);
        require(updated_at >= created_at, "Task updatedAt precedes createdAt.")?;

        let texts = |it: &Json| it.as_array()?.iter().map(Json::as_text).collect();
        let notes: Vec<String> = field(&json, "notes", texts, "Task notes must be strings.")?;
        notes.iter().try_for_each(|note| check_text("note", note))?;

        Ok(Self { id, subject, created_by, owner, status, created_at, updated_at, notes, json })
    }

    fn json(&self) -> &Json {
        &self.json
    }

    fn id(&self) -> &TaskId {
        &self.id
    }
}

impl TaskStatus {
    fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::InProgress => "in_progress",
            Self::Completed => "completed",
        }
    }

    fn from_json(json: &Json) -> Option<Self> {
        let word = json.as_text()?;
        [Self::Pending, Self::InProgress, Self::Completed].into_iter().find(|status| status.as_str() == word)
    }
}

impl fmt::Display for TaskStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
