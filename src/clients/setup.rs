//! Where a client's hooks are installed, and what `doctor` learns of that.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::process::Command;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::facts::Facts;
use crate::storage::config::variable;

#[derive(Debug, Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Scope {
    User,
    /// The project's committed settings, for all who work on it.
    Project,
    /// The project's settings for this user alone.
    Local,
}

#[derive(Clone, Copy)]
pub struct InstallOptions {
    pub scope: Scope,
    pub minimal: bool,
    pub telemetry: bool,
    pub status_line: bool,
}

impl InstallOptions {
    /// Fails if an option other than the scope is set, since only the default client supports those.
    pub fn require_plain(&self, facts: &Facts) -> Result<()> {
        ensure!(
            !(self.minimal || self.telemetry || self.status_line),
            "{} has no --minimal, --telemetry or --statusline: leave that out",
            facts.title
        );
        Ok(())
    }
}

pub fn install_command(facts: &Facts, scope: Scope) -> String {
    let flag = if scope == Scope::Project { " --project" } else { "" };
    format!("`donewatch install --client {}{flag}`", facts.name)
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
    /// The advice to give if the hook does not work.
    pub fix: String,
}

/// The set-up that a client would have if it started in a given folder.
#[derive(Default)]
pub struct Setup {
    pub diagnoses: Vec<Diagnosis>,
    /// Each hook to try, or the reason why it is not tried.
    pub hooks: Vec<Result<RegisteredHook, Diagnosis>>,
    /// The variables that the client's settings give to hooks.
    pub variables: BTreeMap<String, String>,
    /// SessionStart reaches the hook, so each session is known from its start.
    pub hears_starts: bool,
    /// `install --telemetry` has set the client's exporter.
    pub has_our_exporter: bool,
    pub export_endpoint: Option<String>,
    /// The switches that are on and make the client export the text of its conversations.
    pub content_switches: Vec<&'static str>,
}

impl Setup {
    pub fn own_variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// Returns a variable as a hook would have it, if the client were started from this shell.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        self.own_variable(name).map(OsString::from).or_else(|| variable(name))
    }

    /// Whether a hook's shell would not find the program.
    /// A relative path never counts as missing, since the work may yet create it.
    pub fn lacks(&self, program: &str) -> bool {
        let mut lookup = Command::new("/bin/sh");
        lookup
            .args(["-c", "command -v \"$0\"", program])
            .env_clear()
            .envs(self.variable("PATH").map(|it| ("PATH", it)));
        (program.starts_with('/') || !program.contains('/')) && lookup.output().is_ok_and(|it| !it.status.success())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Health {
    Ok,
    /// Something went wrong earlier, or could be better.
    Warning,
    /// Events, verdicts or alerts are being lost now, or others can read what is private.
    Broken,
}

/// One finding of `doctor`. Programs depend on these fields.
#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub check: &'static str,
    pub result: Health,
    pub found: String,
    pub fix: Option<String>,
}

/// A part of the set-up, by the name that `doctor` gives it.
#[derive(Clone, Copy)]
pub struct Component(pub &'static str);

impl Component {
    pub fn ok(self, found: impl Into<String>) -> Diagnosis {
        Diagnosis { check: self.0, result: Health::Ok, found: found.into(), fix: None }
    }

    pub fn warning(self, found: impl Into<String>, fix: impl Into<String>) -> Diagnosis {
        Diagnosis { result: Health::Warning, fix: Some(fix.into()), ..self.ok(found) }
    }

    pub fn broken(self, found: impl Into<String>, fix: impl Into<String>) -> Diagnosis {
        Diagnosis { result: Health::Broken, ..self.warning(found, fix) }
    }
}

pub const HOOK: Component = Component("hook");

/// Marks the hook entries that a run brings.
/// In the run's session all other entries stay silent, so each event is recorded once.
pub const RUN_HOOK_ARGUMENT: &str = "run";

/// Marks the hook entries in a project's settings. They stay silent if the user's own settings have the hook too.
pub const SHARED_HOOK_ARGUMENT: &str = "shared";

pub fn is_shared_hook() -> bool {
    env::args_os().any(|argument| argument == SHARED_HOOK_ARGUMENT)
}
