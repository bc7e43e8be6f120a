//! The part of an envelope that Codex, Qwen Code and Gemini CLI give alike. What is not named here is not kept.

use super::payload::Payload;
use crate::core::record::{Envelope, Event, Prompt, StartSource, Tool};
use crate::core::words::SEND_BACK;
use crate::storage::journal::Key;

/// The tools by which these clients ask a question or present a plan, and donewatch's names for them.
const KNOWN_TOOLS: [(&str, &str); 2] = [("ask_user_question", "AskUserQuestion"), ("exit_plan_mode", "ExitPlanMode")];

/// Qwen Code and Gemini CLI hand it to the agent as a prompt, joined with what other hooks have said.
pub fn is_from_the_gate(prompt: &str) -> bool {
    prompt.lines().any(|line| line.starts_with("donewatch: ") && line.ends_with(SEND_BACK))
}

pub fn common_envelope(events: &[(&str, Event, u64)], payload: &Payload, key: &Key) -> Option<Envelope> {
    let name = payload.text("hook_event_name")?;
    let mut envelope = Envelope::bare(events.iter().find(|(its, ..)| *its == name)?.1);
    envelope.agent = payload.text("agent_id").map(|id| key.tag(&id));
    envelope.tool = payload.text("tool_name").map(|name| {
        Tool::from(KNOWN_TOOLS.iter().find(|(its, _)| *its == name).map_or(&*name, |(_, ours)| ours).to_owned())
    });
    match envelope.event {
        Event::SessionStart => {
            envelope.source = payload.text("source").map(|it| it.parse().unwrap_or(StartSource::Other))
        }
        Event::UserPromptSubmit => envelope.prompt = payload.prompt().map(|text| Prompt::Text(key.tag(&text))),
        Event::Stop => {
            envelope.continued = payload.field("stop_hook_active").unwrap_or_default();
            envelope.planning = payload.text("permission_mode").is_some_and(|mode| mode == "plan");
        }
        _ => {}
    }
    Some(envelope)
}
