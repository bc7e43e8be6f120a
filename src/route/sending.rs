//! What a route makes of a session, and how it sends that.

use super::alert::{Alert, CheckSummary, Message};
use super::routes::Route;
use super::sinks::{Need, SendFailure};
use crate::platform::Variables;
use crate::record::{SessionId, Stamp, Token};
use crate::sessions::SessionView;
use crate::state::{Leases, Session};
use crate::words::plain;

impl Route {
    fn alert(&self, view: &SessionView) -> Alert {
        let SessionView { id, session, status, .. } = view;
        let checks = session.verdict().into_iter().flat_map(|verdict| &verdict.checks);
        Alert {
            id: format!("{:016x}", Token::of(&format!("{id} {} {}", self.episode(view).0, self.token.0)).0),
            session: *id,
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

    pub fn message<'a>(&self, first: &SessionView, others: impl Iterator<Item = &'a SessionView>) -> Message {
        let others = others.map(|other| self.alert(other)).collect();
        let (tied_task, why_accepted, variables) = Default::default();
        Message { alert: self.alert(first), others, view: first.clone(), tied_task, why_accepted, variables }
    }

    pub fn send(&self, message: &Message) -> Result<(), SendFailure> {
        self.sink.send(message, self.timeout.0)
    }

    /// Sends an alert about no session, which says that it is a test.
    pub fn send_test(&self, now: Stamp) -> Result<(), SendFailure> {
        let mut view = SessionView::new(SessionId(0), Session::default(), now, Leases::default());
        (view.status.since, view.status.next_action) = (now, "this is only a test, and nothing needs you".into());
        let mut message = self.message(&view, [].into_iter());
        message.alert.id = format!("test-{}-{:x}", now.wall, self.token.0);
        (message.alert.test, message.variables) = (true, Variables::of_this_process());
        self.send(&message)
    }

    pub fn needs(&self) -> Vec<Need<'_>> {
        self.sink.needs()
    }

    /// Its address and credentials, as a session with these variables has them.
    pub fn secrets(&self, variables: &Variables) -> Vec<Option<String>> {
        let value = |need| if let Need::Secret(secret) = need { secret.read(variables).ok() } else { None };
        self.needs().into_iter().map(value).collect()
    }

    pub fn shows_labels(&self) -> bool {
        self.labels
    }
}
