//! Claude Code.

mod caller;
mod commands;
mod facts;
mod health;
mod hooks;
mod install;
mod labels;
mod launch;
mod normalize;
mod plugin;
mod settings;
mod stand_in;
mod status_file;
mod stream;
mod usage;
mod usage_limit;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use facts::FACTS;
pub use stand_in::play_event;
use status_file::StatusFile;
pub use status_file::activity;

use super::facts::Facts;
use super::hooks::{Caller, Predecessor, WriteScope};
use super::interface::{Attributes, Client, Hooks, Installer, IsWanted, Launcher, Sessions, Usage};
use super::launch::{Conversation, Launch};
use super::payload::Payload;
use super::session::{Label, OpenSession};
use super::settings::has_other_hook;
use super::setup::{InstallMessage, InstallOptions, Scope, Setup};
use crate::core::record::{Envelope, Event, Measure, ProcessId, StartSource};
use crate::platform::identify;
use crate::storage::journal::{Key, Store};

pub struct ClaudeCode;

impl Hooks for ClaudeCode {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn folder(&self) -> Option<PathBuf> {
        facts::config_dir().ok()
    }

    fn envelope(&self, payload: &Payload, key: &Key) -> Option<Envelope> {
        normalize::normalize(payload, key)
    }

    fn write_scope<'a>(&self, payload: &Payload<'a>) -> Option<WriteScope<'a>> {
        normalize::write_scope(payload)
    }

    fn can_take_an_acceptance(&self) -> bool {
        true
    }

    fn leaves_a_shell_running(&self, payload: &Payload) -> bool {
        normalize::leaves_a_shell_running(payload)
    }

    fn caller(&self, payload: &Payload) -> Caller {
        caller::caller(payload)
    }

    fn parent_session(&self, pid: u32) -> Option<String> {
        caller::parent_session(pid)
    }

    fn invoked_text(&self, payload: &Payload) -> Option<String> {
        commands::invoked_text(payload)
    }

    fn ignores(&self, _payload: &Payload, event: Event) -> bool {
        plugin::stands_aside(event)
    }
}

impl Client for ClaudeCode {
    fn installer(&self) -> &dyn Installer {
        self
    }

    fn sessions(&self) -> &dyn Sessions {
        self
    }

    fn launcher(&self) -> &dyn Launcher {
        self
    }

    fn usage(&self) -> Option<&dyn Usage> {
        Some(self)
    }
}

impl Installer for ClaudeCode {
    fn install(&self, options: &InstallOptions, say: &dyn Fn(InstallMessage)) -> Result<()> {
        install::install(options, say)
    }

    fn uninstall(&self, scope: Scope) -> Result<String> {
        install::uninstall(scope)
    }

    fn inspect(&self, project: &Path) -> Setup {
        health::inspect(project)
    }

    fn stop_timeout(&self, project: &Path) -> Option<u64> {
        settings::stop_timeout(project)
    }

    fn has_other_stop_hook(&self, project: &Path) -> bool {
        settings::settings_files(project)
            .iter()
            .flat_map(|file| file.value())
            .any(|settings| has_other_hook(&settings, "Stop"))
    }
}

impl Sessions for ClaudeCode {
    fn labels(&self, home: &Path) -> Vec<Label> {
        labels::all_labels(home)
    }

    fn can_resume(&self, client_id: &str, folder: &Path) -> bool {
        self.folder().is_some_and(|own| labels::began_in(&own, client_id, folder))
    }

    fn resume_command(&self, client_id: &str) -> String {
        format!("claude --resume {client_id}")
    }

    fn session_of(&self, home: &Path, process: ProcessId, is_wanted: IsWanted) -> Option<OpenSession> {
        StatusFile::of_process(home, process).filter(|open| is_wanted(&open.label.client_id))
    }

    fn presence_folder(&self, home: &Path) -> Option<PathBuf> {
        Some(StatusFile::folder(home))
    }

    fn open_sessions(&self, home: &Path) -> Vec<OpenSession> {
        StatusFile::all(home).filter_map(|file| identify(file.pid?).and_then(|process| file.of(process))).collect()
    }

    fn predecessor(&self, client_id: &str, source: StartSource, pid: u32) -> Option<Predecessor> {
        labels::predecessor(&self.folder()?, client_id, source, pid)
    }

    fn variable_files(&self, home: &Path, is_the_session: &dyn Fn(&str) -> bool) -> Vec<PathBuf> {
        facts::variable_files(home, is_the_session)
    }
}

impl Launcher for ClaudeCode {
    fn add_arguments(&self, command: &mut Command, launch: &Launch, store: &Store) -> Result<()> {
        launch::add_arguments(command, launch, store)
    }

    fn read_line(&self, conversation: &mut Conversation, line: &[u8]) {
        stream::read_line(conversation, line)
    }

    /// A client that is killed just after its first prompt leaves a transcript that holds no message yet.
    fn has_lost_the_conversation(&self, complaint: &str) -> bool {
        complaint.contains("No conversation found with session ID")
    }
}

impl Usage for ClaudeCode {
    fn measures_of_event(&self, name: &str, attributes: &dyn Attributes) -> Option<Vec<(Measure, f64)>> {
        usage::measures_of_event(name, attributes)
    }

    fn measure_of_metric(&self, name: &str, attributes: &dyn Attributes) -> Option<Measure> {
        usage::measure_of_metric(name, attributes)
    }
}
