//! What passes between a client and its hook. What is not named here or in a client's own folder is not kept.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use super::payload::Payload;
use crate::core::record::{Envelope, Event, Model, Prompt, StartSource, Tool};
use crate::core::words::SEND_BACK;
use crate::storage::journal::Key;

/// Where a tool call can write.
pub enum WriteScope<'a> {
    File(Cow<'a, str>),
    AnyFile,
}

impl<'a> WriteScope<'a> {
    /// Returns what the payload's tool can write, or `None` for a tool in `write_nothing`.
    /// `editors` pairs each editing tool with the field that names its file. Any other tool may write any file.
    pub(super) fn of(payload: &Payload<'a>, editors: &[(&str, &str)], write_nothing: &str) -> Option<Self> {
        let tool = payload.text("tool_name").filter(|tool| write_nothing.split(' ').all(|it| it != tool))?;
        let field = editors.iter().find(|(editor, _)| *editor == tool);
        Some(field.and_then(|(_, field)| payload.tool_input(field)).map_or(Self::AnyFile, Self::File))
    }
}

/// The client that has started this hook.
pub struct Caller {
    pub pid: Option<u32>,
    /// The client says that nobody attends it.
    pub is_unattended: bool,
    /// The client has no terminal, but a person can attach one.
    pub is_detached: bool,
    /// For a teammate in a process of its own, the id of its lead's session.
    pub lead: Option<String>,
}

/// The session that a new session may continue.
#[derive(Debug, Clone, PartialEq)]
pub enum Predecessor {
    /// The session that has this id in the client.
    Named(String),
    /// The session that the same process had before.
    InProcess,
    /// The session that the same process had before, but only if it ended at a plan.
    InProcessAtAPlan,
}

#[derive(Default)]
pub struct Reply {
    /// A message for the user.
    pub notice: Option<String>,
    /// Text that the agent gets beside a prompt.
    pub context: Option<String>,
    /// Text that goes back to the agent, whose turn then continues.
    pub send_back: Option<String>,
    /// Tells the agent why its tool call does not run.
    pub refusal: Option<String>,
    /// Answers the user's prompt, which then does not reach the model.
    pub answer_to_the_prompt: Option<String>,
}

impl Reply {
    /// Formats the reply for Claude Code and the clients that copy its format. Returns `None` for an empty reply.
    pub fn in_the_usual_form(self) -> Option<String> {
        let Self { notice, context, send_back, refusal, answer_to_the_prompt } = self;
        let denial = refusal.as_ref().map(|reason| json!({"hookEventName": Event::PreToolUse, "permissionDecision": "deny", "permissionDecisionReason": reason}));
        let specific =
            context.map(|text| json!({"hookEventName": Event::UserPromptSubmit, "additionalContext": text})).or(denial);
        // A prompt that is only blocked goes back into the input box, where the next one would be typed after it.
        let ends_the_prompt = answer_to_the_prompt
            .clone()
            .map(|text| [("continue".to_owned(), false.into()), ("stopReason".into(), text.into())]);
        let blocks = send_back
            .or(refusal)
            .or(answer_to_the_prompt)
            .into_iter()
            .flat_map(|reason| [("decision", "block".into()), ("reason", reason)]);
        let fields = notice
            .map(|text| ("systemMessage", text))
            .into_iter()
            .chain(blocks)
            .map(|(name, text)| (name, text.into()));
        let answer = Map::from_iter(
            fields
                .chain(specific.map(|value| ("hookSpecificOutput", value)))
                .map(|(name, value)| (name.to_owned(), value))
                .chain(ends_the_prompt.into_iter().flatten()),
        );
        (!answer.is_empty()).then(|| Value::Object(answer).to_string())
    }
}

/// Maps other clients' tools that ask a question or present a plan to donewatch's names for them.
const KNOWN_TOOLS: [(&str, &str); 3] =
    [("question", "AskUserQuestion"), ("ask_user_question", "AskUserQuestion"), ("exit_plan_mode", "ExitPlanMode")];

/// Whether a prompt holds the gate's message.
/// Qwen Code and Gemini CLI hand that message to the agent as a prompt, joined with what other hooks have said.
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
            envelope.source = payload.text("source").map(|it| it.parse().unwrap_or(StartSource::Other));
            envelope.model = payload.text("model").and_then(|name| Model::named(&name));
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
