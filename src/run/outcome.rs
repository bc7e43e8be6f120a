//! How a run ended: for a terminal, as JSON, as Markdown and as JUnit XML.

use std::collections::BTreeMap;

use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus};
use serde_json::{Value, json};

use crate::journal::Store;
use crate::record::{ErrorClass, Tool};
use crate::state::{Reason, State, times};
use crate::survey::Sighting;
use crate::verify::{Report, TaskFolder};
use crate::view::checks::{self, Detail};
use crate::view::{Entry, markdown_text, plain};

pub struct Outcome {
    pub(super) sighting: Sighting,
    pub(super) report: Report,
    pub(super) client_id: Option<String>,
    /// What the agent or the API said last. It is shown, and never stored.
    pub(super) last_words: Option<String>,
    /// Once for each call. A rule that denies a tool fires no hook, so these come from the client's result.
    pub(super) denied: Vec<Tool>,
    pub(super) was_skipped: bool,
}

pub(super) fn report_of(store: &Store, sighting: &Sighting) -> Option<Report> {
    TaskFolder::of(store, sighting.id).report(sighting.session.verdict()?)
}

impl Outcome {
    pub(super) fn of(store: &Store, sighting: Sighting) -> Self {
        let report = report_of(store, &sighting).unwrap_or_default();
        let client_id = sighting.label.as_ref().map(|label| label.client_id.clone());
        Self { sighting, report, client_id, last_words: None, denied: Vec::new(), was_skipped: false }
    }

    pub(super) fn left_alone(store: &Store, mut sighting: Sighting, advice: String) -> Self {
        sighting.status.next_action = advice;
        Self::of(store, sighting)
    }

    /// A session under another run is still going, whatever its state.
    pub fn state(&self) -> State {
        if self.sighting.session.is_supervised() { State::Working } else { self.sighting.status.state }
    }

    fn notes(&self) -> Vec<String> {
        let Sighting { session, status, .. } = &self.sighting;
        let mut counts = BTreeMap::new();
        self.denied.iter().for_each(|tool| *counts.entry(tool).or_default() += 1);
        let mut notes = status.notes.clone();
        if !counts.is_empty() {
            notes.retain(|note| !session.denials().any(|denial| denial == *note));
            notes.splice(..0, counts.into_iter().map(|(tool, count)| format!("{tool} denied {}", times(count))));
        }
        notes
    }

    fn interventions(&self) -> Vec<String> {
        self.sighting.session.interventions().iter().map(|(intervention, _)| intervention.to_string()).collect()
    }

    fn next_action(&self) -> String {
        let Sighting { session, status, .. } = &self.sighting;
        let was_denied = !self.denied.is_empty() || session.denials().next().is_some();
        match status.reason {
            _ if self.was_skipped => "skipped: an earlier start finished it, and its checks still pass".into(),
            Some(Reason::Api(class)) if !matches!(class, ErrorClass::RateLimit | ErrorClass::ServerError) => {
                format!("it needs a person: {}", status.next_action)
            }
            Some(Reason::CheckFailed) if was_denied => {
                format!("{}; the denied tools are the likely cause (see --allowedTools)", status.next_action)
            }
            Some(Reason::NoChanges) if self.report.checks.is_empty() => {
                "nothing changed, so the default checks did not run".into()
            }
            Some(Reason::NoChanges) => "the agent wrote nothing, so the checks prove no work".into(),
            _ => status.next_action.clone(),
        }
    }

    pub fn text(&self) -> String {
        // The bar also keeps a CI runner from reading a line as a command of its own.
        let words = self.last_words.iter().flat_map(|words| words.lines()).map(|line| format!("| {}\n", plain(line)));
        let notes = self.notes().into_iter().map(|note| format!("note: {note}\n"));
        let body: String = words.chain([checks::text(&self.report.checks)]).chain(notes).collect();
        let Sighting { id, status, session, .. } = &self.sighting;
        let name = session.run_name().map(|name| format!(" ({})", plain(name))).unwrap_or_default();
        format!("{body}{}{name} {}: {}", id.short(), status.name(), plain(&self.next_action()))
    }

    /// The fields of `status --json`, with the checks in full.
    pub fn json(&self) -> Result<Value> {
        let mut entry = serde_json::to_value(Entry::from(&self.sighting))?;
        entry["checks"] = json!(self.report.checks.iter().map(Detail::from).collect::<Vec<_>>());
        entry["notes"] = json!(self.notes());
        entry["next_action"] = json!(self.next_action());
        entry["client_id"] = json!(self.client_id);
        entry["interventions"] = json!(self.interventions());
        entry["skipped"] = json!(self.was_skipped);
        entry["result"] = json!(self.last_words);
        Ok(entry)
    }

    pub fn markdown(&self) -> String {
        let head = format!("### {}: `{}`\n\n", markdown_text(&self.sighting.name()), self.sighting.status.name());
        let remarks = [self.next_action()].into_iter().chain(self.notes()).chain(self.interventions());
        let list: String = remarks.map(|remark| format!("- {}\n", markdown_text(&remark))).collect();
        let table = if self.report.checks.is_empty() { String::new() } else { checks::markdown(&self.report.checks) };
        format!("{head}{list}\n{table}\n")
    }

    /// The session is a case of its own, so that a run whose checks passed or never ran can still fail.
    pub fn junit(&self) -> Result<String> {
        let (name, status) = (self.sighting.name(), &self.sighting.status);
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
