//! Counts what `/metrics` shows. A counter starts at zero with the watcher, counts each record once and never falls,
//! whichever sessions come and go.

use std::collections::HashMap;

use super::exposition::{CheckCounter, Counters, Figures};
use crate::core::record::{Body, Conclusion, Cost, Delivery, DeliveryOutcome, Line, Millis, SessionId, Stamp};
use crate::core::state::{Reason, State};
use crate::observe::sessions::SessionView;
use crate::storage::journal::{JournalReader, Store};

/// When a session joins the list, only records newer than this are counted. A session leaves the watcher's list an hour
/// after its last hook, so if it comes back, its old records are not counted again.
const NEW_FOR: Millis = 30 * 60_000;

struct Counted {
    journal_reader: JournalReader,
    /// Records from before this Unix time are not counted.
    since: Millis,
    /// The cost that has been counted under an outcome already, or that dates from before `since`.
    settled: Cost,
}

pub struct SessionCounts {
    began: Stamp,
    sessions: HashMap<SessionId, Counted>,
    counters: Counters,
}

impl SessionCounts {
    pub fn new(began: Stamp) -> Self {
        Self { began, sessions: HashMap::new(), counters: Counters::default() }
    }

    pub fn take<'a>(&mut self, store: &Store, views: impl Iterator<Item = &'a SessionView>, now: Stamp) -> Figures {
        let (mut before, mut figures) = (std::mem::take(&mut self.sessions), Figures::default());
        for view in views {
            let since = self.began.wall.max(now.wall - NEW_FOR);
            let fresh = || Counted { journal_reader: JournalReader::new(view.id), since, settled: Cost(0) };
            let mut counted = before.remove(&view.id).unwrap_or_else(fresh);
            counted.catch_up(store, view, &mut self.counters);
            self.sessions.insert(view.id, counted);

            let status = &view.status;
            if view.session.is_open() {
                *figures.sessions.entry((status.state, status.reason.map_or("", Reason::as_str))).or_default() += 1;
            }
            if status.state == State::WaitingHuman && view.is_worth_an_alert() {
                figures.oldest_wait = figures.oldest_wait.into_iter().chain([status.since]).min_by_key(|at| at.wall);
            }
        }
        Figures { counters: self.counters.clone(), ..figures }
    }
}

impl Counted {
    fn catch_up(&mut self, store: &Store, view: &SessionView, counters: &mut Counters) {
        let Self { journal_reader, since, settled } = self;
        if journal_reader.session.lines() < view.session.lines() {
            // What cannot be read now is read the next time.
            let _ = journal_reader.refresh_with(store, |line, session| match line {
                Line::Record(record) if record.at.wall < *since => settled.0 = settled.0.max(session.meter.cost().0),
                Line::Record(record) => count(&record.body, counters),
                _ => {}
            });
        }
        if let Some(spent) = counters.cost.get_mut(&view.status.state) {
            let unsettled = view.session.meter.cost().0.saturating_sub(settled.0);
            spent.0 = spent.0.saturating_add(unsettled);
            settled.0 += unsettled;
        }
    }
}

fn count(body: &Body, counters: &mut Counters) {
    match body {
        Body::Verdict(verdict) if !verdict.no_changes && !verdict.accepted => {
            let finding = match verdict.conclusion() {
                Conclusion::Failed => CheckCounter::Failed,
                Conclusion::Passed => CheckCounter::Passed,
                _ => CheckCounter::Error,
            };
            *counters.verdicts.entry(finding).or_default() += 1;
        }
        Body::Delivery(Delivery { outcome: DeliveryOutcome::Failed { .. }, .. }) => counters.failed_deliveries += 1,
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::record::{Consumption, Envelope, Event, Measure, Signal, Verdict};
    use crate::core::state::Leases;
    use crate::platform::now;

    #[test]
    fn a_session_that_leaves_and_comes_back_neither_lowers_a_counter_nor_counts_again() {
        let folder = tempfile::tempdir().unwrap();
        let (store, id, mut counts) = (Store::at(folder.path().into()), SessionId(1), SessionCounts::new(now()));
        let added = [(Measure::CostNanoUsd, 7)].into();
        let usage = Consumption { signal: Signal::Logs, added, last_request: None, samples: vec![], series: vec![] };
        for body in [Body::Event(Envelope::bare(Event::Stop)), Body::Usage(usage), Body::Verdict(Verdict::default())] {
            store.append(id, body).unwrap();
        }
        let view = SessionView::new(id, JournalReader::read(&store, id).unwrap().session, now(), Leases::default());
        for (minutes, listed) in [(0, Some(&view)), (1, Some(&view)), (61, None), (62, Some(&view))] {
            let counters = counts.take(&store, listed.into_iter(), now().plus(minutes * 60_000)).counters;
            assert_eq!((counters.cost[&State::Uncertain], counters.verdicts[&CheckCounter::Error]), (Cost(7), 1));
        }
    }
}
