//! Gemini CLI.

mod facts;
mod normalize;

use std::path::{Path, PathBuf};

use facts::{FACTS, HOOKS};
use serde_json::Value;
use uuid::Uuid;

use super::facts::Facts;
use super::hooks::{Caller, WriteScope};
use super::interface::{Client, Hooks, Installer, IsWanted, Launcher, Sessions, StreamJson};
use super::payload::Payload;
use super::process::{HEADLESS_FLAGS, caller, client_pid, session_in, title_of};
use super::session::{Label, OpenSession, Sign};
use crate::clients::launch::{Conversation, TurnEnd, class_of_status};
use crate::core::record::{Envelope, ProcessId};
use crate::platform::files::names_in;
use crate::platform::{Variables, variables_of};
use crate::storage::journal::Key;

pub struct GeminiCli;

/// Lists the folder that Gemini CLI keeps for each project, with the project's root if that is known.
fn projects(home: &Path) -> impl Iterator<Item = (PathBuf, Option<PathBuf>)> {
    let top = home.join(".gemini/tmp");
    names_in(&top).unwrap_or_default().into_iter().map(move |name| {
        let root = std::fs::read_to_string(top.join(&name).join(".project_root")).ok();
        (top.join(name), root.map(|it| it.trim_end().into()))
    })
}

impl Hooks for GeminiCli {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn folder(&self) -> Option<PathBuf> {
        facts::home()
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
        payload.has("timestamp") && payload.text("transcript_path").is_some_and(|path| path.contains("/.gemini/tmp/"))
    }

    /// In GitHub Actions, Gemini CLI passes only a few variables to its hooks, so the rest are read from its process.
    fn own_variables(&self, _payload: &Payload) -> Option<Variables> {
        let mut variables = variables_of(client_pid()?)?;
        (variables.get("GITHUB_SHA").is_some() || variables.text("SURFACE").as_deref() == Some("Github")).then(|| {
            variables.0.extend(Variables::of_this_process().0);
            variables
        })
    }

    /// Makes Gemini CLI's folder for the session, which it makes itself only for a plan. A transcript's name has only
    /// the start of the id, but this folder's has all of it, so the session can be resumed and donewatch stores no id.
    fn note_session(&self, payload: &Payload) {
        let id = payload.session_id().filter(|id| Uuid::try_parse(id).is_ok());
        let transcript = payload.text("transcript_path").map(|it| PathBuf::from(&*it));
        let project = transcript.as_deref().and_then(|it| it.parent().filter(|it| it.ends_with("chats"))?.parent());
        if let Some((project, id)) = project.zip(id) {
            let _ = std::fs::create_dir(project.join(&*id));
        }
    }
}

impl Client for GeminiCli {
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

impl Sessions for GeminiCli {
    fn labels(&self, home: &Path) -> Vec<Label> {
        let of_project = |(own, root): (PathBuf, Option<PathBuf>)| {
            let ids = names_in(&own).unwrap_or_default().into_iter().filter(|name| Uuid::try_parse(name).is_ok());
            ids.map(move |id| Label::in_folder(&FACTS, &id, root.clone()))
        };
        projects(home).flat_map(of_project).collect()
    }

    fn can_resume(&self, client_id: &str, folder: &Path) -> bool {
        let mut own = self.folder().into_iter().flat_map(|home| Vec::from_iter(projects(&home)));
        let chats =
            own.find(|(_, root)| root.as_deref() == Some(folder)).and_then(|it| names_in(&it.0.join("chats")).ok());
        chats.unwrap_or_default().iter().any(|name| name.contains(&format!("-{client_id:.8}.json")))
    }

    fn resume_command(&self, client_id: &str) -> String {
        format!("gemini --resume {client_id}")
    }

    fn session_of(&self, _home: &Path, process: ProcessId, _is_wanted: IsWanted) -> Option<OpenSession> {
        session_in(&FACTS, process, || match title_of(process, HEADLESS_FLAGS)?.chars().next()? {
            '✋' => Some(Sign::Permission),
            '✦' | '⏲' => Some(Sign::Busy),
            '◇' => Some(Sign::Idle),
            _ => None,
        })
    }
}

const TURN_LIMIT: i32 = 53;

pub fn read_line(conversation: &mut Conversation, line: &[u8]) {
    let message: Value = serde_json::from_slice(line).unwrap_or_default();
    match message["type"].as_str().unwrap_or_default() {
        "tool_use" => (conversation.has_reply, conversation.last_words) = (true, None),
        // An answer comes in pieces.
        "message" if message["role"] == "assistant" => {
            conversation.has_reply = true;
            conversation.last_words.get_or_insert_default().push_str(message["content"].as_str().unwrap_or_default());
        }
        "result" => {
            conversation.note_tokens(&message["stats"], ["input_tokens", "cached", "output_tokens"]);
            match message["status"] == "success" {
                true => conversation.turn_end = Some(TurnEnd::Finished),
                false => conversation.fail(message["error"]["message"].as_str().unwrap_or_default()),
            }
        }
        _ => {}
    }
}

/// Refines the turn's end from the exit code. After an API error that is the last eight bits of the HTTP status.
pub fn read_exit(conversation: &mut Conversation, code: i32) {
    let class = class_of_status(u64::from(code.unsigned_abs()) + 256);
    match conversation.turn_end {
        _ if code == TURN_LIMIT => conversation.turn_end = Some(TurnEnd::CutShort),
        Some(TurnEnd::ApiError(by_words)) => conversation.turn_end = Some(TurnEnd::ApiError(class.unwrap_or(by_words))),
        _ => {}
    }
}
