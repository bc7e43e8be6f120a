//! The client's `sessions/<pid>.json`. It is undocumented, so anything unexpected reads as "no file".

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::facts::FACTS;
use super::hooks::{FIRST_WITH_INTERRUPT, parse_version};
use crate::clients::session::{Label, OpenSession};
use crate::core::record::{Activity, Millis, ProcessId};
use crate::platform::files::names_in;
use crate::platform::may_have_started_at;

const MAX_TITLE: usize = 200;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StatusFile {
    session_id: String,
    pub pid: Option<u32>,
    cwd: Option<PathBuf>,
    name: Option<Value>,
    name_source: Option<Value>,
    kind: Option<Value>,
    version: Option<Value>,
    proc_start: Option<Value>,
    status: Option<String>,
    waiting_for: Option<String>,
    status_updated_at: Option<f64>,
}

impl StatusFile {
    pub fn folder(config_dir: &Path) -> PathBuf {
        config_dir.join("sessions")
    }

    pub fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path).ok()?).ok()
    }

    /// Reads the status files of all running clients, and those that killed clients left behind.
    pub fn all(config_dir: &Path) -> impl Iterator<Item = Self> {
        let folder = Self::folder(config_dir);
        let names = names_in(&folder).unwrap_or_default().into_iter().filter(|name| name.ends_with(".json"));
        names.filter_map(move |name| Self::read(&folder.join(name)))
    }

    pub fn label(self) -> Label {
        let project = self.cwd.as_deref().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned();
        let job = self.session_id.get(..8).filter(|it| it.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        let attach =
            job.filter(|_| self.kind.is_none_or(|it| it != "interactive")).map(|it| format!("claude attach {it}"));
        let name = self.name.filter(|_| self.name_source.is_some_and(|source| source == "user"));
        let title = name.and_then(|it| {
            Some(it.as_str().filter(|it| !is_of_a_branch(it))?.trim().chars().take(MAX_TITLE).collect::<String>())
        });
        let (client_id, folder, title) = (self.session_id, self.cwd, title.filter(|it| !it.is_empty()));
        Label { client: FACTS.name, project, client_id, folder, title, attach, other_home: None }
    }

    /// Returns the session if this file belongs to `process`.
    /// A killed client leaves its file behind, and its pid goes to another process.
    pub fn of(self, process: ProcessId) -> Option<OpenSession> {
        let start = self.proc_start.as_ref().and_then(|start| start.as_u64().or_else(|| start.as_str()?.parse().ok()));
        let activity = activity(self.status.as_deref(), self.waiting_for.as_deref());
        let changed_at = self.status_updated_at.map(|at| at as Millis);
        let is_its = start.is_none_or(|start| may_have_started_at(process, start));
        let reports_interrupts =
            self.version.as_ref().and_then(|it| parse_version(it.as_str()?)) >= Some(FIRST_WITH_INTERRUPT);
        let unknown_status = match activity {
            None => self.status.clone(),
            Some(Activity::Permission) => self.waiting_for.clone().filter(|it| it != "permission prompt"),
            Some(_) => None,
        };
        is_its.then(|| OpenSession {
            label: self.label(),
            process,
            activity,
            changed_at,
            reports_interrupts,
            unknown_status,
            sign: None,
        })
    }

    pub fn of_process(config_dir: &Path, process: ProcessId) -> Option<OpenSession> {
        Self::read(&Self::folder(config_dir).join(format!("{}.json", process.pid)))?.of(process)
    }
}

/// Whether `/branch` made the title, as in "FIRST PROMPT (Branch 2)". The client says that the user gave such titles.
fn is_of_a_branch(title: &str) -> bool {
    title.contains("(Branch") || title.contains("(Fork")
}

pub fn activity(status: Option<&str>, waiting_for: Option<&str>) -> Option<Activity> {
    Some(match (status?, waiting_for) {
        ("busy", _) => Activity::Busy,
        ("shell", _) => Activity::Shell,
        ("idle", _) => Activity::Idle,
        ("waiting", Some("dialog open")) => Activity::Menu,
        ("waiting", Some("input needed")) => Activity::Question,
        ("waiting", _) => Activity::Permission,
        _ => return None,
    })
}
