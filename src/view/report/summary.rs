//! Summarises one session over a period. A summary can be sent as JSON, so another machine's sessions look the same.

use std::collections::BTreeMap;
use std::io;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::session_totals::{CheckRuns, PieceOfWork, SessionTotals};
use crate::core::record::{Millis, SessionId, Tool};
use crate::core::state::State;
use crate::observe::sessions::{Group, SessionReader, SessionView};
use crate::storage::journal::JournalReader;
use crate::verify::task::TaskFolder;
use crate::view::detail::closing_message;
use crate::view::explain::rule;
use crate::view::row::SessionRow;
use crate::view::session_json::SessionJson;
use crate::view::time_range::{Share, TimeRange};
use crate::view::timeline::Timeline;
use crate::view::tone::Tone;

/// The number of cells in a session's bar, however many events the session had.
const CELLS: usize = 240;

pub struct SessionSummary {
    /// The session's entry in `status --json`.
    entry: Value,
    pub row: SessionRow,
    pub facts: Facts,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub work: Vec<PieceOfWork>,
    pub checks: Vec<CheckRuns>,
    /// The cost within the period. It is `None` if no usage was reported.
    pub cost: Option<f64>,
    pub rule: String,
    pub closing_message: Option<String>,
    pub from: Millis,
    pub until: Millis,
    pub bar: Vec<(Option<Tone>, usize)>,
    pub shares: Vec<Share>,
    time: BTreeMap<State, Millis>,
    /// Each wait for a person: the tool that asked, and how long the wait lasted.
    pub waits: Vec<(Option<Tool>, Millis)>,
}

impl Facts {
    /// Reads a session's facts from its journal. Returns `None` if the session was over before the period began.
    pub fn read(reader: &SessionReader, id: SessionId, since: Millis) -> io::Result<Option<(SessionView, Self)>> {
        let (mut timeline, mut totals) = (Timeline::new(reader.leases), SessionTotals::new(since));
        let view = reader.read_with(&mut JournalReader::new(id), |line, session| {
            timeline.follow(line, session);
            totals.follow(line, session, timeline.current());
        })?;
        let episodes = timeline.episodes(&view);
        if episodes.last().is_none_or(|last| last.is_over && last.from < since) {
            return Ok(None);
        }
        let (cost, range) = (totals.cost, TimeRange::new(&episodes, since, view.at.wall));
        let (work, checks) = totals.close(&view, &TaskFolder::of(&reader.store, id));
        let waits = range.parts().filter(|(episode, ..)| episode.tone() == Tone::Asking);
        let facts = Self {
            work,
            checks,
            cost,
            rule: rule(&view.status).into(),
            closing_message: closing_message(&reader.store, &view),
            from: range.from,
            until: range.until,
            bar: range.bar(CELLS),
            shares: range.shares(),
            time: range.time_by_state(),
            waits: waits.map(|(episode, _, length)| (episode.tool.clone(), length)).collect(),
        };
        Ok(Some((view, facts)))
    }
}

impl SessionSummary {
    pub fn of(view: &SessionView, facts: Facts) -> Self {
        Self { entry: json!(SessionJson::from(view)), row: view.into(), facts }
    }

    pub fn of_another_machine(mut entry: Value) -> Option<Self> {
        let facts = entry.as_object_mut()?.remove("facts").and_then(|facts| Facts::deserialize(facts).ok());
        Some(Self { row: SessionRow::deserialize(&entry).ok()?, facts: facts.unwrap_or_default(), entry })
    }

    pub fn for_another_machine(&self) -> Value {
        let mut entry = self.entry.clone();
        entry["facts"] = json!(self.facts);
        entry
    }

    /// Programs depend on these fields: add, but never rename or remove.
    pub fn json(&self) -> Value {
        let (mut entry, Facts { time, work, closing_message, .. }) = (self.entry.clone(), &self.facts);
        (entry["time_ms"], entry["work"], entry["closing_message"]) =
            (json!(time), json!(work), json!(closing_message));
        entry
    }

    /// Returns the next action, but only if a person has something to do.
    pub fn advice(&self) -> Option<&str> {
        matches!(self.row.group, Group::NeedsYou | Group::Uncertain).then_some(&self.row.next_action)
    }
}
