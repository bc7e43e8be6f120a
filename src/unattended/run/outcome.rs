//! Renders how a run ended: for a terminal, as JSON, as Markdown and as JUnit XML.

use std::collections::BTreeMap;

use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus};
use serde_json::{Value, json};

use crate::core::record::Tool;
use crate::core::state::{Reason, State};
use crate::core::words::times;
use crate::observe::sessions::SessionView;
use crate::storage::journal::Store;
use crate::verify::task::{TaskFolder, VerdictReport};
use crate::view::checks::CheckDetail;
use crate::view::{SessionJson, checks, markdown_text, plain};

pub struct RunOutcome {
    pub view: SessionView,
    pub(super) report: VerdictReport,
    pub(super) client_id: Option<String>,
    /// What the agent or the API said last.
    pub(super) last_words: Option<String>,
    /// The tool of each call that was denied.
    /// These come from the client's result, since a rule that denies a tool fires no hook.
    pub(super) denied: Vec<Tool>,
    pub was_skipped: bool,
}

pub(super) fn report_of(store: &Store, view: &SessionView) -> Option<VerdictReport> {
    TaskFolder::of(store, view.id).report(view.session.verdict()?)
}

impl RunOutcome {
    pub(super) fn of(store: &Store, view: SessionView) -> Self {
        let report = report_of(store, &view).unwrap_or_default();
        let client_id = view.label.as_ref().map(|label| label.client_id.clone());
        Self { view, report, client_id, last_words: None, denied: Vec::new(), was_skipped: false }
    }

    pub(super) fn left_alone(store: &Store, mut view: SessionView, advice: String) -> Self {
        view.status.next_action = advice;
        Self::of(store, view)
    }

    /// Returns the session's state. A session that another run supervises counts as working, whatever its own state.
    pub fn state(&self) -> State {
        if self.view.session.is_supervised() { State::Working } else { self.view.status.state }
    }

    fn notes(&self) -> Vec<String> {
        let SessionView { session, status, .. } = &self.view;
        let mut counts = BTreeMap::new();
        self.denied.iter().for_each(|tool| *counts.entry(tool).or_default() += 1);
        let mut notes = status.notes.clone();
        if !counts.is_empty() {
            notes.retain(|note| !session.counts.denials().any(|denial| denial == *note));
            notes.splice(..0, counts.into_iter().map(|(tool, count)| format!("{tool} denied {}", times(count))));
        }
        notes
    }

    fn interventions(&self) -> Vec<String> {
        self.view.session.supervision.interventions().iter().map(|(intervention, _)| intervention.to_string()).collect()
    }

    pub fn next_action(&self) -> String {
        let SessionView { session, status, .. } = &self.view;
        let was_denied = !self.denied.is_empty() || session.counts.denials().next().is_some();
        match status.reason {
            _ if self.was_skipped => "skipped: an earlier run finished this task, and its checks still pass".into(),
            Some(Reason::Api(class)) if !class.is_temporary() => {
                format!("{}. donewatch did not retry, since that would not help", status.next_action)
            }
            Some(Reason::CheckFailed) if was_denied => {
                format!(
                    "{}. The agent was denied a tool, which is the likely cause: see the client's --allowedTools",
                    status.next_action
                )
            }
            Some(Reason::NoChanges) if self.report.checks.is_empty() => {
                "nothing changed, so the default checks did not run".into()
            }
            Some(Reason::NoChanges) => {
                "the checks pass, but the agent changed nothing. If no change was needed, pass --no-change".into()
            }
            _ => status.next_action.clone(),
        }
    }

    pub fn text(&self) -> String {
        // The leading `|` also keeps a CI runner from reading a line as one of its own commands.
        let words = self.last_words.iter().flat_map(|words| words.lines()).map(|line| format!("| {}\n", plain(line)));
        let notes = self
            .notes()
            .into_iter()
            .filter(|note| !checks::includes_note(&self.report.checks, note))
            .map(|note| format!("note: {note}\n"));
        let body: String = words.chain([checks::text(&self.report.checks)]).chain(notes).collect();
        let SessionView { id, status, session, .. } = &self.view;
        let name = session.supervision.run_name().map(|name| format!(" ({})", plain(name))).unwrap_or_default();
        format!("{body}Session {}{name} is {}: {}", id.short(), status.name(), plain(&self.next_action()))
    }

    /// Returns the fields of `status --json`, with the checks in full.
    pub fn json(&self) -> Result<Value> {
        let mut entry = serde_json::to_value(SessionJson::from(&self.view))?;
        entry["checks"] = json!(self.report.checks.iter().map(CheckDetail::from).collect::<Vec<_>>());
        entry["notes"] = json!(self.notes());
        entry["next_action"] = json!(self.next_action());
        entry["client_id"] = json!(self.client_id);
        entry["interventions"] = json!(self.interventions());
        entry["skipped"] = json!(self.was_skipped);
        entry["result"] = json!(self.last_words);
        Ok(entry)
    }

    pub fn markdown(&self) -> String {
        let head = format!("### {}: `{}`\n\n", markdown_text(&self.view.short_label()), self.view.status.name());
        let remarks = [self.next_action()].into_iter().chain(self.notes()).chain(self.interventions());
        let list: String = remarks.map(|remark| format!("- {}\n", markdown_text(&remark))).collect();
        let table = if self.report.checks.is_empty() { String::new() } else { checks::markdown(&self.report.checks) };
        format!("{head}{list}\n{table}\n")
    }

    /// Renders JUnit XML.
    /// The session is a test case of its own, so that a run whose checks passed or never ran can still fail.
    pub fn junit(&self) -> Result<String> {
        let (name, status) = (self.view.short_label(), &self.view.status);
        let mut result = match status.state {
            State::Complete => TestCaseStatus::success(),
            State::OutcomeMissing => TestCaseStatus::non_success(NonSuccessKind::Failure),
            _ => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        result.set_message(format!("{}: {}", status.name(), self.next_action()));
        let mut case = TestCase::new("the session is complete", result);
        case.set_classname(&name);
        let mut suite = checks::junit_suite(&name, &self.report.checks);
        suite.add_test_case(case);
        checks::junit(suite)
    }
}
