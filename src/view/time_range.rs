//! Measures a timeline between two moments: time in each state, and a bar of fixed length.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::text::span;
use super::timeline::Episode;
use super::tone::{Tone, paint};
use crate::core::record::Millis;
use crate::core::state::State;

#[derive(Clone, Copy)]
pub struct TimeRange<'a> {
    episodes: &'a [Episode],
    pub from: Millis,
    pub until: Millis,
}

/// One entry in a bar's legend: a state and the time spent in it. All states with the idle tone share one entry.
#[derive(Serialize, Deserialize)]
pub struct Share {
    pub tone: Tone,
    pub name: String,
    pub time: Millis,
}

impl<'a> TimeRange<'a> {
    /// Takes the part of the time from `since` to `now` during which the session existed.
    pub fn new(episodes: &'a [Episode], since: Millis, now: Millis) -> Self {
        let from = episodes.first().map_or(now, |first| first.from).max(since);
        let ended = episodes.iter().rev().take_while(|episode| episode.is_over).last();
        Self { episodes, from, until: ended.map_or(now, |episode| episode.from).max(from) }
    }

    /// Yields each episode's part within the range, with its start and length. Episodes that are `is_over` are skipped.
    pub fn parts(self) -> impl Iterator<Item = (&'a Episode, Millis, Millis)> {
        self.episodes.iter().enumerate().filter_map(move |(index, episode)| {
            let start = episode.from.max(self.from);
            let end = self.episodes.get(index + 1).map_or(self.until, |next| next.from.min(self.until));
            (!episode.is_over && start < end).then(|| (episode, start, end.saturating_sub(start)))
        })
    }

    fn time_by<K: Ord>(self, key: impl Fn(&Episode) -> K) -> BTreeMap<K, Millis> {
        let mut totals = BTreeMap::new();
        for (episode, _, length) in self.parts() {
            let total: &mut Millis = totals.entry(key(episode)).or_default();
            *total = total.saturating_add(length);
        }
        totals
    }

    pub fn time_by_state(self) -> BTreeMap<State, Millis> {
        self.time_by(|episode| episode.state)
    }

    pub fn shares(self) -> Vec<Share> {
        let totals =
            self.time_by(|episode| (episode.tone(), Some(episode.state).filter(|_| episode.tone() != Tone::Idle)));
        let name = |state: Option<State>| state.map_or_else(|| Tone::Idle.to_string(), |state| state.to_string());
        totals.into_iter().map(|((tone, state), time)| Share { tone, name: name(state), time }).collect()
    }

    /// Divides the range into `cells` cells, and returns the runs of equal ones.
    /// Each cell has the tone that filled most of its time, or `None` if nothing ran.
    pub fn bar(self, cells: usize) -> Vec<(Option<Tone>, usize)> {
        let scale = cells as f64 / self.until.saturating_sub(self.from) as f64;
        let mut filled = vec![BTreeMap::<Tone, f64>::new(); cells];
        for (episode, start, length) in self.parts() {
            let left = start.saturating_sub(self.from) as f64 * scale;
            let right = left + length as f64 * scale;
            for (cell, tones) in filled.iter_mut().enumerate().take(right.ceil() as usize).skip(left as usize) {
                *tones.entry(episode.tone()).or_default() += right.min(cell as f64 + 1.0) - left.max(cell as f64);
            }
        }
        let most = |tones: BTreeMap<Tone, f64>| tones.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0);
        let tones: Vec<_> = filled.into_iter().map(most).collect();
        tones.chunk_by(PartialEq::eq).map(|run| (run[0], run.len())).collect()
    }
}

pub fn bar_text(bar: &[(Option<Tone>, usize)]) -> String {
    let run = |&(tone, cells): &(Option<Tone>, usize)| match tone {
        Some(tone) => paint(tone.style(), tone.glyph().repeat(cells)),
        None => " ".repeat(cells),
    };
    bar.iter().map(run).collect()
}

impl Share {
    pub fn legend(&self) -> String {
        format!("{} {} {}", self.tone.paint(self.tone.glyph()), self.name, span(self.time))
    }
}
