//! Turns a hook's payload into a journal record. What is not named here is not kept.

use serde_json::Value;

use super::facts::EVENTS;
use crate::clients::hooks::{WriteScope, common_envelope, is_from_the_gate};
use crate::clients::launch::class_of_message;
use crate::clients::payload::Payload;
use crate::core::record::{Envelope, ErrorClass, Event, Notice, Prompt, Tasks};
use crate::storage::journal::Key;

const WRITE_NOTHING: &str = "glob grep list lsp question read skill task todoread todowrite webfetch websearch";

pub fn normalize(payload: &Payload, key: &Key) -> Option<Envelope> {
    let envelope = common_envelope(EVENTS, payload, key)?;
    let error: Value = payload.field("error").unwrap_or_default();
    let notice = |notice| Envelope { notice: Some(notice), ..Envelope::bare(Event::Notification) };
    Some(match &*payload.text("hook_event_name")? {
        "chat.message" if payload.prompt().is_some_and(|prompt| is_from_the_gate(&prompt)) => {
            Envelope { prompt: Some(Prompt::TaskNotification), ..envelope }
        }
        "permission.asked" => notice(Notice::PermissionPrompt),
        "question.asked" => notice(Notice::ElicitationDialog),
        "permission.replied" if payload.text("reply").is_some_and(|reply| reply == "reject") => {
            Envelope::bare(Event::Interrupt)
        }
        "permission.replied" | "question.replied" => notice(Notice::Answered),
        "session.status" => notice(Notice::Busy),
        "session.error" if error["name"] == "MessageAbortedError" => Envelope::bare(Event::Interrupt),
        "session.error" => Envelope { error: Some(class_of(&error)), ..envelope },
        "session.idle" => {
            Envelope { ends_any_turn: true, counts_agents: true, tasks: Some(Tasks::default()), ..envelope }
        }
        _ => envelope,
    })
}

pub fn class_of(error: &Value) -> ErrorClass {
    let (message, status) =
        (error["data"]["message"].as_str().unwrap_or_default(), error["data"]["statusCode"].as_u64());
    match error["name"].as_str() {
        Some("ProviderAuthError") => ErrorClass::AuthenticationFailed,
        Some("MessageOutputLengthError") => ErrorClass::MaxOutputTokens,
        _ => class_of_message(&format!("{} {message}", status.unwrap_or_default())),
    }
}

pub fn write_scope<'a>(payload: &Payload<'a>) -> Option<WriteScope<'a>> {
    WriteScope::of(payload, &[("edit", "filePath"), ("write", "filePath")], WRITE_NOTHING)
}
