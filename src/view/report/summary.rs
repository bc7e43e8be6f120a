//! One session's part in a period.

use std::collections::BTreeMap;
use std::io;

use super::session_totals::SessionTotals;
use crate::core::record::{Millis, SessionId, Tool};
use crate::core::state::State;
use crate::observe::sessions::{SessionReader, SessionView};
use crate::storage::journal::JournalReader;
use crate::view::time_range::{Share, TimeRange};
use crate::view::timeline::Timeline;
use crate::view::tone::Tone;

/// Of a session's bar, however many events it had.
const CELLS: usize = 240;

pub struct SessionSummary {
    pub view: SessionView,
    pub totals: SessionTotals,
    pub from: Millis,
    pub until: Millis,
    pub bar: Vec<(Option<Tone>, usize)>,
    pub shares: Vec<Share>,
    pub time: BTreeMap<State, Millis>,
    /// How often, and how long in all, by the tool that asked.
    pub waits: BTreeMap<Option<Tool>, (u32, Millis)>,
}

impl SessionSummary {
    /// None for a session that was over before the period began.
    pub fn read(reader: &SessionReader, id: SessionId, since: Millis) -> io::Result<Option<Self>> {
        let (mut timeline, mut totals) = (Timeline::new(reader.leases), SessionTotals::new(since));
        let view = reader.read_with(&mut JournalReader::new(id), |line, session| {
            timeline.follow(line, session);
            totals.follow(line, session, timeline.current());
        })?;
        totals.close(&view);
        let episodes = timeline.episodes(&view);
        if episodes.last().is_none_or(|last| last.is_over && last.from < since) {
            return Ok(None);
        }
        let range = TimeRange::new(&episodes, since, view.at.wall);
        let mut waits = BTreeMap::<_, (u32, Millis)>::new();
        for (episode, _, length) in range.parts().filter(|(episode, ..)| episode.tone() == Tone::Asking) {
            let (count, time) = waits.entry(episode.tool.clone()).or_default();
            (*count, *time) = (*count + 1, time.saturating_add(length));
        }
        let (bar, shares, time) = (range.bar(CELLS), range.shares(), range.time_by_state());
        Ok(Some(Self { view, totals, from: range.from, until: range.until, bar, shares, time, waits }))
    }
}
