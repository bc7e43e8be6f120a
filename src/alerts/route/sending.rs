//! Builds a route's message about a session, and sends it.

use super::alert::{Alert, CheckSummary, Message, SessionSubject, Subject};
use super::routes::Route;
use super::sinks::{Need, SendFailure};
use crate::core::record::{Stamp, Token};
use crate::core::state::{Reason, State};
use crate::core::words::plain;
use crate::observe::sessions::SessionView;
use crate::platform::Variables;

impl Route {
    fn alert(&self, view: &SessionView) -> Alert {
        let SessionView { id, session, status, .. } = view;
        let checks = session.verdict().into_iter().flat_map(|verdict| &verdict.checks);
        Alert {
            id: format!("{:016x}", Token::of(&format!("{id} {} {}", self.episode(view).0, self.token.0)).0),
            session: Some(*id),
            label: view.folder_name().filter(|_| self.labels).map(str::to_owned),
            name: view.name().filter(|_| self.labels).map(plain),
            project: view.project().filter(|_| self.labels),
            branch: view.names.branch.as_deref().filter(|_| self.labels).map(plain),
            state: status.state,
            reason: status.reason,
            since: status.since.rfc3339(),
            task: view.task().map(str::to_owned),
            tool: status.tool.clone(),
            checks: checks.map(|check| CheckSummary { name: check.name.clone(), result: check.result }).collect(),
            owner: self.owner.clone(),
            next_action: if self.labels { &status.next_action } else { view.unlabelled_next_action() }.into(),
            batch: None,
            test: false,
        }
    }

    pub fn message<'a>(&self, first: SessionSubject, others: impl Iterator<Item = &'a SessionView>) -> Message {
        let (alert, others) = (self.alert(&first.view), others.map(|other| self.alert(other)).collect());
        Message { alert, others, subject: Subject::Session(first.into()), variables: Variables::default() }
    }

    /// Builds the message for a batch or a test, which the running command sends itself.
    pub(super) fn message_of_this_command(
        &self,
        subject: Subject,
        (state, reason): (State, Option<Reason>),
        next_action: String,
        now: Stamp,
    ) -> Message {
        let batch = if let Subject::Batch(batch) = &subject { Some(batch.clone()) } else { None };
        let id = format!("{}-{}-{:x}", if batch.is_some() { "batch" } else { "test" }, now.wall, self.token.0);
        let (session, label, name, project, branch, task, tool, checks) = Default::default();
        let (since, owner, test) = (now.rfc3339(), self.owner.clone(), matches!(subject, Subject::Test));
        let alert = Alert {
            id,
            session,
            label,
            name,
            project,
            branch,
            state,
            reason,
            since,
            task,
            tool,
            checks,
            owner,
            next_action,
            batch,
            test,
        };
        Message { alert, others: Vec::new(), subject, variables: Variables::of_this_process() }
    }

    pub fn send(&self, message: &Message) -> Result<(), SendFailure> {
        self.sink.send(message, self.timeout.0)
    }

    /// Sends an alert about no session, which says that it is a test.
    pub fn send_test(&self, now: Stamp) -> Result<(), SendFailure> {
        let next_action = "this is only a test, and nothing needs you".into();
        self.send(&self.message_of_this_command(
            Subject::Test,
            (State::Uncertain, Some(Reason::NoPrompt)),
            next_action,
            now,
        ))
    }

    pub fn needs(&self) -> Vec<Need<'_>> {
        self.sink.needs()
    }

    /// Returns the route's address and credentials, as resolved with a session's `variables`.
    pub fn secrets(&self, variables: &Variables) -> Vec<Option<String>> {
        let value = |need| if let Need::Secret(secret) = need { secret.read(variables).ok() } else { None };
        self.needs().into_iter().map(value).collect()
    }

    pub fn shows_labels(&self) -> bool {
        self.labels
    }
}
