//! Where a client's hooks are installed, and what `doctor` learns of that.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::Command;

use super::diagnosis::Diagnosis;
use crate::storage::config::variable;

#[derive(Debug, Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Scope {
    User,
    /// Committed, for all who work on the project.
    Project,
    /// The project's, for this user alone.
    Local,
}

pub struct InstallOptions {
    pub scope: Scope,
    pub minimal: bool,
    pub telemetry: bool,
    pub status_line: bool,
}

/// What an installer has to say.
pub enum InstallMessage {
    Result(String),
    /// A note or a warning, for standard error.
    Remark(String),
}

/// A hook that the client would start.
pub struct RegisteredHook {
    pub name: String,
    pub command: Command,
    pub test_event: &'static str,
    /// For when it does not work.
    pub fix: String,
}

/// As a client that starts in one folder has it.
#[derive(Default)]
pub struct Setup {
    pub diagnoses: Vec<Diagnosis>,
    /// Or why one is not tried.
    pub hooks: Vec<Result<RegisteredHook, Diagnosis>>,
    /// What its settings give to hooks.
    pub variables: BTreeMap<String, String>,
    /// Each session is heard of from its start.
    pub hears_starts: bool,
    /// `install --telemetry` has set its exporter.
    pub has_our_exporter: bool,
    pub export_endpoint: Option<String>,
    /// Those that are on, and make it export the text of its conversations.
    pub content_switches: Vec<&'static str>,
}

impl Setup {
    pub fn own_variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// As a hook has it, where the client starts from this shell.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        self.own_variable(name).map(OsString::from).or_else(|| variable(name))
    }

    /// Whether a hook's shell would miss the program. A relative path is no answer: the work may yet make it.
    pub fn lacks(&self, program: &str) -> bool {
        let mut lookup = Command::new("/bin/sh");
        lookup
            .args(["-c", "command -v \"$0\"", program])
            .env_clear()
            .envs(self.variable("PATH").map(|it| ("PATH", it)));
        (program.starts_with('/') || !program.contains('/')) && lookup.output().is_ok_and(|it| !it.status.success())
    }
}
