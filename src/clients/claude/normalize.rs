//! Turns a hook's payload into a journal record. This is the privacy boundary: what is not named here is not kept.

use std::str::FromStr;

use chrono::Utc;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::usage_limit::usage_limit;
use crate::clients::hooks::WriteScope;
use crate::clients::payload::{Payload, Text, lenient};
use crate::clients::servers::is_a_server_line;
use crate::core::record::{
    Envelope, ErrorClass, Event, Millis, Model, Notice, Prompt, StartSource, Tag, Tasks, Tool, Wakeup,
};
use crate::platform::local_zone;
use crate::storage::journal::Key;

pub const FIELDS: &[&str] = &[
    "session_id",
    "hook_event_name",
    "cwd",
    "agent_id",
    "agent_type",
    "teammate_name",
    "to",
    "skill",
    "args",
    "mode",
    "action",
    "permission_mode",
    "last_assistant_message",
    "tool_name",
    "tool_input",
    "file_path",
    "notebook_path",
    "run_in_background",
    "error",
    "notification_type",
    "source",
    "model",
    "trigger",
    "prompt",
    "stop_hook_active",
    "background_tasks",
    "session_crons",
    // These fields show which client sent the payload.
    "cursor_version",
    "sessionId",
    "timestamp",
    "transcript_path",
    "turn_id",
];

const MAX_WAKEUPS: usize = 64;
const MAX_JOBS: usize = 64;

/// A Stop lists only the first 1,000 UTF-16 units of a wake-up's prompt, so no more than this is compared.
const COMPARED_UNITS: usize = 900;

/// Makes the envelope for a payload. Returns `None` for an event that donewatch does not know.
pub fn normalize(payload: &Payload, key: &Key) -> Option<Envelope> {
    let event: Event = payload.text("hook_event_name")?.parse().ok()?;
    let mut envelope = Envelope::bare(event);
    envelope.agent = payload.text("agent_id").map(|id| key.tag(&id));
    let says = |field, value| payload.text(field).is_some_and(|text| text == value);
    match event {
        Event::PreToolUse | Event::PostToolUse | Event::PostToolUseFailure | Event::PermissionRequest => {
            envelope.tool = payload.text("tool_name").map(|name| Tool::from(name.into_owned()));
            if event == Event::PostToolUse && says("tool_name", "SendMessage") {
                envelope.teammate = payload.tool_input("to").map(|name| teammate_tag(&name, key));
            }
        }
        Event::SessionStart => {
            envelope.source = known(payload, "source", StartSource::Other);
            envelope.model = payload.text("model").and_then(|name| Model::named(&name));
        }
        Event::Notification => envelope.notice = payload.text("notification_type").map(|name| notice(&name)),
        Event::StopFailure => {
            envelope.error = known(payload, "error", ErrorClass::Other);
            let message = payload.text("last_assistant_message").filter(|_| says("error", "rate_limit"));
            envelope.limit = message.and_then(|it| usage_limit(&it, Utc::now().with_timezone(&local_zone())));
        }
        Event::TeammateIdle => envelope.teammate = payload.text("teammate_name").map(|name| teammate_tag(&name, key)),
        // After the user accepts a URL, the dialog stays open until the sign-in in the browser is done.
        Event::ElicitationResult => envelope.continued = says("mode", "url") && says("action", "accept"),
        Event::PreCompact => envelope.manual = says("trigger", "manual"),
        Event::UserPromptSubmit => {
            envelope.prompt = payload.prompt().map(|text| match text.trim_start().starts_with("<task-notification>") {
                true => Prompt::TaskNotification,
                false => Prompt::Text(prompt_tag(&text, key)),
            });
        }
        Event::Stop => {
            envelope.continued = payload.field("stop_hook_active").unwrap_or_default();
            envelope.planning = says("permission_mode", "plan");
            envelope.tasks = payload.field("background_tasks").map(|list| count_tasks(list, key, &mut envelope.jobs));
            envelope.wakeups = payload.field("session_crons").map(|crons| wakeups(crons, key));
        }
        _ => {}
    }
    Some(envelope)
}

fn known<T: FromStr>(payload: &Payload, field: &str, other: T) -> Option<T> {
    Some(payload.text(field)?.parse().unwrap_or(other))
}

fn notice(name: &str) -> Notice {
    match name {
        "elicitation_url_dialog" => Notice::ElicitationDialog,
        "auth_success" | "agent_completed" | "plugin_notification" | "quota_auto_resume_disabled" => {
            Notice::Information
        }
        _ => name.parse().unwrap_or(Notice::Other),
    }
}

fn teammate_tag(address: &str, key: &Key) -> Tag {
    key.tag(&address.split('@').next().unwrap_or_default().to_lowercase())
}

fn prompt_tag(prompt: &str, key: &Key) -> Tag {
    key.tag(&String::from_utf16_lossy(&Vec::from_iter(prompt.trim().encode_utf16().take(COMPARED_UNITS))))
}

