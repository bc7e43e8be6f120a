//! What is kept of one hook event. This is an allowlist: no field can hold free text.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

use super::id::Tag;
use super::is_default;
use super::model::Model;
use super::presence::ProcessId;
use super::stamp::Millis;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    pub event: Event,
    /// The client's name, or `None` for the default client.
    #[serde(default, skip_serializing_if = "is_default")]
    pub client: Option<String>,
    /// The subagent that fired the event, or `None` for the main agent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub agent: Option<Tag>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool: Option<Tool>,
    /// Where the tool call can write. Only a call that can write files has a target.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Option<Target>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<ErrorClass>,
    /// Set when the error is a subscription's usage limit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limit: Option<UsageLimit>,
    /// The name of the teammate that went idle, or that a message is for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub teammate: Option<Tag>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub notice: Option<Notice>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Option<StartSource>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub prompt: Option<Prompt>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub model: Option<Model>,
    /// The background tasks that still run. `None` means that the client did not say, which differs from zero.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tasks: Option<Tasks>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wakeups: Option<Vec<Wakeup>>,
    /// The ids of the shells and monitors that `tasks` counts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub jobs: Vec<Tag>,
    /// The background commands that still run, and whose end no event will report.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shells: Vec<ProcessId>,
    /// The event proves that its agent has no dialog open, and that no earlier call waits for one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub follows_answers: bool,
    /// Marks a Stop that follows a Stop which a hook blocked, or an answer that leaves its dialog open.
    #[serde(default, skip_serializing_if = "is_default")]
    pub continued: bool,
    /// The client lists no subagents at a Stop, so they are counted from their own events.
    #[serde(default, skip_serializing_if = "is_default")]
    pub counts_agents: bool,
    /// The client also fires this Stop after an interrupt or an error, and it then means nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ends_any_turn: bool,
    /// After this Stop, the client may at once prompt the model again by itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub may_go_on: bool,
    /// At this Stop, the session is in a mode in which the agent may not write.
    #[serde(default, skip_serializing_if = "is_default")]
    pub planning: bool,
    /// The user asked for this compaction.
    #[serde(default, skip_serializing_if = "is_default")]
    pub manual: bool,
    /// A binding is on its way: the prompt names a task, or a contract may apply at this Stop.
    #[serde(default, skip_serializing_if = "is_default")]
    pub binds: bool,
    /// The prompt names no task, and new work gets the contract that applies in its folder.
    #[serde(default, skip_serializing_if = "is_default")]
    pub implies_task: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub unattended: bool,
    /// The session has no terminal, but a person can attach one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub detached: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub process: Option<ProcessId>,
}

impl Envelope {
    pub fn bare(event: Event) -> Self {
        Self { event, ..Self::default() }
    }

    pub fn with_shells(self, shells: Vec<ProcessId>) -> Self {
        Self { tasks: Some(Tasks { shell: shells.len() as u32, ..Tasks::default() }), shells, ..self }
    }

    /// Names the part of the event that donewatch did not recognise, if any.
    /// The client's own word is not kept, since it could be any text.
    pub fn unknown_part(&self) -> Option<&'static str> {
        let parts = [
            (self.notice == Some(Notice::Other), "a type of notification"),
            (self.error == Some(ErrorClass::Other), "a class of API error"),
            (self.source == Some(StartSource::Other), "a way for a session to start"),
        ];
        parts.into_iter().find_map(|(is_unknown, what)| is_unknown.then_some(what))
    }

    /// Converts an event of a teammate that has its own process into an event of a subagent of its lead.
    pub fn for_the_lead(self, teammate_session: Tag) -> Self {
        let event = match self.event {
            Event::SessionStart | Event::UserPromptSubmit => Event::SubagentStart,
            Event::Stop | Event::SessionEnd => Event::SubagentStop,
            other => other,
        };
        let Self { agent, tool, error, notice, teammate, .. } = self;
        Self { agent: agent.or(Some(teammate_session)), tool, error, notice, teammate, ..Self::bare(event) }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, Display, EnumString)]
