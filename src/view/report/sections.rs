//! The words of a report, which its formats only lay out. Nothing here is escaped yet.

use chrono::FixedOffset;

use super::PeriodReport;
use super::summary::SessionSummary;
use crate::core::record::dollars;
use crate::core::state::State;
use crate::core::words::{counted, first_few};
use crate::observe::sessions::Group;
use crate::view::batch::{BatchSummary, TaskSummary};
use crate::view::row::SessionRow;
use crate::view::text::{Clock, span};
use crate::view::tone::Tone;

/// Of the checks and the tools, only the worst are listed.
const WORST: usize = 10;

pub const NO_SESSIONS: &str = "No session ran in this period.";

/// A number, and what it counts.
pub struct Figure {
    pub value: String,
    pub name: &'static str,
    pub tone: Tone,
}

pub struct Section {
    pub title: &'static str,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

pub struct Column {
    pub heading: &'static str,
    pub is_number: bool,
}

/// Its phrases, which a comma separates.
pub type Cell = Vec<(Tone, String)>;

fn cell(text: impl ToString) -> Cell {
    Some((Tone::Idle, text.to_string())).into_iter().filter(|(_, text)| !text.is_empty()).collect()
}

fn cost(cost: Option<f64>) -> Cell {
    cell(cost.map(dollars).unwrap_or_default())
}

/// A heading that begins with `#` is that of numbers. Empty columns are left out, and so is an empty section.
fn section<const N: usize>(
    title: &'static str,
    headings: [&'static str; N],
    rows: impl Iterator<Item = [Cell; N]>,
) -> Option<Section> {
    let rows: Vec<_> = rows.collect();
    let kept: Vec<_> = (0..N).filter(|&index| rows.iter().any(|row| !row[index].is_empty())).collect();
    let column = |it: &'static str| Column { heading: it.trim_start_matches('#'), is_number: it.starts_with('#') };
    (!rows.is_empty()).then(|| Section {
        title,
        columns: kept.iter().map(|&index| column(headings[index])).collect(),
        rows: rows.iter().map(|row| kept.iter().map(|&index| row[index].clone()).collect()).collect(),
    })
}

pub(super) fn batch_section(batch: &BatchSummary) -> Option<Section> {
    let row = |task: &TaskSummary| {
        let size = task.diff.map(|it| format!("{}, +{} -{}", counted(it.files, "file"), it.added, it.removed));
        let branch = if task.session.is_some() || task.commit.is_some() { task.branch.as_str() } else { "" };
        let (state, proofs) = (vec![(task.tone(), task.state_name())], first_few(&task.proofs, 2));
        [
            cell(&task.name),
            state,
            cell(branch),
            cell(size.unwrap_or_default()),
            cell(proofs),
            cost(task.cost_usd),
            cell(&task.next_action),
        ]
    };
    section(
        "Tasks of the batch",
        ["task", "state", "branch", "diff", "proved by", "#cost", "next"],
        batch.tasks.iter().map(row),
    )
}

pub(super) fn files_section(batch: &BatchSummary) -> Option<Section> {
    let rows = batch.tasks.iter().flat_map(|task| {
        let outputs = task.outputs.iter().map(|file| (file, "a verified output, which git ignores"));
        let strays = task.stray_writes.iter().map(|file| (file, "changed in your checkout while its commands ran"));
        outputs.chain(strays).map(|(file, what)| [cell(&task.name), cell(file), cell(what)])
    });
    section("Files outside the branches", ["task", "file", "what it is"], rows)
}

impl PeriodReport {
    pub(super) fn period(&self, zone: FixedOffset) -> String {
        let clock = Clock { zone, now: self.until };
        let batch = self.batch.as_ref().map(|batch| format!("Batch {batch}, ")).unwrap_or_default();
        format!("{batch}{} to {} (UTC{zone})", clock.date(self.since), clock.date(self.until))
    }

    pub(super) fn figures(&self) -> Vec<Figure> {
        let sums = &self.sums;
        let need_them = self.sessions.iter().filter(|it| it.view.group() == Group::NeedsYou).count();
        let counted = |count: usize, [one, many]: [&'static str; 2], tone| Figure {
            value: count.to_string(),
            name: if count == 1 { one } else { many },
            tone: if count == 0 { Tone::Idle } else { tone },
        };
        let plain = |value, name| Figure { value, name, tone: Tone::Idle };
        let always = [
            counted(self.sessions.len(), ["session", "sessions"], Tone::Idle),
            counted(sums.verified, ["verified outcome", "verified outcomes"], Tone::Done),
            counted(need_them, ["needs you", "need you"], Tone::Asking),
            plain(span(sums.waited_ms), "waiting for people"),
        ];
        let costs = [(sums.cost_usd, "spent"), (sums.cost_per_verified_usd, "per verified outcome")];
        let outcomes = |state| sums.tasks.iter().filter_map(|task| task.outcomes.get(&state)).sum::<u32>() as usize;
        let failed = self.sessions.iter().filter(|it| it.view.status.state == State::Failed).count();
        let if_any = [
            counted(sums.accepted, ["accepted by a person"; 2], Tone::Idle),
            counted(outcomes(State::OutcomeMissing), ["failed a check"; 2], Tone::Missing),
            counted(failed, ["broke off"; 2], Tone::Wrong),
        ];
        let if_any = if_any.into_iter().filter(|figure| figure.value != "0");
        always
            .into_iter()
            .chain(if_any)
            .chain(costs.into_iter().filter_map(|(it, name)| Some(plain(dollars(it?), name))))
            .collect()
    }

    pub(super) fn summaries(&self) -> Vec<Section> {
        let tasks = self.sums.tasks.iter().map(|task| {
            let outcomes = task.outcomes.iter().rev().map(|(&it, count)| (Tone::of(it, None), format!("{count} {it}")));
            [
                cell(&task.task),
                outcomes.collect(),
                cell(Some(task.accepted).filter(|it| *it > 0).map(|it| it.to_string()).unwrap_or_default()),
                cost(task.cost_usd),
            ]
        });
        let checks = self.sums.failing_checks.iter().take(WORST);
        let checks = checks.map(|it| [cell(&it.name), cell(&it.task), cell(format!("{} of {}", it.failed, it.runs))]);
        let waits = self.sums.waits.iter().take(WORST).map(|wait| {
            [wait.tool.as_ref().map_or_else(|| cell("other"), cell), cell(wait.count), cell(span(wait.waited_ms))]
        });
        let sections = [
            self.batch_summary.as_ref().and_then(batch_section),
            self.batch_summary.as_ref().and_then(files_section),
            section("Outcomes by task", ["task", "outcomes", "#accepted", "#cost"], tasks),
            section("Checks that fail most", ["check", "task", "#failed"], checks),
            section("Time lost waiting for people", ["tool", "#waits", "#time"], waits),
        ];
        sections.into_iter().flatten().collect()
    }

    pub(super) fn session_list(&self) -> Option<Section> {
        let row = |it: &SessionSummary| {
            let (id, status) = (it.view.id.short(), &it.view.status);
            let time = |tone| {
                let shares = it.shares.iter().filter(|share| share.tone == tone);
                cell(shares.map(|share| share.time).reduce(i64::saturating_add).map(span).unwrap_or_default())
            };
            let name = Some(SessionRow::from(&it.view).title()).filter(|title| *title != id).unwrap_or_default();
            let (state, next) = (vec![(status.into(), status.name())], it.advice().unwrap_or_default());
            [cell(id), cell(name), state, time(Tone::Busy), time(Tone::Asking), cost(it.totals.cost), cell(next)]
        };
        let headings = ["session", "work", "state", "#worked", "#waited", "#cost", "next"];
        section("Sessions", headings, self.sessions.iter().map(row))
    }
}

impl SessionSummary {
    /// Only where a person has something to do.
    pub(super) fn advice(&self) -> Option<&str> {
        let is_wanted = matches!(self.view.group(), Group::NeedsYou | Group::Uncertain);
        is_wanted.then_some(&self.view.status.next_action)
    }
}