/// An entry of `background_tasks` or `session_crons`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry<'a> {
    #[serde(borrow)]
    r#type: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    command: Option<&'a RawValue>,
    status: Option<&'a RawValue>,
    recurring: Option<&'a RawValue>,
    prompt: Option<&'a RawValue>,
    next_fire_at: Option<&'a RawValue>,
}

/// Parses the entries of a list. A malformed entry still counts, since work may be pending.
fn entries(list: Vec<&RawValue>) -> impl Iterator<Item = Entry<'_>> {
    list.into_iter().map(|entry| lenient(Some(entry)).unwrap_or_default())
}

/// Counts the tasks that still run, and adds to `jobs` the id of each monitor and each shell that is no server.
fn count_tasks(list: Vec<&RawValue>, key: &Key, jobs: &mut Vec<Tag>) -> Tasks {
    let mut tasks = Tasks::default();
    for entry in entries(list) {
        if matches!(lenient(entry.status), Some("completed" | "failed" | "killed" | "stopped")) {
            continue;
        }
        let (kind, is_a_server) =
            (lenient(entry.r#type), lenient(entry.command).is_some_and(|Text(line)| is_a_server_line(&line)));
        if (kind == Some("monitor") || (kind == Some("shell") && !is_a_server)) && jobs.len() < MAX_JOBS {
            jobs.extend(lenient(entry.id).map(|id| key.tag(id)));
        }
        *match kind {
            Some("shell") if is_a_server => &mut tasks.server,
            Some("shell") => &mut tasks.shell,
            Some("subagent") => &mut tasks.subagent,
            Some("monitor") => &mut tasks.monitor,
            Some("teammate") => &mut tasks.teammate,
            _ => &mut tasks.other,
        } += 1;
    }
    tasks
}

fn wakeups(list: Vec<&RawValue>, key: &Key) -> Vec<Wakeup> {
    let wakeup = |entry: Entry| Wakeup {
        due: lenient::<f64>(entry.next_fire_at).map(|due| due as Millis),
        recurring: lenient(entry.recurring).unwrap_or_default(),
        prompt: lenient(entry.prompt).map(|Text(prompt)| prompt_tag(&prompt, key)),
    };
    let mut wakeups: Vec<_> = entries(list).map(wakeup).collect();
    // The sort makes the limit drop the wake-ups that matter least: recurring ones, then those due last.
    wakeups.sort_by_key(|wakeup| (wakeup.recurring, wakeup.due));
    wakeups.truncate(MAX_WAKEUPS);
    wakeups
}

/// The tools that write no files. Any other tool, such as an MCP server's, may write.
/// The tools that start a subagent are listed because its calls fire hooks of their own.
const WRITE_NOTHING: &str = "Agent AskUserQuestion BashOutput CronCreate CronDelete CronList EnterPlanMode \
    ExitPlanMode Glob Grep KillShell LS LSP ListMcpResourcesTool Read ReadMcpResourceTool ScheduleWakeup SendMessage \
    Skill StructuredOutput Task TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoWrite ToolSearch \
    WebFetch WebSearch Workflow";

/// Returns what the payload's tool can write, or `None` for a tool that only reads.
pub fn write_scope<'a>(payload: &Payload<'a>) -> Option<WriteScope<'a>> {
    let editors =
        [("Edit", "file_path"), ("MultiEdit", "file_path"), ("Write", "file_path"), ("NotebookEdit", "notebook_path")];
    WriteScope::of(payload, &editors, WRITE_NOTHING)
}

pub fn leaves_a_shell_running(payload: &Payload) -> bool {
    payload.text("tool_name").is_some_and(|tool| tool == "Bash") && payload.tool_flag("run_in_background")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fuzz::{mangled, seeded};

    const STOP: &str = r#"{"session_id":"PRIVATE","hook_event_name":"Stop","agent_id":"PRIVATE","error":"PRIVATE",
        "background_tasks":[{"type":"PRIVATE","status":"running"}],"stop_hook_active":true,
        "session_crons":[{"prompt":"PRIVATE","next_fire_at":1.5,"recurring":false}],"more":{"a":[["PRIVATE"]]}}"#;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn fuzz_whatever_comes_the_envelope_holds_no_text_and_reads_back(bytes in mangled(STOP)) {
            if let Some(envelope) = normalize(&Payload::parse(&bytes, FIELDS).0, &Key::BLANK) {
                let stored = serde_json::to_string(&envelope)?;
                prop_assert!(!stored.contains("PRIV"), "{stored}");
                prop_assert_eq!(serde_json::from_str::<Envelope>(&stored)?, envelope);
            }
        }

        #[test]
        fn any_text_in_any_field_leaves_the_event_itself(text: String, event in prop::sample::select(<Event as strum::VariantArray>::VARIANTS)) {
            let mut payload = serde_json::json!({"hook_event_name": event});
            for field in ["prompt", "error", "source", "tool_name", "background_tasks", "session_crons", "trigger"] {
                payload[field] = text.clone().into();
            }
            let bytes = payload.to_string().into_bytes();
            prop_assert_eq!(normalize(&Payload::parse(&bytes, FIELDS).0, &Key::BLANK).map(|it| it.event), Some(event));
        }
    }
}