#[cfg_attr(test, derive(strum::VariantArray))]
pub enum Event {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    PostToolBatch,
    PermissionRequest,
    #[default]
    Notification,
    Elicitation,
    ElicitationResult,
    Interrupt,
    Stop,
    StopFailure,
    SubagentStart,
    SubagentStop,
    TeammateIdle,
    PreCompact,
    SessionEnd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, EnumString, IntoStaticStr, EnumIter, Default)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ErrorClass {
    RateLimit,
    Overloaded,
    ServerError,
    AuthenticationFailed,
    OauthOrgNotAllowed,
    AccountOnHold,
    VerificationRequired,
    CloudCredentialError,
    BillingError,
    ModelNotFound,
    MaxOutputTokens,
    InvalidRequest,
    #[default]
    Unknown,
    #[serde(other)]
    Other,
}

impl ErrorClass {
    /// Whether the error blocks every session of the account.
    pub fn is_of_the_account(self) -> bool {
        use ErrorClass::*;
        matches!(
            self,
            AuthenticationFailed
                | OauthOrgNotAllowed
                | AccountOnHold
                | VerificationRequired
                | CloudCredentialError
                | BillingError
        )
    }

    /// Whether the error can go away with time.
    pub fn is_temporary(self) -> bool {
        matches!(self, Self::RateLimit | Self::Overloaded | Self::ServerError)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct UsageLimit {
    /// When the limit resets, in Unix time.
    pub resets_at: Option<Millis>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Notice {
    PermissionPrompt,
    IdlePrompt,
    ElicitationDialog,
    ElicitationResponse,
    ElicitationComplete,
    /// A session needs input: either this one, or another that its client lists.
    AgentNeedsInput,
    /// The usage limit has reset, and the client goes on by itself.
    QuotaAutoResumeFired,
    /// The usage limit has reset, and the client waits for a key.
    QuotaAutoResumeStale,
    /// The client is at its prompt. A turn that had no Stop was interrupted.
    #[strum(disabled)]
    TurnOver,
    #[strum(disabled)]
    Answered,
    /// The model is at work, so a denial has not ended the turn.
    #[strum(disabled)]
    Busy,
    /// `shells` holds the background commands that still run, and `tasks` may count servers.
    #[strum(disabled)]
    #[serde(alias = "shells_ended")]
    Jobs,
    /// A notification that is known to ask nothing of the user.
    Information,
    #[serde(other)]
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StartSource {
    Startup,
    Resume,
    Clear,
    Fork,
    Compact,
    #[serde(other)]
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prompt {
    TaskNotification,
    /// The hash of a typed prompt or a scheduled wake-up. Only a match with a `Wakeup` tells the two apart.
    Text(Tag),
}

/// Where a tool call can write, as keyed hashes of paths.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub tree: Tag,
    /// The one file that the call writes, or `None` if it can write any file, as a shell can.
    #[serde(default, skip_serializing_if = "is_default")]
    pub file: Option<Tag>,
    /// The command keeps running after the call has returned.
    #[serde(default, skip_serializing_if = "is_default")]
    pub in_background: bool,
}

/// Background tasks that still run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tasks {
    pub shell: u32,
    /// The number of shells that never end by themselves, such as a dev server or a file watcher.
    #[serde(skip_serializing_if = "is_default")]
    pub server: u32,
    pub subagent: u32,
    pub monitor: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub teammate: u32,
    pub other: u32,
}

impl Tasks {
    pub fn any(self) -> bool {
        self != Self::default()
    }

    pub fn has_agents(self) -> bool {
        self.subagent > 0 || self.teammate > 0
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wakeup {
    /// When the wake-up fires, in Unix time.
    pub due: Option<Millis>,
    pub recurring: bool,
    pub prompt: Option<Tag>,
}

/// A tool's name, if it is a short identifier, and `other` if not.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Tool(String);

impl Tool {
    const MAX_LEN: usize = 96;

    /// Whether the tool asks the user a question. Other clients' names for such a tool are mapped to this one.
    pub fn asks_a_question(&self) -> bool {
        self.0 == "AskUserQuestion"
    }

    pub fn presents_a_plan(&self) -> bool {
        self.0 == "ExitPlanMode"
    }
}

impl From<String> for Tool {
    fn from(name: String) -> Self {
        let is_identifier = (1..=Self::MAX_LEN).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
        Self(if is_identifier { name } else { "other".into() })
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
