//! The contents of an alert, as JSON for a program and as text for a person.

use serde::Serialize;

use crate::core::record::{CheckOutcome, ErrorClass, SessionId, Tool};
use crate::core::state::{Reason, State};
use crate::core::words::state_name;
use crate::observe::sessions::SessionView;
use crate::platform::Variables;
use crate::view::plain;

/// Programs depend on these fields: add, but never rename or remove.
#[derive(Debug, Clone, Serialize)]
pub struct Alert {
    /// The alert's id, which is the same each time that the alert is repeated.
    pub id: String,
    /// The session that the alert is about. It is `None` for a batch or a test.
    pub session: Option<SessionId>,
    pub label: Option<String>,
    /// Like `label`, the fields `name`, `project` and `branch` are set only on a route that may name the project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    pub state: State,
    pub reason: Option<Reason>,
    pub since: String,
    pub task: Option<String>,
    pub tool: Option<Tool>,
    pub checks: Vec<CheckSummary>,
    pub owner: String,
    pub next_action: String,
    /// The batch's name and counts, set only on the alert at the end of a batch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<BatchAlert>,
    /// True only on the alert that `doctor --send-test` sends.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub test: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct BatchAlert {
    pub name: String,
    pub tasks: usize,
    pub complete: usize,
}

#[derive(Debug, Clone, Serialize)]
pub struct CheckSummary {
    pub name: String,
    pub result: CheckOutcome,
}

/// What one call of a sink delivers.
#[derive(Serialize)]
pub struct Message {
    #[serde(flatten)]
    pub alert: Alert,
    /// The alerts of the other sessions that the same rate limit has stopped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<Alert>,
    #[serde(skip)]
    pub subject: Subject,
    /// The environment variables of the session or command that the message is about. A sink uses no others.
    #[serde(skip)]
    pub variables: Variables,
}

/// What a message is about.
pub enum Subject {
    Session(Box<SessionSubject>),
    /// The end of a batch.
    Batch(BatchAlert),
    /// A test that `doctor --send-test` asked for.
    Test,
}

pub struct SessionSubject {
    pub view: SessionView,
    /// The board task that the prompt tied the work to.
    pub tied_task: Option<String>,
    /// Why a person has accepted the work.
    pub why_accepted: Option<String>,
}

impl From<SessionView> for SessionSubject {
    fn from(view: SessionView) -> Self {
        Self { view, tied_task: None, why_accepted: None }
    }
}

impl Alert {
    /// Returns a name for the session, as in `shop (3fa9c2d1)`.
    pub fn session_name(&self) -> String {
        let short = self.session.map(SessionId::short).unwrap_or_default();
        match self.name.as_ref().or(self.label.as_ref()).or(self.task.as_ref()) {
            Some(name) => format!("{name} ({short})"),
            None => format!("Session {short}"),
        }
    }

    /// Returns the state with its reason, as in `failed/rate_limit`.
    pub fn state_name(&self) -> String {
        state_name(self.state, self.reason)
    }

    fn happening(&self) -> String {
        let tool = self.tool.as_ref().map(|tool| format!(" for {tool}")).unwrap_or_default();
        match (self.state, self.reason) {
            (_, Some(Reason::Permission)) => format!("needs permission{tool}"),
            (_, Some(Reason::Question)) => "has a question".into(),
            (_, Some(Reason::OverBudget)) => "is over its budget".into(),
            (_, Some(Reason::Crashed)) => "crashed".into(),
            (_, Some(Reason::Api(ErrorClass::RateLimit))) => "hit a rate limit".into(),
            (_, Some(Reason::Verified)) => "is done: verified".into(),
            (_, Some(Reason::Accepted)) => "is done: accepted by a person".into(),
            (_, Some(Reason::DefaultChecks)) => "is done: verified by the default checks".into(),
            (_, Some(Reason::OutcomeUnknown | Reason::NoChanges)) => "stopped, and no checks ran".into(),
            (_, Some(Reason::NeedsReview)) => "needs a review".into(),
            (State::Failed, _) => "failed on an API error".into(),
            (State::Stalled, _) => "has stalled".into(),
            (State::OutcomeMissing, _) => "stopped, and a check failed".into(),
            (State::Uncertain | State::Complete, _) => "stopped, and may not be done".into(),
            (State::WaitingHuman, _) => "waits for you".into(),
            (State::WaitingBackground, _) => "waits for background work".into(),
            (State::Working, _) => "is working".into(),
        }
    }
}

impl Message {
    pub fn title(&self) -> String {
        plain(&match (&self.subject, self.others.len()) {
            (Subject::Session(_), 0) => format!("{} {}", self.alert.session_name(), self.alert.happening()),
            (Subject::Session(_), others) => format!("{} sessions {}", others + 1, self.alert.happening()),
            (Subject::Batch(BatchAlert { name, tasks, complete }), _) => {
                format!("The batch {name} has ended, with {complete} of {tasks} complete")
            }
            (Subject::Test, _) => "Test alert from donewatch doctor".into(),
        })
    }

    pub fn session(&self) -> Option<&SessionView> {
        if let Subject::Session(session) = &self.subject { Some(&session.view) } else { None }
    }

    pub fn needs_a_person(&self) -> bool {
        self.session().map_or(State::NEED_A_PERSON.contains(&self.alert.state), SessionView::needs_a_person)
    }

    pub fn body(&self) -> String {
        let Alert { owner, next_action, task, branch, .. } = &self.alert;
        let about: String = match &self.others[..] {
            [] => [("task", task), ("branch", branch)]
                .iter()
                .filter_map(|(what, it)| Some(format!(", {what} {}", it.as_ref()?)))
                .collect(),
            others => {
                let subjects: Vec<_> = [&self.alert].into_iter().chain(others).map(Alert::session_name).collect();
                format!(": {}", subjects.join(", "))
            }
        };
        [format!("{owner}: {next_action}"), format!("{}{about}", self.alert.state_name())]
            .map(|line| plain(&line))
            .join("\n")
    }

    /// Returns the alert as one line of JSON.
    pub fn json(&self) -> Vec<u8> {
        serde_json::to_vec(&self.alert).expect("an alert has only text keys")
    }
}
