//! One session's row in a list. It is read from the JSON of `status`, so another machine's sessions look the same.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::{Value, json};

use super::checks::found_by;
use super::session_json::SessionJson;
use super::text::{age, plain};
use super::tone::Tone;
use crate::clients::installable_clients;
use crate::core::record::{CheckOutcome, Millis, dollars};
use crate::core::state::{Reason, State};
use crate::core::words::state_name;
use crate::observe::sessions::{Group, SessionView};

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct SessionRow {
    pub host: Option<String>,
    /// The session's id. It is `None` in the row for a host that is down.
    pub session: Option<String>,
    client: Option<String>,
    pub name: Option<String>,
    project: Option<String>,
    pub branch: Option<String>,
    pub state: State,
    pub reason: Option<String>,
    since: Option<DateTime<Utc>>,
    pub task: Option<String>,
    pub checks: Vec<RowCheck>,
    usage: Option<RowUsage>,
    pub next_action: String,
    pub notes: Vec<String>,
    pub open: bool,
    seen: bool,
    pub group: Group,
    pub problem: Option<String>,
    last_verdict: Option<RowVerdict>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct RowCheck {
    pub name: String,
    pub result: CheckOutcome,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
struct RowUsage {
    cost_usd: f64,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
struct RowVerdict {
    reason: String,
    task: Option<String>,
}

impl From<&SessionView> for SessionRow {
    fn from(view: &SessionView) -> Self {
        let json = json!(SessionJson::from(view));
        // A journal can hold a time that is outside the calendar's range.
        let since = DateTime::from_timestamp_millis(view.status.since.wall);
        Self { since, ..Self::deserialize(json).expect("a row has only fields of the JSON") }
    }
}

impl SessionRow {
    pub fn can_be_read_from(entry: &Value) -> bool {
        Self::deserialize(entry).is_ok()
    }

    pub fn known_reason(&self) -> Option<Reason> {
        Reason::all().find(|reason| self.reason.as_deref() == Some(reason.as_str()))
    }

    pub fn tone(&self) -> Tone {
        Tone::of(self.state, self.known_reason())
    }

    /// Returns the state with its reason, as in `failed/rate_limit`.
    pub fn state_name(&self) -> String {
        state_name(self.state, self.reason.as_deref().map(plain))
    }

    /// Whether the session has a result that nobody has seen. Ending with nothing to check is not a result.
    pub fn is_news(&self) -> bool {
        !self.seen && self.group != Group::Past
    }

    pub fn is_history(&self) -> bool {
        !self.open && !self.is_news() && self.group >= Group::Done
    }

    /// Returns the sort key, lowest first.
    /// Among equals, open sessions are ordered by longest wait, and ended ones by most recent end.
    pub fn rank(&self) -> impl Ord + use<> {
        let since = self.since.unwrap_or_default().timestamp_millis();
        let group = if self.is_news() { self.group.min(Group::Uncertain) } else { self.group };
        (group, self.group, self.state, !self.open, if self.open { since } else { -since })
    }

    pub fn short_id(&self) -> String {
        plain(&format!("{:.8}", self.session.as_deref().unwrap_or_default()))
    }

    /// Returns the project's name, prefixed with the host if the session is on another machine.
    pub fn project(&self) -> Option<String> {
        let parts = self.host.iter().chain(&self.project);
        parts.map(|part| plain(part)).reduce(|host, project| format!("{host}:{project}"))
    }

    /// Returns the names that distinguish this session from the others in its project.
    pub fn own_names(&self) -> Vec<String> {
        let is_another_client = |name: &String| installable_clients().skip(1).any(|client| client.facts().name == name);
        let client = self.client.clone().filter(is_another_client);
        [&client, &self.name, &self.branch].into_iter().flatten().map(|name| plain(name)).collect()
    }

    pub fn title(&self) -> String {
        let names: Vec<_> =
            self.project().into_iter().chain(self.own_names()).chain(self.task.as_deref().map(plain)).collect();
        if names.is_empty() { self.short_id() } else { names.join(" · ") }
    }

    pub fn age(&self, now: Millis) -> String {
        self.since.map(|since| age(now.saturating_sub(since.timestamp_millis()).max(0))).unwrap_or_default()
    }

    pub fn cost(&self) -> Option<String> {
        self.usage.as_ref().map(|usage| usage.cost_usd).filter(|&usd| usd > 0.0).map(dollars)
    }

    /// Returns what the first check that did not pass has found, without the check's name.
    pub fn found(&self) -> Option<&str> {
        let problem = self.problem.as_deref()?;
        let mut names =
            self.checks.iter().filter(|check| check.result != CheckOutcome::Passed).map(|check| &check.name);
        Some(names.find_map(|name| found_by(name, problem)).unwrap_or(problem))
    }

    /// Describes the verdict on earlier work, if the last turn changed nothing.
    pub fn earlier(&self) -> Option<String> {
        let RowVerdict { reason, task } = self.last_verdict.as_ref()?;
        Some(plain(&format!(
            "earlier work{} was complete/{reason}",
            task.as_ref().map(|task| format!(" under the contract {task}")).unwrap_or_default()
        )))
    }
}

pub fn rows_of(entries: &[Value]) -> Vec<SessionRow> {
    entries.iter().filter_map(|entry| SessionRow::deserialize(entry).ok()).collect()
}
