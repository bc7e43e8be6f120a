//! Journals what is new in an export, so that nothing counts twice. Only the journal remembers that across restarts.

use std::collections::BTreeMap;
use std::io;

use indexmap::IndexMap;

use super::allowlist::Amount;
use crate::core::record::{Body, Consumption, Line, Measure, Record, SampleId, SessionId, Signal};
use crate::storage::journal::{JournalReader, Store};

/// The number of sample ids to remember for each session. That covers hours of work, and a retry comes within minutes.
const WINDOW: usize = 2_048;
/// The number of sessions to keep in memory. Any other is read from its journal again.
const SESSIONS: usize = 256;

/// How much has been counted so far for each of the newest sample ids.
#[derive(Default)]
struct Window(BTreeMap<SampleId, u64>);

impl Window {
    /// Returns the part of `total` that is new. An id too old to be remembered may have been counted, so it gives zero.
    fn advance(&mut self, id: SampleId, total: u64) -> u64 {
        let counted = self.0.entry(id).or_default();
        let rise = total.saturating_sub(*counted);
        *counted += rise;
        let forgotten = (self.0.len() > WINDOW).then(|| self.0.pop_first()).flatten();
        if forgotten.is_some_and(|(oldest, _)| oldest == id) { 0 } else { rise }
    }
}

#[derive(Default)]
struct Memory {
    samples: Window,
    series: Window,
}

impl Memory {
    fn read(store: &Store, id: SessionId) -> io::Result<Self> {
        let mut memory = Self::default();
        JournalReader::new(id).refresh_with(store, |line, _| {
            if let Line::Record(Record { body: Body::Usage(consumption), .. }) = line {
                memory.recall(consumption);
            }
        })?;
        Ok(memory)
    }

    fn recall(&mut self, consumption: &Consumption) {
        consumption.samples.iter().for_each(|&id| _ = self.samples.advance(id, 1));
        consumption.series.iter().for_each(|&(id, total)| _ = self.series.advance(id, total));
    }

    /// Returns the usage that has not been counted yet, or `None` if nothing is new.
    fn admit(&mut self, signal: Signal, mut samples: Vec<(SampleId, Amount)>) -> Option<Consumption> {
        // The oldest go first, so that a long export does not push its own samples out of the window.
        samples.sort_by_key(|(id, _)| *id);
        let (added, last_request, ids, series) = Default::default();
        let mut news = Consumption { signal, added, last_request, samples: ids, series };
        for (id, amount) in samples {
            let amounts = match amount {
                Amount::Once(amounts) if self.samples.advance(id, 1) > 0 => {
                    news.samples.push(id);
                    amounts
                }
                Amount::Once(_) => continue,
                Amount::SoFar(measure, total) => {
                    let rise = self.series.advance(id, total);
                    news.series.extend((rise > 0).then_some((id, total)));
                    vec![(measure, rise)]
                }
            };
            for (measure, amount) in amounts.into_iter().filter(|(_, amount)| *amount > 0) {
                let sum = news.added.entry(measure).or_default();
                *sum = sum.saturating_add(amount);
                news.last_request = news.last_request.max((measure == Measure::Requests).then_some(id.0));
            }
        }
        news.samples.retain(|id| self.samples.0.contains_key(id));
        news.series.retain(|(id, total)| self.series.0.get(id) == Some(total));
        (!news.added.is_empty()).then_some(news)
    }
}

pub struct UsageRecorder {
    pub store: Store,
    /// Each session's memory, with the most recently used last.
    memories: IndexMap<SessionId, Memory>,
}

impl UsageRecorder {
    pub fn new(store: Store) -> Self {
        Self { store, memories: IndexMap::new() }
    }

    /// Journals the new samples. An error drops the session's memory, so that the sender's retry is counted.
    pub fn enter(&mut self, id: SessionId, signal: Signal, samples: Vec<(SampleId, Amount)>) -> io::Result<()> {
        let mut memory = self.memories.shift_remove(&id).map_or_else(|| Memory::read(&self.store, id), Ok)?;
        if let Some(news) = memory.admit(signal, samples) {
            self.store.append(id, Body::Usage(news))?;
        }
        if self.memories.len() == SESSIONS {
            self.memories.shift_remove_index(0);
        }
        self.memories.insert(id, memory);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::record::{Millis, Tag};

    fn requests(times: impl Iterator<Item = Millis>) -> Vec<(SampleId, Amount)> {
        times.map(|time| ((time, Tag(0)), Amount::Once(vec![(Measure::Requests, 1)]))).collect()
    }

    #[test]
    fn an_export_longer_than_the_window_counts_whole_and_once_in_bounded_space() {
        let count = 3 * WINDOW as Millis;
        let (mut first, mut second) = (Memory::default(), Memory::default());
        let news = first.admit(Signal::Logs, requests((0..count).rev())).unwrap();
        assert_eq!((news.added[&Measure::Requests], news.samples.len()), (count as u64, WINDOW));
        second.recall(&news);
        for memory in [&mut first, &mut second] {
            assert_eq!(memory.admit(Signal::Logs, requests(0..count)), None);
            assert_eq!(memory.samples.0.len(), WINDOW);
        }
    }
}
