//! OpenCode, through a plugin.

mod facts;
mod normalize;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use facts::{FACTS, PLUGIN};
use serde_json::Value;

use crate::clients::facts::{Facts, folder_from};
use crate::clients::hooks::{Caller, Reply, WriteScope};
use crate::clients::interface::{Client, Hooks, Installer, IsWanted, Launcher, Sessions};
use crate::clients::launch::{Conversation, Launch, TurnEnd};
use crate::clients::payload::Payload;
use crate::clients::process::{CommandLine, caller, session_in};
use crate::clients::session::{Label, OpenSession};
use crate::core::record::{Cost, Envelope, Event, Measure, ProcessId};
use crate::platform::files::{keep_the_newest, names_in, replace};
use crate::storage::config::variable;
use crate::storage::journal::{Key, Store};

const HEADLESS: &[&str] = &["run"];
/// The folder, below the client's own, in which the hook leaves an empty file named after each session's id.
/// OpenCode itself keeps its sessions in a database.
const IDS: &str = "opencode/donewatch-sessions";
const MAX_IDS: usize = 2_000;

pub struct OpenCode;

impl Hooks for OpenCode {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn folder(&self) -> Option<PathBuf> {
        folder_from(FACTS.folder_variable, ".local/share")
    }

    fn envelope(&self, payload: &Payload, key: &Key) -> Option<Envelope> {
        normalize::normalize(payload, key)
    }

    fn write_scope<'a>(&self, payload: &Payload<'a>) -> Option<WriteScope<'a>> {
        normalize::write_scope(payload)
    }

    fn leaves_a_shell_running(&self, _payload: &Payload) -> bool {
        false
    }

    fn caller(&self, payload: &Payload) -> Caller {
        Caller { lead: payload.text("lead").map(String::from), ..caller(HEADLESS) }
    }

    /// `opencode run` puts quotes around a prompt of several words.
    fn prompt<'a>(&self, payload: &Payload<'a>) -> Option<Cow<'a, str>> {
        let prompt = payload.prompt()?;
        let inner = prompt
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
            .filter(|_| self.caller(payload).is_unattended);
        Some(inner.map(|inner| inner.replace("\\\"", "\"")).map_or(prompt.clone(), Cow::Owned))
    }

    /// With no terminal OpenCode refuses each permission request by itself, so such a request is no wait.
    fn ignores(&self, payload: &Payload, _event: Event) -> bool {
        let is_named = |name| payload.text("hook_event_name").is_some_and(|event| event == name);
        let status: Option<Value> = payload.field("status");
        PLUGIN.is_doubled()
            || (is_named("session.status")
                && (payload.has("lead") || status.is_none_or(|status| status["type"] != "busy")))
            || (is_named("permission.asked") && self.caller(payload).is_unattended)
    }

    fn note_session(&self, payload: &Payload) {
        let is_plain = |id: &Cow<str>| {
            id.starts_with("ses_") && id.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        };
        if let Some((home, id)) = self.folder().zip(payload.session_id().filter(is_plain)) {
            let _ = replace(&home.join(IDS).join(&*id), b"").and_then(|()| keep_the_newest(&home.join(IDS), MAX_IDS));
        }
    }

    /// `opencode run` exits at the end of its turn, so nothing can be sent back to it.
    fn answer(&self, reply: Reply) -> Option<String> {
        let pid = variable("OPENCODE_PID").and_then(|pid| pid.to_str()?.parse().ok());
        let is_headless = pid.is_some_and(|pid| CommandLine::of(pid).has(HEADLESS[0]));
        Reply { send_back: reply.send_back.filter(|_| !is_headless), ..reply }.in_the_usual_form()
    }
}

impl Client for OpenCode {
    fn installer(&self) -> &dyn Installer {
        &PLUGIN
    }

    fn sessions(&self) -> &dyn Sessions {
        self
    }

    fn launcher(&self) -> &dyn Launcher {
        self
    }
}

impl Sessions for OpenCode {
    fn labels(&self, home: &Path) -> Vec<Label> {
        names_in(&home.join(IDS)).unwrap_or_default().iter().map(|id| Label::in_folder(&FACTS, id, None)).collect()
    }

    fn can_resume(&self, client_id: &str, _folder: &Path) -> bool {
        self.folder().is_some_and(|home| home.join(IDS).join(client_id).exists())
    }

    fn resume_command(&self, client_id: &str) -> String {
        format!("opencode --session {client_id}")
    }

    fn session_of(&self, _home: &Path, process: ProcessId, _is_wanted: IsWanted) -> Option<OpenSession> {
        session_in(&FACTS, process, || None)
    }
}

impl Launcher for OpenCode {
    fn add_arguments(&self, command: &mut Command, launch: &Launch, _store: &Store) -> Result<()> {
        command.env_remove(FACTS.session_variables[0]).args(["run", "--format", "json"]);
        command
            .args(launch.resumes.then(|| ["--session", launch.id_to_resume()]).into_iter().flatten())
            .args(&launch.command.arguments);
        Ok(())
    }

    fn read_line(&self, conversation: &mut Conversation, line: &[u8]) {
        let message: Value = serde_json::from_slice(line).unwrap_or_default();
        let (part, error) = (&message["part"], &message["error"]);
        conversation.own_id = conversation.own_id.take().or(message["sessionID"].as_str().map(Into::into));
        match message["type"].as_str().unwrap_or_default() {
            "step_start" => conversation.turn_end = None,
            "text" => conversation.last_words = part["text"].as_str().map(Into::into),
            "step_finish" => {
                let amount = |place: &str| part.pointer(place).and_then(Value::as_f64).unwrap_or_default();
                let used = [
                    (Measure::InputTokens, amount("/tokens/input")),
                    (Measure::OutputTokens, amount("/tokens/output") + amount("/tokens/reasoning")),
                    (Measure::CacheReadTokens, amount("/tokens/cache/read")),
                    (Measure::CacheCreationTokens, amount("/tokens/cache/write")),
                    (Measure::CostNanoUsd, amount("/cost") * Cost::PER_USD),
                ];
                used.into_iter()
                    .for_each(|(measure, amount)| *conversation.consumed.entry(measure).or_default() += amount as u64);
                conversation.has_reply = true;
            }
            "error" => {
                conversation.turn_end = Some(TurnEnd::ApiError(normalize::class_of(error)));
                conversation.last_words = error["data"]["message"].as_str().map(Into::into);
            }
            _ => {}
        }
    }
}
