//! What a period delivered: its sessions, outcomes by task, failing checks, waits and cost.

mod html;
mod period_totals;
mod print;
mod sections;
mod session_totals;
mod summary;

use std::collections::BTreeSet;
use std::time::{Duration, UNIX_EPOCH};
use std::{fs, io};

use period_totals::PeriodTotals;
use serde::Serialize;
use serde_json::Value;
use summary::{Facts, SessionSummary};

use super::batch::BatchSummary;
use crate::core::record::{Millis, SessionId, Stamp};
use crate::observe::sessions::{Filter, SessionReader};
use crate::platform::{WorkTree, now};
use crate::verify::task::BatchFolder;

pub struct PeriodReport {
    /// The start of the period, in Unix time.
    since: Millis,
    until: Millis,
    batch: Option<String>,
    /// The summary of the batch, if `donewatch batch` ran it.
    batch_summary: Option<BatchSummary>,
    sessions: Vec<SessionSummary>,
    sums: PeriodTotals,
}

impl PeriodReport {
    /// Gathers the report for the last `period`, or for everything that is stored if no period is given.
    pub fn gather(
        reader: &SessionReader,
        period: Option<Millis>,
        filter: &Filter,
        elsewhere: Vec<Value>,
    ) -> io::Result<Self> {
        let until = now().wall;
        let since = period.map_or(0, |period| until.saturating_sub(period).max(0));
        let mut sessions = Vec::new();
        for id in candidates(reader, since)? {
            sessions.extend(Facts::read(reader, id, since)?);
        }
        reader.add_labels(sessions.iter_mut().map(|(view, _)| view))?;
        sessions.retain(|(view, _)| filter.admits(view));
        sessions.sort_by_cached_key(|(view, _)| view.rank());
        let here = sessions.into_iter().map(|(view, facts)| SessionSummary::of(&view, facts));
        let mut sessions =
            Vec::from_iter(here.chain(elsewhere.into_iter().filter_map(SessionSummary::of_another_machine)));
        sessions.sort_by_key(|session| session.row.group);
        let since = if period.is_some() {
            since
        } else {
            sessions.iter().map(|session| session.facts.from).filter(|from| *from > 0).min().unwrap_or(until)
        };
        let here = WorkTree::current().ok().map(|tree| tree.repository);
        let stored = filter.batch.as_ref().and_then(|name| BatchFolder::named(&reader.store, name, here.as_deref()));
        let batch_summary = stored.map(|(folder, batch)| BatchSummary::read(reader, &folder, &batch)).transpose()?;
        Ok(Self {
            since,
            until,
            batch: filter.batch.clone(),
            batch_summary,
            sums: PeriodTotals::of(&sessions),
            sessions,
        })
    }

    /// Returns the sessions in the form that another machine needs for its own report.
    pub fn entries(&self) -> Vec<Value> {
        self.sessions.iter().map(SessionSummary::for_another_machine).collect()
    }

    pub fn json(&self) -> impl Serialize {
        let [since, until] = [self.since, self.until].map(|wall| Stamp::from_wall(wall).rfc3339());
        let sessions = self.sessions.iter().map(SessionSummary::json);
        Json { since, until, batch: self.batch_summary.as_ref(), sums: &self.sums, sessions: sessions.collect() }
    }
}

/// Programs depend on these fields: add, but never rename or remove.
#[derive(Serialize)]
struct Json<'a> {
    since: String,
    until: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    batch: Option<&'a BatchSummary>,
    #[serde(flatten)]
    sums: &'a PeriodTotals,
    sessions: Vec<Value>,
}

/// Lists the sessions whose journal has changed since `since`, and the open ones, which may have waited all night.
fn candidates(reader: &SessionReader, since: Millis) -> io::Result<BTreeSet<SessionId>> {
    let since = UNIX_EPOCH + Duration::from_millis(since.unsigned_abs());
    let written = |id| fs::metadata(reader.store.journal(id)).and_then(|journal| journal.modified());
    let recent = reader.store.all_sessions()?.into_iter().filter(|&id| written(id).is_ok_and(|at| at >= since));
    Ok(recent.chain(reader.store.index().open_sessions()?).collect())
}
