//! Supports any agent that has a command line. Such an agent has no hooks, so donewatch starts it and fires them.

mod turn;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
pub use turn::play_turn;
use turn::{NAME, SESSION_VARIABLE};

use crate::clients::facts::{Facts, Reports};
use crate::clients::hooks::{Caller, WriteScope, common_envelope};
use crate::clients::interface::{Client, Hooks, Installer, IsWanted, Launcher, Sessions};
use crate::clients::launch::{ClientCommand, Conversation, Launch};
use crate::clients::payload::Payload;
use crate::clients::process::caller;
use crate::clients::session::{Label, OpenSession};
use crate::clients::setup::{InstallMessage, InstallOptions, Scope, Setup};
use crate::core::record::{Envelope, Event, ProcessId, Tasks};
use crate::platform::{on_path, sibling};
use crate::storage::journal::{Key, Store};

const FACTS: Facts = Facts {
    name: NAME,
    title: "the agent's command",
    payload_fields: &[
        "session_id",
        "hook_event_name",
        "cwd",
        "agent_id",
        "tool_name",
        "source",
        "model",
        "prompt",
        "stop_hook_active",
        "permission_mode",
    ],
    session_variables: &[SESSION_VARIABLE],
    private_prefixes: &[SESSION_VARIABLE],
    provider_prefixes: &[],
    account_variables: &[],
    folder_variable: "DONEWATCH_HOME",
    project_folder: ".donewatch",
    local_settings_file: None,
    reserved_flags: &[],
    telemetry_prefix: "donewatch.command.",
    session_attribute: "session.id",
    content_attributes: &[],
    is_polled: false,
    reports: Reports::Nothing,
    can_resume: false,
    run_brings_hooks: false,
    takes_session_id: true,
    subagent_branch: None,
};

const EVENTS: &[(&str, Event, u64)] = &[
    ("UserPromptSubmit", Event::UserPromptSubmit, 0),
    ("PreToolUse", Event::PreToolUse, 0),
    ("PostToolUse", Event::PostToolUse, 0),
    ("Stop", Event::Stop, 0),
    ("StopFailure", Event::StopFailure, 0),
];

pub struct AnyCommand;

/// The words of `--agent-command`. No shell reads them.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct AgentCommand(Vec<String>);

impl TryFrom<String> for AgentCommand {
    type Error = String;

    fn try_from(line: String) -> Result<Self, String> {
        let words = shlex::split(&line).filter(|words| !words.is_empty());
        words
            .map(Self)
            .ok_or("write a program and its arguments, with each quote closed, as in 'aider --message {prompt}'".into())
    }
}

impl AgentCommand {
    pub fn with(&self, more: Vec<OsString>) -> Result<(&'static dyn Client, ClientCommand)> {
        let arguments = self.0[1..].iter().map(OsString::from).chain(more).collect();
        Ok((&AnyCommand, ClientCommand::new(&FACTS, (&self.0[0]).into(), arguments)?))
    }
}

impl Hooks for AnyCommand {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn folder(&self) -> Option<PathBuf> {
        None
    }

    fn envelope(&self, payload: &Payload, key: &Key) -> Option<Envelope> {
        let envelope = common_envelope(EVENTS, payload, key)?;
        Some(Envelope { tasks: (envelope.event == Event::Stop).then(Tasks::default), ..envelope })
    }

    fn write_scope<'a>(&self, _payload: &Payload<'a>) -> Option<WriteScope<'a>> {
        Some(WriteScope::AnyFile)
    }

    fn leaves_a_shell_running(&self, _payload: &Payload) -> bool {
        false
    }

    fn caller(&self, _payload: &Payload) -> Caller {
        Caller { is_unattended: true, ..caller(&[]) }
    }
}

impl Client for AnyCommand {
    fn installer(&self) -> &dyn Installer {
        self
    }

    fn sessions(&self) -> &dyn Sessions {
        self
    }

    fn launcher(&self) -> &dyn Launcher {
        self
    }
}

impl Installer for AnyCommand {
    fn install(&self, _options: &InstallOptions, _say: &dyn Fn(InstallMessage)) -> Result<()> {
        bail!("a command needs no hook: pass it to `donewatch run --agent-command`")
    }

    fn uninstall(&self, _scope: Scope) -> Result<String> {
        Ok("A command has no hook.".into())
    }

    fn inspect(&self, _project: &Path) -> Setup {
        Setup::default()
    }

    fn stop_timeout(&self, _project: &Path) -> Option<u64> {
        None
    }

    fn has_other_stop_hook(&self, _project: &Path) -> bool {
        false
    }

    fn check_ready(&self, ClientCommand { program, .. }: &ClientCommand, _folder: &Path) -> Result<()> {
        let is_there =
            program.is_absolute() && program.is_file() || on_path(&program.to_string_lossy()).next().is_some();
        ensure!(is_there, "there is no program {}: install it, or correct the agent's command", program.display());
        Ok(())
    }
}

impl Sessions for AnyCommand {
    fn labels(&self, _home: &Path) -> Vec<Label> {
        Vec::new()
    }

    fn can_resume(&self, _client_id: &str, _folder: &Path) -> bool {
        false
    }

    fn resume_command(&self, _client_id: &str) -> String {
        "donewatch run --skip-complete".into()
    }

    fn session_of(&self, _home: &Path, _process: ProcessId, _is_wanted: IsWanted) -> Option<OpenSession> {
        None
    }
}

impl Launcher for AnyCommand {
    fn program(&self, _launch: &Launch) -> Result<PathBuf> {
        Ok(sibling("donewatch")?)
    }

    fn add_arguments(&self, command: &mut Command, launch: &Launch, _store: &Store) -> Result<()> {
        command
            .args(["play-turn", &launch.client_id, "--"])
            .arg(&launch.command.program)
            .args(&launch.command.arguments);
        Ok(())
    }

    fn read_line(&self, conversation: &mut Conversation, line: &[u8]) {
        conversation.last_words = Some(String::from_utf8_lossy(line).trim().to_owned())
            .filter(|line| !line.is_empty())
            .or(conversation.last_words.take());
    }
}
