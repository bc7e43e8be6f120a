//! Turns a hook's payload into a journal record. What is not named here is not kept.

use chrono::DateTime;
use serde_json::Value;

use super::facts::EVENTS;
use crate::clients::hooks::{WriteScope, common_envelope, is_from_the_gate};
use crate::clients::payload::Payload;
use crate::clients::process::tool_shells;
use crate::core::record::{Envelope, ErrorClass, Event, Notice, Prompt, Tasks, Wakeup};
use crate::storage::journal::Key;

const WRITE_NOTHING: &str = "agent ask_user_question cron_create cron_delete cron_list enter_plan_mode exit_plan_mode \
    get_goal glob grep_search list_agents list_directory lsp read_file read_mcp_resource send_message skill todo_write \
    tool_search update_goal web_fetch web_search zoom_image";
const MAX_WAKEUPS: usize = 64;

pub fn normalize(payload: &Payload, key: &Key) -> Option<Envelope> {
    let mut envelope = common_envelope(EVENTS, payload, key)?;
    match envelope.event {
        Event::UserPromptSubmit if payload.text("submitted_prompt").is_none() => {
            envelope.prompt = payload
                .prompt()
                .filter(|it| is_from_the_gate(it))
                .map(|_| Prompt::TaskNotification)
                .or(envelope.prompt);
        }
        // PreToolUse comes only once the dialogs of its batch are answered.
        Event::PreToolUse => envelope.follows_answers = true,
        Event::StopFailure => {
            envelope.error = payload.text("error").map(|it| it.parse().unwrap_or(ErrorClass::Unknown))
        }
        Event::Notification => {
            envelope.notice = payload.text("notification_type").map(|name| match &*name {
                // This notification is the only sign of a denial or an Esc.
                "idle_prompt" => Notice::TurnOver,
                "auth_success" => Notice::Information,
                name => name.parse().unwrap_or(Notice::Other),
            });
            envelope.tasks = (envelope.notice == Some(Notice::TurnOver)).then(shells);
        }
        Event::Stop => {
            let list = |name| payload.field::<Vec<Value>>(name).unwrap_or_default().into_iter();
            let is_over = |it: &Value| matches!(it["status"].as_str(), Some("completed" | "failed" | "cancelled"));
            let subagent = list("background_tasks").filter(|it| !is_over(it)).count() as u32;
            // `background_tasks` lists no shells, so they are counted from the processes.
            // The end of a shell starts a turn, whose Stop counts them again.
            envelope.tasks = Some(Tasks { subagent, ..shells() });
            envelope.wakeups = Some(list("crons").take(MAX_WAKEUPS).map(|cron| wakeup(&cron, key)).collect());
        }
        _ => {}
    }
    Some(envelope)
}

fn shells() -> Tasks {
    Tasks { shell: tool_shells("QWEN_CODE", "1").len() as u32, ..Tasks::default() }
}

fn wakeup(cron: &Value, key: &Key) -> Wakeup {
    Wakeup {
        due: cron["next_run"].as_str().and_then(|it| Some(DateTime::parse_from_rfc3339(it).ok()?.timestamp_millis())),
        recurring: cron["recurring"] == true,
        prompt: cron["prompt"].as_str().map(|it| key.tag(it)),
    }
}

pub fn write_scope<'a>(payload: &Payload<'a>) -> Option<WriteScope<'a>> {
    WriteScope::of(
        payload,
        &[("edit", "file_path"), ("write_file", "file_path"), ("notebook_edit", "notebook_path")],
        WRITE_NOTHING,
    )
}
