//! All that is known of one session. `show` prints it, and `top` has it in its lower pane.

use std::collections::BTreeMap;

use serde::Serialize;

use super::checks::CheckDetail;
use super::explain;
use super::session_json::SessionJson;
use super::time_range::TimeRange;
use super::timeline::{Episode, Timeline};
use crate::core::record::{Millis, Stamp, Tool, Verdict};
use crate::core::state::{Reason, State};
use crate::observe::sessions::SessionView;
use crate::storage::journal::Store;
use crate::verify::task::{CheckReport, TaskFolder};

#[derive(Debug, Clone)]
pub struct SessionDetail {
    pub view: SessionView,
    pub episodes: Vec<Episode>,
    pub last_hook: Option<(String, Millis)>,
    /// The checks of the session's current verdict.
    pub checks: Vec<CheckReport>,
    /// What the agent of a run said last.
    pub closing_message: Option<String>,
}

impl SessionDetail {
    pub fn new(view: SessionView, timeline: Timeline, store: &Store) -> Self {
        // The journal has the results even where the task folder has lost the details.
        let checks = |verdict: &Verdict| match TaskFolder::of(store, view.id).report(verdict) {
            Some(report) => report.checks,
            None => verdict.checks.iter().cloned().map(CheckReport::from).collect(),
        };
        let last_hook = timeline.last_hook.as_ref().map(|(event, tool, at)| match tool {
            Some(tool) => (format!("{event} ({tool})"), *at),
            None => (event.to_string(), *at),
        });
        let checks = view.session.verdict().map(checks).unwrap_or_default();
        Self {
            episodes: timeline.episodes(&view),
            last_hook,
            checks,
            closing_message: closing_message(store, &view),
            view,
        }
    }

    pub fn range(&self) -> TimeRange<'_> {
        TimeRange::new(&self.episodes, Millis::MIN, self.view.at.wall)
    }

    pub fn json(&self) -> impl Serialize {
        let range = self.range();
        let episode = |(episode, from, duration_ms)| {
            let Episode { state, reason, tool, .. } = Episode::clone(episode);
            EpisodeJson { from: Stamp::from_wall(from).rfc3339(), duration_ms, state, reason, tool }
        };
        Json {
            entry: SessionJson::with_checks(&self.view, self.checks.iter().map(CheckDetail::from).collect()),
            row: self.view.status.row,
            rule: explain::rule(&self.view.status),
            evidence: explain::evidence(&self.view, self.last_hook.as_ref()),
            resume: self.view.resume_command(),
            closing_message: self.closing_message.as_deref(),
            time_ms: range.time_by_state(),
            timeline: range.parts().map(episode).collect(),
        }
    }
}

/// Programs depend on these fields: add, but never rename or remove.
#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    entry: SessionJson<'a, CheckDetail<'a>>,
    row: u8,
    rule: &'static str,
    evidence: Vec<String>,
    resume: Option<String>,
    closing_message: Option<&'a str>,
    time_ms: BTreeMap<State, Millis>,
    timeline: Vec<EpisodeJson>,
}

#[derive(Serialize)]
struct EpisodeJson {
    from: String,
    duration_ms: Millis,
    state: State,
    reason: Option<Reason>,
    tool: Option<Tool>,
}

pub fn closing_message(store: &Store, view: &SessionView) -> Option<String> {
    let is_current = view.session.supervision.had_the_last_turn && !view.status.is_still_going();
    is_current.then(|| TaskFolder::of(store, view.id).closing_message())?
}
