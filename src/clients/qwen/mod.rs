//! Qwen Code.

mod facts;
mod home;
mod normalize;
mod stream;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::facts::Facts;
use super::hooks::{Caller, WriteScope};
use super::interface::{Client, Hooks, IsWanted};
use super::launch::{ClientCommand, Conversation, Launch};
use super::payload::Payload;
use super::process::{HEADLESS_FLAGS, caller, session_in};
use super::session::{Label, OpenSession, dashed};
use super::setup::{InstallMessage, InstallOptions, Scope, Setup};
use crate::core::record::{Envelope, Event, ProcessId};
use crate::platform::Variables;
use crate::storage::config::variable;
use crate::storage::journal::{Key, Store};
use facts::{FACTS, HOOKS};

pub use home::find_home;

pub struct QwenCode;

fn projects(home: &Path) -> PathBuf {
    variable("QWEN_RUNTIME_DIR").map_or_else(|| home.to_owned(), PathBuf::from).join("projects")
}

impl Hooks for QwenCode {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn folder(&self) -> Option<PathBuf> {
        find_home(&Variables::of_this_process()).ok()
    }

    fn envelope(&self, payload: &Payload, key: &Key) -> Option<Envelope> {
        normalize::normalize(payload, key)
    }

    fn write_scope<'a>(&self, payload: &Payload<'a>) -> Option<WriteScope<'a>> {
        normalize::write_scope(payload)
    }

    fn leaves_a_shell_running(&self, payload: &Payload) -> bool {
        payload.tool_flag("is_background")
    }

    fn caller(&self, _payload: &Payload) -> Caller {
        caller(HEADLESS_FLAGS)
    }

    /// It fires this event before every request to the model, with no text after a tool.
    fn ignores(&self, payload: &Payload, event: Event) -> bool {
        event == Event::UserPromptSubmit && payload.prompt().or_else(|| payload.text("submitted_prompt")).is_none()
    }
}

impl Client for QwenCode {
    fn install(&self, options: &InstallOptions, say: &dyn Fn(InstallMessage)) -> Result<()> {
        HOOKS.install(options, say)
    }

    fn inspect(&self, project: &Path) -> Setup {
        HOOKS.inspect(project)
    }

    fn check_ready(&self, _command: &ClientCommand, folder: &Path) -> Result<()> {
        HOOKS.check_installed(folder)
    }

    fn uninstall(&self, scope: Scope) -> Result<String> {
        HOOKS.uninstall(scope)
    }

    fn stop_timeout(&self, project: &Path) -> Option<u64> {
        HOOKS.stop_timeout(project)
    }

    fn add_launch_arguments(&self, command: &mut Command, launch: &Launch, _store: &Store) -> Result<()> {
        command
            .args(["--output-format", "stream-json"])
            .args(launch.session_arguments())
            .args(&launch.command.arguments);
        Ok(())
    }

    fn read_output_line(&self, conversation: &mut Conversation, line: &[u8]) {
        stream::read_line(conversation, line)
    }

    fn read_exit(&self, conversation: &mut Conversation, code: i32) {
        stream::read_exit(conversation, code)
    }

    fn session_of(&self, _home: &Path, process: ProcessId, _is_wanted: IsWanted) -> Option<OpenSession> {
        session_in(&FACTS, process, || None)
    }

    fn labels(&self, home: &Path) -> Vec<Label> {
        Label::of_transcripts(&FACTS, &projects(home), "chats")
    }

    fn can_resume(&self, client_id: &str, folder: &Path) -> bool {
        let transcript = format!("{}/chats/{client_id}.jsonl", dashed(&folder.to_string_lossy()));
        self.folder().is_some_and(|home| projects(&home).join(transcript).exists())
    }

    fn resume_command(&self, client_id: &str) -> String {
        format!("qwen --resume {client_id}")
    }
}
