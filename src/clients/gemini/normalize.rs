//! Turns a hook's payload into a journal record. What is not named here is not kept.

use std::fs::DirEntry;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::facts::EVENTS;
use crate::clients::hooks::{WriteScope, common_envelope, is_from_the_gate};
use crate::clients::payload::Payload;
use crate::clients::process::{HEADLESS_FLAGS, caller, tool_shells};
use crate::core::record::{Envelope, Event, Notice, Prompt};
use crate::storage::journal::Key;

const WRITE_NOTHING: &str = "activate_skill ask_user complete_task enter_plan_mode exit_plan_mode get_internal_docs \
    glob google_web_search grep_search list_directory list_mcp_resources read_file read_many_files read_mcp_resource \
    update_topic web_fetch write_todos";

/// The prefix of the report that Gemini CLI writes to the temporary folder when a request fails,
/// just before the turn ends.
const ERROR_REPORT: &str = "gemini-client-error-Turn.run-sendMessageStream-";
const FRESH: Duration = Duration::from_secs(3);

#[derive(Deserialize)]
struct Details {
    r#type: String,
}

pub fn normalize(payload: &Payload, key: &Key) -> Option<Envelope> {
    let envelope = common_envelope(EVENTS, payload, key)?;
    Some(match envelope.event {
        // No event ends a call that was denied, so the next prompt does.
        Event::UserPromptSubmit => {
            let own = payload.prompt().filter(|it| is_its_own(it)).map(|_| Prompt::TaskNotification);
            Envelope { follows_answers: true, prompt: own.or(envelope.prompt), ..envelope }
        }
        Event::Notification => {
            let notice = match (payload.text("notification_type").as_deref(), payload.field::<Details>("details")) {
                (Some("ToolPermission"), Some(details)) if details.r#type == "ask_user" => Notice::ElicitationDialog,
                (Some("ToolPermission"), _) => Notice::PermissionPrompt,
                _ => Notice::Other,
            };
            Envelope { notice: Some(notice), ..envelope }
        }
        Event::Stop if has_failed(payload) => Envelope::bare(Event::StopFailure),
        Event::Stop => Envelope { may_go_on: true, ..envelope.with_shells(tool_shells("GEMINI_CLI_IN_SHELL", "1")) },
        _ => envelope,
    })
}

/// Whether Gemini CLI sent the prompt by itself: for the gate, or after an empty or unfinished answer.
fn is_its_own(prompt: &str) -> bool {
    is_from_the_gate(prompt) || prompt.starts_with("[System: You ") || prompt == "Please continue."
}

/// Whether an API error ended the turn, which in a terminal fires the ordinary Stop.
/// An error report belongs to this session if it quotes the session's prompt.
fn has_failed(payload: &Payload) -> bool {
    let is_fresh = |entry: &DirEntry| {
        entry.metadata().and_then(|file| file.modified()).is_ok_and(|time| time.elapsed().is_ok_and(|age| age < FRESH))
    };
    let is_its_own = |entry: DirEntry| {
        let start = String::from_iter(
            payload.prompt().unwrap_or_default().trim().chars().take_while(|letter| *letter != '\n').take(200),
        );
        std::fs::read_to_string(entry.path())
            .is_ok_and(|report| report.contains(Value::from(start).to_string().trim_matches('"')))
    };
    let has_a_report = || {
        let entries = std::env::temp_dir().read_dir().into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(ERROR_REPORT) && is_fresh(entry))
            .any(is_its_own)
    };
    let is_silent = payload.text("prompt_response").is_some_and(|text| text == "[no response text]");
    !caller(HEADLESS_FLAGS).is_unattended && (is_silent || has_a_report())
}

pub fn write_scope<'a>(payload: &Payload<'a>) -> Option<WriteScope<'a>> {
    WriteScope::of(payload, &[("replace", "file_path"), ("write_file", "file_path")], WRITE_NOTHING)
}
