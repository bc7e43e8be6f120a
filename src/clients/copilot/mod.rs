//! GitHub Copilot CLI.

mod facts;
mod normalize;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use facts::{FACTS, HEADLESS, HOOKS};
use serde_json::{Value, json};

use crate::clients::facts::Facts;
use crate::clients::hooks::{Caller, Reply, WriteScope};
use crate::clients::interface::{Client, Hooks, Installer, IsWanted, Launcher, Sessions};
use crate::clients::launch::{Conversation, Launch, TurnEnd};
use crate::clients::payload::Payload;
use crate::clients::process::{caller, footer_of, session_in};
use crate::clients::session::{Label, OpenSession, Sign};
use crate::core::record::{Envelope, Event, ProcessId};
use crate::platform::files::names_in;
use crate::storage::config::variable;
use crate::storage::journal::{Key, Store};

pub struct Copilot;

impl Hooks for Copilot {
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
        payload.tool_input("mode").is_some_and(|mode| mode == "async")
    }

    /// A subagent's events carry its own id as the session id, so its parent is taken as the lead.
    fn caller(&self, payload: &Payload) -> Caller {
        let lead = payload.text("parent_agent_id").filter(|parent| Some(parent) != self.session_id(payload).as_ref());
        Caller { lead: lead.map(String::from), ..caller(HEADLESS) }
    }

    fn session_id<'a>(&self, payload: &Payload<'a>) -> Option<Cow<'a, str>> {
        payload.session_id().or_else(|| payload.text("sessionId"))
    }

    fn has_sent(&self, payload: &Payload) -> bool {
        (payload.has("timestamp") || payload.has("sessionId")) && variable("COPILOT_CLI").is_some()
    }

    fn ignores(&self, payload: &Payload, event: Event) -> bool {
        normalize::tells_nothing(payload, event)
    }

    /// Copilot never shows a hook's message to the user, so notices are left out.
    fn answer(&self, Reply { context, send_back, refusal, .. }: Reply) -> Option<String> {
        let block = send_back.map(|reason| json!({"decision": "block", "reason": reason}));
        let denial = refusal.map(|reason| json!({"permissionDecision": "deny", "permissionDecisionReason": reason}));
        block.or(denial).or(context.map(|text| json!({"additionalContext": text}))).map(|answer| answer.to_string())
    }
}

impl Client for Copilot {
    fn installer(&self) -> &dyn Installer {
        &HOOKS
    }

    fn sessions(&self) -> &dyn Sessions {
        self
    }

    fn launcher(&self) -> &dyn Launcher {
        self
    }
}

impl Sessions for Copilot {
    fn labels(&self, home: &Path) -> Vec<Label> {
        names_in(&home.join("session-state"))
            .unwrap_or_default()
            .iter()
            .map(|id| Label::in_folder(&FACTS, id, None))
            .collect()
    }

    /// Copilot can resume a session from any folder.
    fn can_resume(&self, client_id: &str, _folder: &Path) -> bool {
        self.folder().is_some_and(|home| home.join("session-state").join(client_id).is_dir())
    }

    fn resume_command(&self, client_id: &str) -> String {
        format!("copilot --resume {client_id}")
    }

    /// No hook reports an approval, a denial or an Esc, so this reads the hints at the bottom of Copilot's tmux pane.
    fn session_of(&self, _home: &Path, process: ProcessId, _is_wanted: IsWanted) -> Option<OpenSession> {
        session_in(&FACTS, process, || match footer_of(process, HEADLESS)? {
            footer if footer.contains("esc interrupt") => Some(Sign::Busy),
            footer => footer.contains("/ commands").then_some(Sign::Idle),
        })
    }
}

impl Launcher for Copilot {
    fn add_arguments(&self, command: &mut Command, launch: &Launch, _store: &Store) -> Result<()> {
        command.args(["--output-format", "json"]).args(launch.session_arguments()).args(&launch.command.arguments);
        Ok(())
    }

    fn read_line(&self, conversation: &mut Conversation, line: &[u8]) {
        let message: Value = serde_json::from_slice(line).unwrap_or_default();
        let data = &message["data"];
        match message["type"].as_str().unwrap_or_default() {
            "assistant.message" => {
                (conversation.has_reply, conversation.last_words) = (true, data["content"].as_str().map(Into::into))
            }
            "session.error" => conversation.fail(data["message"].as_str().unwrap_or_default()),
            "result" if message["exitCode"] == 0 => conversation.turn_end = Some(TurnEnd::Finished),
            "result" => _ = conversation.turn_end.get_or_insert(TurnEnd::CutShort),
            _ => {}
        }
    }
}
