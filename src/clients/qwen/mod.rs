//! Qwen Code.

mod facts;
mod home;
mod normalize;
mod stream;

use std::path::{Path, PathBuf};

use super::facts::Facts;
use super::hooks::{Caller, WriteScope};
use super::interface::{Client, Hooks, Installer, IsWanted, Launcher, Sessions, StreamJson};
use super::payload::Payload;
use super::process::{HEADLESS_FLAGS, caller, session_in};
use super::session::{Label, OpenSession, dashed};
use crate::core::record::{Envelope, Event, ProcessId};
use crate::platform::Variables;
use crate::storage::config::variable;
use crate::storage::journal::Key;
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
    fn installer(&self) -> &dyn Installer {
        &HOOKS
    }

    fn sessions(&self) -> &dyn Sessions {
        self
    }

    fn launcher(&self) -> &dyn Launcher {
        &StreamJson { read_line: stream::read_line, read_exit: stream::read_exit }
    }
}

impl Sessions for QwenCode {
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

    fn session_of(&self, _home: &Path, process: ProcessId, _is_wanted: IsWanted) -> Option<OpenSession> {
        session_in(&FACTS, process, || None)
    }
}
