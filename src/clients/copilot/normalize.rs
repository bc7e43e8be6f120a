//! Turns a hook's payload into a journal record. What is not named here is not kept.

use std::borrow::Cow;
use std::path::PathBuf;

use serde_json::Value;

use super::facts::{EVENTS, HOOKS, SESSION_VARIABLE};
use crate::clients::hooks::{WriteScope, common_envelope, is_from_the_gate};
use crate::clients::launch::class_of_message;
use crate::clients::payload::Payload;
use crate::clients::process::tool_shells;
use crate::core::record::{Envelope, Event, Notice, Prompt, StartSource, Tasks};
use crate::storage::config::variable;
use crate::storage::journal::Key;

const WRITE_NOTHING: &str = "Agent AskUserQuestion Glob Grep Read WebFetch WebSearch list_agents list_bash read_agent read_bash report_intent skill sql";

/// Whether the hook was started by one of Copilot's own entries, and not by one of Claude Code's.
fn is_own_entry() -> bool {
    std::env::args_os().any(|argument| argument == "--client")
}

pub fn normalize(payload: &Payload, key: &Key) -> Option<Envelope> {
    let says = |field, value| payload.text(field).is_some_and(|text| text == value);
    let Some(envelope) = common_envelope(EVENTS, payload, key) else {
        // Copilot's SubagentStart and PermissionRequest payloads have no event name.
        let event = if payload.has("agentName") { Event::SubagentStart } else { Event::PermissionRequest };
        return Some(Envelope { agent: payload.text("agent_id").map(|id| key.tag(&id)), ..Envelope::bare(event) });
    };
    Some(match envelope.event {
        Event::SessionStart if says("source", "new") => Envelope { source: Some(StartSource::Startup), ..envelope },
        // No event ends a call that was denied, so the user's next prompt does.
        Event::UserPromptSubmit => {
            let is_its_own =
                |prompt: &Cow<str>| prompt.starts_with("<system_notification>") || is_from_the_gate(prompt);
            let own = payload.prompt().filter(is_its_own).map(|_| Prompt::TaskNotification);
            Envelope { follows_answers: own.is_none(), prompt: own.or(envelope.prompt), ..envelope }
        }
        Event::Notification => {
            let notice = payload.text("notification_type").map(|name| match &*name {
                name if name.starts_with("shell_") || ["agent_idle", "agent_completed"].contains(&name) => {
                    Notice::Information
                }
                name => name.parse().unwrap_or(Notice::Other),
            });
            Envelope { notice, ..envelope }
        }
        Event::StopFailure => {
            let error: Value = payload.field("error").unwrap_or_default();
            Envelope { error: Some(class_of_message(error["message"].as_str().unwrap_or_default())), ..envelope }
        }
        // Claude Code's entries have no event for Copilot's errors, so the session's end stands in for one.
        Event::SessionEnd if says("reason", "error") && !is_own_entry() => Envelope::bare(Event::StopFailure),
        Event::Stop => {
            // Without this variable Copilot's process is not known, and only its tool calls can show what still runs.
            let shells =
                variable("COPILOT_LOADER_PID").and(payload.session_id()).map(|id| tool_shells(SESSION_VARIABLE, &id));
            Envelope {
                tasks: shells.map(|shells| Tasks { shell: shells.len() as u32, ..Tasks::default() }),
                counts_agents: true,
                ..envelope
            }
        }
        _ => envelope,
    })
}

pub fn tells_nothing(payload: &Payload, event: Event) -> bool {
    let says = |field, value| payload.text(field).is_some_and(|text| text == value);
    let is_doubled = if is_own_entry() {
        HOOKS.is_doubled()
    } else {
        HOOKS.installed(&PathBuf::from(variable("COPILOT_PROJECT_DIR").unwrap_or_default())).next().is_some()
    };
    is_doubled
        || event == Event::PermissionRequest
        || (event == Event::StopFailure && payload.has("error_context") && !says("error_context", "model_call"))
        // With no terminal, Copilot sends this SessionEnd after each turn, while a subagent may still be at work.
        || (event == Event::SessionEnd && says("reason", "complete"))
}

pub fn write_scope<'a>(payload: &Payload<'a>) -> Option<WriteScope<'a>> {
    WriteScope::of(payload, &[("Write", "path"), ("Edit", "path")], WRITE_NOTHING)
}
