//! The table of sessions. Empty columns are left out, and so are the less important ones on a narrow terminal.

use ratatui::layout::Alignment;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{HighlightSpacing, Row, Table};

use super::app::Entry;
use super::terminal::styled;
use crate::core::record::{CheckOutcome, Millis};
use crate::observe::sessions::Group;
use crate::view::row::SessionRow;
use crate::view::text::plain;
use crate::view::tone::{BOLD, DIM, paint};

const CURSOR: &str = "▸";
const UNSEEN: &str = "●";
const GAP: u16 = 2;
/// An optional column is shown only if it leaves this much width for the next action.
const ADVICE_WIDTH: u16 = 40;

/// A project with several sessions has a line of its own above them.
pub enum ListLine<'a> {
    Project(String),
    Session { row: &'a SessionRow, is_below_its_project: bool },
}

pub fn list_lines<'a>(entries: &[&'a Entry]) -> Vec<ListLine<'a>> {
    let mut lines = Vec::new();
    for section in entries.chunk_by(|one, other| one.section() == other.section()) {
        let project = section[0].row.project().filter(|_| section.len() > 1);
        let is_below_its_project = project.is_some();
        let ended = if section[0].row.is_history() { paint(DIM, " (ended)") } else { String::new() };
        lines.extend(project.map(|name| ListLine::Project(format!(" {}{ended}", paint(BOLD, name)))));
        lines.extend(section.iter().map(|entry| ListLine::Session { row: &entry.row, is_below_its_project }));
    }
    lines
}

struct Context {
    now: Millis,
    is_below_its_project: bool,
}

struct Column {
    heading: &'static str,
    cell: fn(&SessionRow, Context) -> String,
    alignment: Alignment,
    /// Columns with a higher rank are dropped first when room is short. A column with rank 0 is never dropped.
    rank: u8,
}

const fn left(heading: &'static str, rank: u8, cell: fn(&SessionRow, Context) -> String) -> Column {
    Column { heading, cell, alignment: Alignment::Left, rank }
}

const fn right(heading: &'static str, rank: u8, cell: fn(&SessionRow, Context) -> String) -> Column {
    Column { alignment: Alignment::Right, ..left(heading, rank, cell) }
}

const COLUMNS: [Column; 9] = [
    left(" SESSION", 0, name),
    left("ID", 5, |it, _| paint(DIM, it.short_id())),
    left("CONTRACT", 4, |it, _| plain(it.task.as_deref().unwrap_or_default())),
    left("STATE", 0, |it, _| it.tone().paint(it.state)),
    left("REASON", 3, |it, _| plain(it.reason.as_deref().unwrap_or_default())),
    right("FOR", 0, |it, context| it.age(context.now)),
    right("CHECKS", 2, checks),
    right("COST", 1, |it, _| it.cost().unwrap_or_default()),
    left("NEXT", 0, advice),
];

fn name(row: &SessionRow, Context { is_below_its_project: is_below, .. }: Context) -> String {
    let names: Vec<_> = row.project().filter(|_| !is_below).into_iter().chain(row.own_names()).collect();
    let name = if names.is_empty() { row.short_id() } else { names.join(" · ") };
    let mark = if row.is_news() { row.tone().paint(UNSEEN) } else { " ".into() };
    format!("{mark}{}{name}", if is_below { "  " } else { "" })
}

fn checks(row: &SessionRow, _: Context) -> String {
    let passed = row.checks.iter().filter(|check| check.result == CheckOutcome::Passed).count();
    if row.checks.is_empty() { String::new() } else { format!("{passed}/{}", row.checks.len()) }
}

/// Returns the text of the NEXT column. It is dimmed unless a person should act on it.
fn advice(row: &SessionRow, _: Context) -> String {
    match row.group {
        Group::NeedsYou | Group::Uncertain => plain(row.problem.as_ref().unwrap_or(&row.next_action)),
        _ if row.notes.iter().any(|note| note == "acknowledged") => paint(DIM, "acknowledged"),
        _ => paint(DIM, row.earlier().unwrap_or_else(|| plain(&row.next_action))),
    }
}

pub fn list(lines: &[ListLine], now: Millis, width: u16) -> Table<'static> {
    let rows: Vec<_> =
        lines.iter().map(|it| if let ListLine::Session { row, .. } = it { Some(*row) } else { None }).collect();
    let mut columns = Vec::new();
    for (place, column) in COLUMNS.iter().enumerate() {
        let text = |line: &ListLine| match line {
            ListLine::Project(name) => {
                if place == 0 {
                    name.clone()
                } else {
                    String::new()
                }
            }
            ListLine::Session { row, is_below_its_project } => {
                (column.cell)(row, Context { now, is_below_its_project: *is_below_its_project })
            }
        };
        let cells: Vec<_> = lines.iter().map(|line| styled(&text(line))).collect();
        let widest = cells.iter().map(Line::width).max().unwrap_or(0);
        let wanted = u16::try_from(widest.max(column.heading.len())).unwrap_or(u16::MAX).min(width / 3);
        columns.extend((widest > 0).then_some((column, cells, wanted)));
    }
    let room = |columns: &[(_, _, u16)]| {
        let facts = columns.iter().rev().skip(1).map(|(.., wanted)| wanted + GAP);
        facts.fold(width.saturating_sub(1), u16::saturating_sub)
    };
    for rank in (1..=COLUMNS.len() as u8).rev() {
        let is_short = room(&columns) < ADVICE_WIDTH;
        columns.retain(|(column, ..): &(&Column, _, _)| !is_short || column.rank != rank);
    }
    let left_over = room(&columns);
    if let Some((.., advice_width)) = columns.last_mut() {
        *advice_width = left_over;
    }
    let row = |(index, row): (usize, &Option<&SessionRow>)| {
        let cells = columns.iter().map(|(it, cells, width)| fitted(&cells[index], *width).alignment(it.alignment));
        match row {
            Some(row) if row.group == Group::NeedsYou || row.is_news() => Row::new(cells).bold(),
            Some(row) if row.is_history() => Row::new(cells).dim(),
            _ => Row::new(cells),
        }
    };
    let headings = columns.iter().map(|(column, ..)| Line::raw(column.heading).alignment(column.alignment));
    Table::new(rows.iter().enumerate().map(row), columns.iter().map(|(.., width)| *width))
        .header(Row::new(headings).dim())
        .column_spacing(GAP)
        .highlight_symbol(CURSOR)
        .highlight_spacing(HighlightSpacing::Always)
}

/// Cuts a line that is wider than `width`, and ends it with an ellipsis.
fn fitted(line: &Line<'static>, width: u16) -> Line<'static> {
    if line.width() <= width.into() {
        return line.clone();
    }
    let letters = line.styled_graphemes(line.style).map(|it| Span::styled(it.symbol.to_owned(), it.style));
    let mut used = 0;
    let kept = letters.take_while(|letter| {
        used += letter.width();
        used < width.into()
    });
    kept.chain(["…".dim()]).collect()
}
