//! Builds the text of a report, which each output format only lays out. Nothing here is escaped yet.

use chrono::FixedOffset;

use super::PeriodReport;
use super::session_totals::PieceOfWork;
use super::summary::SessionSummary;
use crate::core::record::dollars;
use crate::core::state::{Reason, State};
use crate::core::words::{counted, first_few, state_name};
use crate::observe::sessions::Group;
use crate::verify::task::{DiffSize, TaskState};
use crate::view::batch::{BatchSummary, TaskSummary};
use crate::view::text::{Clock, span};
use crate::view::tone::Tone;

/// The most rows in the tables of failing checks and of waits. Only the worst are listed.
const WORST: usize = 10;
/// The most bytes of a finding or a closing message that a report quotes. `show` has the rest.
const MAX_WORDS: usize = 240;

const SAID: &str = "What the agents said last";
pub const NO_SESSIONS: &str = "No session ran in this period.";

/// A number, and what it counts.
pub struct Figure {
    pub value: String,
    pub name: &'static str,
    pub tone: Tone,
    /// The indexes, in the report's list, of the sessions that this figure counts.
    pub sessions: Vec<usize>,
}

pub struct Section {
    pub title: &'static str,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

pub struct Column {
    pub heading: &'static str,
    pub is_number: bool,
    /// Whether any cell of the column is long enough to be a sentence.
    pub is_long: bool,
}

impl Section {
    pub fn is_wide(&self) -> bool {
        self.columns.len() > 4 || self.columns.iter().any(|column| column.is_long)
    }
}

/// The phrases in one cell of a table. They are shown with commas between them.
pub type Cell = Vec<(Tone, String)>;

fn cell(text: impl ToString) -> Cell {
    Some((Tone::Idle, text.to_string())).into_iter().filter(|(_, text)| !text.is_empty()).collect()
}

fn cost(cost: Option<f64>) -> Cell {
    cell(cost.map(dollars).unwrap_or_default())
}

fn size(diff: Option<DiffSize>) -> Cell {
    cell(
        diff.map(|diff| format!("{}, +{} -{}", counted(diff.files, "file"), diff.added, diff.removed))
            .unwrap_or_default(),
    )
}

/// Returns the end of a text, joined into one line.
fn last_words(text: &str) -> String {
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    let start = text.ceil_char_boundary(text.len().saturating_sub(MAX_WORDS));
    format!("{}{}", if start > 0 { "…" } else { "" }, &text[start..])
}

/// Builds a section without its empty columns, or returns `None` if it has no rows.
/// A heading that begins with `#` marks a column of numbers.
fn section<const N: usize>(
    title: &'static str,
    headings: [&'static str; N],
    rows: impl Iterator<Item = [Cell; N]>,
) -> Option<Section> {
    let rows: Vec<_> = rows.collect();
    let kept: Vec<_> = (0..N).filter(|&index| rows.iter().any(|row| !row[index].is_empty())).collect();
    let column = |index: usize| Column {
        heading: headings[index].trim_start_matches('#'),
        is_number: headings[index].starts_with('#'),
        is_long: rows.iter().flat_map(|row| &row[index]).any(|(_, text)| text.len() > 40),
    };
    (!rows.is_empty()).then(|| Section {
        title,
        columns: kept.iter().map(|&index| column(index)).collect(),
        rows: rows.iter().map(|row| kept.iter().map(|&index| row[index].clone()).collect()).collect(),
    })
}

pub(super) fn batch_section(batch: &BatchSummary) -> Option<Section> {
    let row = |task: &TaskSummary| {
        let branch = if task.session.is_some() || task.commit.is_some() { task.branch.as_str() } else { "" };
        let (state, proofs) = (vec![(task.tone(), task.state_name())], first_few(&task.proofs, 2));
        [
            cell(&task.name),
            state,
            cell(branch),
            size(task.diff),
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

pub(super) fn passed_over_section(batch: &BatchSummary) -> Option<Section> {
    section(
        "Tasks that were not taken",
        ["task", "why"],
        batch.passed_over.iter().map(|(task, cause)| [cell(task), cell(cause)]),
    )
}

/// Lists the closing messages of the tasks that are not complete.
pub(super) fn closing_section(batch: &BatchSummary) -> Option<Section> {
    let open = batch.tasks.iter().filter(|task| task.state != TaskState::OfSession(State::Complete));
    section(
        SAID,
        ["task", "said"],
        open.filter_map(|task| Some([cell(&task.name), cell(last_words(task.closing_message.as_ref()?))])),
    )
}

pub(super) fn files_section(batch: &BatchSummary) -> Option<Section> {
    let rows = batch.tasks.iter().flat_map(|task| {
        let outputs = task.outputs.iter().map(|file| (file, "an output that passed its check, and that git ignores"));
        let strays =
            task.stray_writes.iter().map(|file| (file, "changed in your checkout while the task's commands ran"));
        outputs.chain(strays).map(|(file, what)| [cell(&task.name), cell(file), cell(what)])
    });
    section("Files outside the branches", ["task", "file", "what it is"], rows)
}

impl PeriodReport {
    pub(super) fn period(&self, zone: FixedOffset) -> String {
        let clock = Clock { zone, now: self.until };
        let batch = self.batch.as_ref().map(|batch| format!("The batch {batch}"));
        let subject = batch.unwrap_or("Sessions".into());
        format!("{subject} from {} to {} (UTC{zone})", clock.date(self.since), clock.date(self.until))
    }

    /// Returns the report's headline figures. The first is how often an agent said "done" while a check was failing.
    pub(super) fn figures(&self) -> Vec<Figure> {
        let sums = &self.sums;
        let figure = |value: String, name, tone, is_counted: &dyn Fn(&SessionSummary) -> bool| {
            let sessions = Vec::from_iter((0..self.sessions.len()).filter(|place| is_counted(&self.sessions[*place])));
            Figure { value, name, tone: if sessions.is_empty() { Tone::Idle } else { tone }, sessions }
        };
        let of_sessions = |[one, many]: [&'static str; 2], tone, is_counted: fn(&SessionSummary) -> bool| {
            let count = self.sessions.iter().filter(|session| is_counted(session)).count();
            figure(count.to_string(), if count == 1 { one } else { many }, tone, &is_counted)
        };
        let pieces = || self.sessions.iter().flat_map(|session| &session.facts.work);
        let of_work = |[one, many]: [&'static str; 2], tone, is_counted: fn(&PieceOfWork) -> bool| {
            let count = pieces().filter(|piece| is_counted(piece)).count();
            figure(count.to_string(), if count == 1 { one } else { many }, tone, &|session| {
                session.facts.work.iter().any(is_counted)
            })
        };
        let false_done = (pieces().count() > 0).then(|| {
            let words = ["had a failing check when the agent said \"done\""; 2];
            let value = format!("{} of {}", sums.false_done, counted(pieces().count() as u64, "checked task"));
            Figure { value, ..of_work(words, Tone::Missing, |piece| piece.false_done) }
        });
        let fixed = (sums.false_done > 0).then(|| {
            let words = ["of those passed after donewatch asked the agent for a fix"; 2];
            of_work(words, Tone::Done, |piece| piece.sent_back && piece.is_verified())
        });
        let if_any = [
            of_work(["task passed all checks", "tasks passed all checks"], Tone::Done, PieceOfWork::is_verified),
            of_work(["task was accepted by a person", "tasks were accepted by a person"], Tone::Idle, |piece| {
                piece.is(Reason::Accepted)
            }),
            of_work(["task needs a review", "tasks need a review"], Tone::Doubtful, |piece| {
                piece.is(Reason::NeedsReview)
            }),
            of_work(["task still fails a check", "tasks still fail a check"], Tone::Missing, |piece| {
                piece.state == State::OutcomeMissing
            }),
            of_sessions(["session ended on an error", "sessions ended on an error"], Tone::Wrong, |session| {
                session.row.state == State::Failed
            }),
        ];
        let always = [
            of_sessions(["session ran", "sessions ran"], Tone::Idle, |session| session.row.session.is_some()),
            of_sessions(["session needs you", "sessions need you"], Tone::Asking, |session| {
                session.row.group == Group::NeedsYou
            }),
            figure(span(sums.waited_ms), "spent waiting for your answers", Tone::Idle, &|session| {
                !session.facts.waits.is_empty()
            }),
        ];
        let costs = [(sums.cost_usd, "spent in all"), (sums.cost_per_verified_usd, "per task that passed")];
        let costs = costs.into_iter().filter_map(|(usd, name)| {
            Some(figure(dollars(usd?), name, Tone::Idle, &|session| session.facts.cost.is_some()))
        });
        let if_any = if_any.into_iter().filter(|figure| figure.value != "0");
        false_done.into_iter().chain(fixed).chain(if_any).chain(always).chain(costs).collect()
    }

    fn work_section(&self) -> Option<Section> {
        let rows = self.sessions.iter().flat_map(|session| {
            session.facts.work.iter().map(|piece| {
                let place = [session.row.project(), piece.branch.clone()]
                    .into_iter()
                    .flatten()
                    .reduce(|project, branch| format!("{project} · {branch}"));
                [
                    cell(session.row.short_id()),
                    cell(place.unwrap_or_default()),
                    cell(&piece.task),
                    vec![(Tone::of(piece.state, None), state_name(piece.state, piece.reason.as_ref()))],
                    cell(first_few(&piece.commits, 2)),
                    size(piece.diff),
                    cell(
                        Vec::from_iter([&piece.client].into_iter().chain(&piece.model).map(String::as_str)).join(", "),
                    ),
                    cost(piece.cost_usd),
                ]
            })
        });
        section("Work", ["session", "where", "contract", "state", "commits", "diff", "agent", "#cost"], rows)
    }

    pub(super) fn summaries(&self) -> Vec<Section> {
        let tasks = self.sums.tasks.iter().map(|task| {
            let outcomes =
                task.outcomes.iter().rev().map(|(&state, count)| (Tone::of(state, None), format!("{count} {state}")));
            let accepted = if task.accepted > 0 { cell(task.accepted) } else { Cell::new() };
            [cell(&task.task), outcomes.collect(), accepted, cost(task.cost_usd)]
        });
        let checks = self.sums.failing_checks.iter().take(WORST).map(|check| {
            let found = check.found.as_deref().map(|found| &found[..found.floor_char_boundary(MAX_WORDS)]);
            [
                cell(&check.name),
                cell(&check.task),
                cell(format!("{} of {}", check.failed, check.runs)),
                cell(found.unwrap_or_default()),
            ]
        });
        let waits = self.sums.waits.iter().take(WORST).map(|wait| {
            [wait.tool.as_ref().map_or_else(|| cell("other"), cell), cell(wait.count), cell(span(wait.waited_ms))]
        });
        let sections = [
            self.batch_summary.as_ref().and_then(batch_section),
            self.batch_summary.as_ref().and_then(files_section),
            self.work_section(),
            section("Outcomes by contract", ["contract", "outcomes", "#accepted", "#cost"], tasks),
            section("Checks that fail most", ["check", "contract", "#failed", "last found"], checks),
            section("Time spent waiting for your answers", ["tool", "#waits", "#time"], waits),
        ];
        sections.into_iter().flatten().collect()
    }

    pub(super) fn session_lists(&self) -> impl Iterator<Item = Section> {
        let row = |session: &SessionSummary| {
            let SessionSummary { row, facts, .. } = session;
            let time = |tone| {
                let shares = facts.shares.iter().filter(|share| share.tone == tone);
                cell(shares.map(|share| share.time).reduce(i64::saturating_add).map(span).unwrap_or_default())
            };
            let name = Some(row.title()).filter(|title| *title != row.short_id()).unwrap_or_default();
            let (state, next) = (vec![(row.tone(), row.state_name())], session.advice().unwrap_or_default());
            [
                cell(row.short_id()),
                cell(name),
                state,
                time(Tone::Busy),
                time(Tone::Asking),
                cost(facts.cost),
                cell(next),
            ]
        };
        let headings = ["session", "work", "state", "#worked", "#waited", "#cost", "next"];
        let said = self.sessions.iter().filter(|session| session.advice().is_some()).filter_map(
            |SessionSummary { row, facts, .. }| {
                Some([
                    cell(row.name.clone().unwrap_or_else(|| row.short_id())),
                    cell(last_words(facts.closing_message.as_ref()?)),
                ])
            },
        );
        [section("Sessions", headings, self.sessions.iter().map(row)), section(SAID, ["session", "said"], said)]
            .into_iter()
            .flatten()
    }
}
