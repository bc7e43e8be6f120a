//! What a period delivered: its sessions, outcomes by task, failing checks, waits and cost.

mod html;
mod ledger;
mod print;
mod sections;
mod sums;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, UNIX_EPOCH};
use std::{fs, io};

use serde::Serialize;

use super::stretch::{Share, Stretch};
use super::tally::Group;
use super::tone::Tone;
use super::{Entry, Timeline};
use crate::journal::Follower;
use crate::process::now;
use crate::record::{Millis, SessionId, Stamp, Tool};
use crate::state::State;
use crate::survey::{Filter, Sighting, Survey};
use ledger::Ledger;
use sums::Sums;

/// Of a session's bar, however many events it had.
const CELLS: usize = 240;

pub struct Report {
    /// In Unix time.
    since: Millis,
    until: Millis,
    batch: Option<String>,
    sessions: Vec<Account>,
    sums: Sums,
}

/// One session's part in the period.
struct Account {
    sighting: Sighting,
    ledger: Ledger,
    from: Millis,
    until: Millis,
    bar: Vec<(Option<Tone>, usize)>,
    shares: Vec<Share>,
    time: BTreeMap<State, Millis>,
    /// How often, and how long in all, by the tool that asked.
    waits: BTreeMap<Option<Tool>, (u32, Millis)>,
}

impl Report {
    /// Of the last `period`, or of all that is stored.
    pub fn gather(survey: &Survey, period: Option<Millis>, filter: &Filter) -> io::Result<Self> {
        let until = now().wall;
        let since = period.map_or(0, |period| until.saturating_sub(period).max(0));
        let mut sessions = Vec::new();
        for id in candidates(survey, since)? {
            sessions.extend(Account::read(survey, id, since)?);
        }
        survey.add_labels(sessions.iter_mut().map(|it| &mut it.sighting))?;
        sessions.retain(|it| filter.admits(&it.sighting));
        sessions.sort_by_cached_key(|it| (Group::of(&it.sighting), it.sighting.rank()));
        let since = if period.is_some() { since } else { sessions.iter().map(|it| it.from).min().unwrap_or(until) };
        Ok(Self { since, until, batch: filter.batch.clone(), sums: Sums::of(&sessions), sessions })
    }

    pub fn json(&self) -> impl Serialize {
        let [since, until] = [self.since, self.until].map(|wall| Stamp::from_wall(wall).rfc3339());
        let sessions = self.sessions.iter().map(|it| AccountJson { entry: (&it.sighting).into(), time_ms: &it.time });
        Json { since, until, sums: &self.sums, sessions: sessions.collect() }
    }
}

/// Programs depend on these fields: add, but never rename or remove.
#[derive(Serialize)]
struct Json<'a> {
    since: String,
    until: String,
    #[serde(flatten)]
    sums: &'a Sums,
    sessions: Vec<AccountJson<'a>>,
}

#[derive(Serialize)]
struct AccountJson<'a> {
    #[serde(flatten)]
    entry: Entry<'a>,
    time_ms: &'a BTreeMap<State, Millis>,
}

/// An old journal is not read, unless its session is open: that one may have waited all night.
fn candidates(survey: &Survey, since: Millis) -> io::Result<BTreeSet<SessionId>> {
    let since = UNIX_EPOCH + Duration::from_millis(since.unsigned_abs());
    let written = |id| fs::metadata(survey.store.journal(id)).and_then(|journal| journal.modified());
    let recent = survey.store.all_sessions()?.into_iter().filter(|&id| written(id).is_ok_and(|at| at >= since));
    Ok(recent.chain(survey.store.open_sessions()?).collect())
}

impl Account {
    /// None for a session that was over before the period began.
    fn read(survey: &Survey, id: SessionId, since: Millis) -> io::Result<Option<Self>> {
        let (mut timeline, mut ledger) = (Timeline::new(survey.leases), Ledger::new(since));
        let sighting = survey.look_with(&mut Follower::new(id), |line, session| {
            timeline.follow(line, session);
            ledger.follow(line, session, timeline.current());
        })?;
        ledger.close(&sighting);
        let spells = timeline.spells(&sighting);
        if spells.last().is_none_or(|last| last.is_over && last.from < since) {
            return Ok(None);
        }
        let stretch = Stretch::new(&spells, since, sighting.at.wall);
        let mut waits = BTreeMap::<_, (u32, Millis)>::new();
        for (spell, _, length) in stretch.parts().filter(|(spell, ..)| spell.tone() == Tone::Asking) {
            let (count, time) = waits.entry(spell.tool.clone()).or_default();
            (*count, *time) = (*count + 1, time.saturating_add(length));
        }
        let (bar, shares, time) = (stretch.bar(CELLS), stretch.shares(), stretch.time_by_state());
        Ok(Some(Self { sighting, ledger, from: stretch.from, until: stretch.until, bar, shares, time, waits }))
    }
}
