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
    /// One of the clients' names. None for the first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub client: Option<String>,
    /// The subagent that fired it; none for the main turn.
    #[serde(default, skip_serializing_if = "is_default")]
    pub agent: Option<Tag>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool: Option<Tool>,
    /// Of a tool call that can write files.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Option<Target>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<ErrorClass>,
    /// The error is a subscription's usage limit.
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
    /// Absent is not zero: the client did not say.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tasks: Option<Tasks>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wakeups: Option<Vec<Wakeup>>,
    /// The ids of the shells and monitors that `tasks` counts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub jobs: Vec<Tag>,
    /// The background commands that still run, where no event will tell of their end.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shells: Vec<ProcessId>,
    /// It shows that no dialog of its agent is open, and that no earlier call waits for one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub follows_answers: bool,
    /// A Stop that follows one that a hook blocked, or an answer after which its dialog stays.
    #[serde(default, skip_serializing_if = "is_default")]
    pub continued: bool,
    /// Of a client that lists no subagents at a Stop. They are counted from their own events.
    #[serde(default, skip_serializing_if = "is_default")]
    pub counts_agents: bool,
    /// A Stop that the client also fires after an interrupt or an error, where it means nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ends_any_turn: bool,
    /// A Stop after which the client may prompt the model again by itself, at once.
    #[serde(default, skip_serializing_if = "is_default")]
    pub may_go_on: bool,
    /// A Stop in a mode in which the agent may not write.
    #[serde(default, skip_serializing_if = "is_default")]
    pub planning: bool,
    /// A compaction that the user asked for.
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
    /// It has no terminal, but a person can attach one.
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

    /// What in it donewatch did not know. The client's own word is not kept, since it could be any text.
    pub fn unknown_part(&self) -> Option<&'static str> {
        let parts = [
            (self.notice == Some(Notice::Other), "a type of notification"),
            (self.error == Some(ErrorClass::Other), "a class of API error"),
            (self.source == Some(StartSource::Other), "a way for a session to start"),
        ];
        parts.into_iter().find_map(|(is_unknown, what)| is_unknown.then_some(what))
    }

    /// The event of a teammate that has a process of its own, as if it were a subagent of its lead.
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
    /// No session of the account can get past it.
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

    /// Waiting can mend it.
    pub fn is_temporary(self) -> bool {
        matches!(self, Self::RateLimit | Self::Overloaded | Self::ServerError)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct UsageLimit {
    /// In Unix time.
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
    /// This session, or another one that its client lists.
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
    /// The background commands that still run are now those in `shells`, and `tasks` may count servers.
    #[strum(disabled)]
    #[serde(alias = "shells_ended")]
    Jobs,
    /// Known to ask nothing.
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
    /// Typed, or a scheduled wake-up: only its match with a `Wakeup` tells which.
    Text(Tag),
}

/// Where a tool call can write, as keyed hashes of paths.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub tree: Tag,
    /// None where it can write any file, as a shell can.
    #[serde(default, skip_serializing_if = "is_default")]
    pub file: Option<Tag>,
    /// It goes on after the call has returned.
    #[serde(default, skip_serializing_if = "is_default")]
    pub in_background: bool,
}

/// Background tasks that still run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tasks {
    pub shell: u32,
    /// Shells that never end by themselves, as a dev server or a watcher does not.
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
    /// Unix time.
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

    /// A client whose tool has another name gives it this one.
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
