//! The client's `sessions/<pid>.json`. It is undocumented, so anything unexpected reads as "no file".

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::config::files::names_in;
use crate::process::identify;
use crate::record::{Activity, Millis, ProcessId};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StatusFile {
    pub session_id: String,
    pub pid: Option<u32>,
    pub cwd: Option<PathBuf>,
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

    /// Of the clients that run, and of those that were killed.
    pub fn all(config_dir: &Path) -> impl Iterator<Item = Self> {
        let folder = Self::folder(config_dir);
        let names = names_in(&folder).unwrap_or_default().into_iter().filter(|name| name.ends_with(".json"));
        names.filter_map(move |name| Self::read(&folder.join(name)))
    }

    /// Whether a living client has the session, even one that fires no hook.
    pub fn has_client(config_dir: &Path, client_id: &str) -> bool {
        let is_living = |file: &Self| file.pid.and_then(identify).is_some_and(|process| file.is_of(process));
        Self::all(config_dir).any(|file| file.session_id == client_id && is_living(&file))
    }

    pub fn path(config_dir: &Path, process: ProcessId) -> PathBuf {
        Self::folder(config_dir).join(format!("{}.json", process.pid))
    }

    /// A killed client leaves its file behind, and its pid goes to another process.
    pub fn is_of(&self, process: ProcessId) -> bool {
        let start = self.proc_start.as_ref().and_then(|start| start.as_u64().or_else(|| start.as_str()?.parse().ok()));
        // Only on Linux is the form of this field known.
        !cfg!(target_os = "linux") || start.is_none_or(|start| start == process.start)
    }

    pub fn activity(&self) -> Option<Activity> {
        activity(self.status.as_deref(), self.waiting_for.as_deref())
    }

    /// In Unix time.
    pub fn changed_at(&self) -> Option<Millis> {
        self.status_updated_at.map(|at| at as Millis)
    }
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
