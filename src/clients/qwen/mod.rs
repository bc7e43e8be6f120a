//! Qwen Code.

mod facts;
mod home;
mod normalize;

use std::path::{Path, PathBuf};

use facts::{FACTS, HOOKS};
pub use home::find_home;
use serde_json::Value;

use super::facts::Facts;
use super::hooks::{Caller, WriteScope};
use super::interface::{Client, Hooks, Installer, IsWanted, Launcher, Sessions, StreamJson};
use super::payload::Payload;
use super::process::{HEADLESS_FLAGS, caller, session_in};
use super::session::{Label, OpenSession, dashed};
use crate::clients::launch::{Conversation, TurnEnd};
use crate::core::record::{Envelope, Event, ProcessId, Tool};
use crate::platform::Variables;
use crate::storage::config::variable;
use crate::storage::journal::Key;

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

    fn has_sent(&self, payload: &Payload) -> bool {
        payload.has("timestamp")
            && payload
                .text("transcript_path")
                .is_some_and(|path| path.contains("/projects/") && path.contains("/chats/"))
    }

    /// Qwen Code fires UserPromptSubmit before every model request. After a tool it has no text, and is skipped.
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
        &StreamJson { read_line, read_exit }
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

/// The text that marks an API error, which Qwen Code prints as if the model had said it.
const API_ERROR: &str = "[API Error";

pub fn read_line(conversation: &mut Conversation, line: &[u8]) {
    let message: Value = serde_json::from_slice(line).unwrap_or_default();
    let is_an_error = |text: &Value| text.as_str().is_some_and(|text| text.contains(API_ERROR));
    match message["type"].as_str().unwrap_or_default() {
        "assistant" => conversation.has_reply |= !is_an_error(&message["message"]["content"][0]["text"]),
        "result" => {
            conversation.is_cumulative = true;
            conversation.note_tokens(&message["usage"], ["input_tokens", "cache_read_input_tokens", "output_tokens"]);
            let denial =
                |it: &Value| Some((it["tool_use_id"].to_string(), Tool::from(it["tool_name"].as_str()?.to_owned())));
            conversation
                .denials
                .extend(message["permission_denials"].as_array().into_iter().flatten().filter_map(denial));
            let error = &message["error"]["message"];
            conversation.last_words = message["result"].as_str().or(error.as_str()).map(Into::into);
            match message["is_error"] == true {
                true if is_an_error(error) => conversation.fail(error.as_str().unwrap_or_default()),
                true => conversation.turn_end = Some(TurnEnd::CutShort),
                false => conversation.turn_end = Some(TurnEnd::Finished),
            }
        }
        _ => {}
    }
}

/// Marks the turn as cut short if the exit code says that Qwen Code reached its limit of turns or of time.
pub fn read_exit(conversation: &mut Conversation, code: i32) {
    if matches!(code, 53 | 55) {
        conversation.turn_end = Some(TurnEnd::CutShort);
    }
}
