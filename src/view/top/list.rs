//! The table of sessions. A column with nothing in it is left out, and the lesser ones where room is short.

use ratatui::layout::Alignment;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{HighlightSpacing, Row, Table};

use super::styled::styled;
use crate::record::CheckOutcome;
use crate::sessions::SessionView;
use crate::state::Reason;
use crate::view::detail_text::title;
use crate::view::table::cost;
use crate::view::tally::Group;
use crate::view::text::{age, plain};
use crate::view::tone::{DIM, Tone, paint};

const CURSOR: &str = "▸ ";
const GAP: u16 = 2;
/// A lesser column is shown only if it leaves the next action this much.
const ADVICE_WIDTH: u16 = 40;

struct Column {
    heading: &'static str,
    cell: fn(&SessionView) -> String,
    alignment: Alignment,
    is_lesser: bool,
}

const fn left(heading: &'static str, cell: fn(&SessionView) -> String) -> Column {
    Column { heading, cell, alignment: Alignment::Left, is_lesser: false }
}

const fn right(heading: &'static str, cell: fn(&SessionView) -> String) -> Column {
    Column { alignment: Alignment::Right, ..left(heading, cell) }
}

const fn lesser(column: Column) -> Column {
    Column { is_lesser: true, ..column }
}

const COLUMNS: [Column; 8] = [
    left("SESSION", title),
    lesser(left("ID", id)),
    left("STATE", |it| Tone::from(&it.status).paint(it.status.state)),
    lesser(left("REASON", |it| it.status.reason.map(Reason::as_str).unwrap_or_default().into())),
    right("FOR", |it| age(it.at.wall_since(it.status.since))),
    right("CHECKS", checks),
    right("COST", |it| cost(it).unwrap_or_default()),
    left("NEXT", advice),
];

/// A session with no other name goes by its id already.
fn id(view: &SessionView) -> String {
    let id = view.id.short();
    if title(view) == id { String::new() } else { paint(DIM, id) }
}

fn checks(view: &SessionView) -> String {
    let Some(verdict) = view.session.verdict().filter(|it| !it.checks.is_empty()) else { return String::new() };
    let passed = verdict.checks.iter().filter(|check| check.result == CheckOutcome::Passed).count();
    format!("{passed}/{}", verdict.checks.len())
}

/// Only what a person should act on stands out.
fn advice(view: &SessionView) -> String {
    let SessionView { session, status, .. } = view;
    match Group::of(view) {
        Group::NeedsYou | Group::Uncertain => plain(&status.next_action),
        _ if session.alerts.is_acknowledged(status.episode_token()) => paint(DIM, "acknowledged"),
        _ => paint(DIM, plain(&status.next_action)),
    }
}

pub fn list(views: &[&SessionView], width: u16) -> Table<'static> {
    let mut columns = Vec::new();
    for column in &COLUMNS {
        let cells: Vec<_> = views.iter().map(|it| styled(&(column.cell)(it))).collect();
        let widest = cells.iter().map(Line::width).max().unwrap_or(0);
        let wanted = u16::try_from(widest.max(column.heading.len())).unwrap_or(u16::MAX).min(width / 4);
        columns.extend((widest > 0).then_some((column, cells, wanted)));
    }
    let mut room = width.saturating_sub(Line::raw(CURSOR).width() as u16);
    let facts = columns.len().saturating_sub(1);
    for (.., wanted) in columns[..facts].iter().filter(|(column, ..)| !column.is_lesser) {
        room = room.saturating_sub(wanted + GAP);
    }
    // From the right, since the reason says more than the id.
    columns.reverse();
    columns.retain(|(column, _, wanted)| {
        let fits = column.is_lesser && room >= wanted + GAP + ADVICE_WIDTH;
        room -= if fits { wanted + GAP } else { 0 };
        fits || !column.is_lesser
    });
    columns.reverse();
    if let Some((.., advice_width)) = columns.last_mut() {
        *advice_width = room;
    }
    let row = |(index, view): (usize, &&SessionView)| {
        let cells = columns.iter().map(|(it, cells, width)| fitted(&cells[index], *width).alignment(it.alignment));
        match Group::of(view) {
            Group::NeedsYou => Row::new(cells).bold(),
            Group::Past => Row::new(cells).dim(),
            _ => Row::new(cells),
        }
    };
    let headings = columns.iter().map(|(column, ..)| Line::raw(column.heading).alignment(column.alignment));
    Table::new(views.iter().enumerate().map(row), columns.iter().map(|(.., width)| *width))
        .header(Row::new(headings).dim())
        .column_spacing(GAP)
        .highlight_symbol(CURSOR)
        .highlight_spacing(HighlightSpacing::Always)
}

/// Ends in an ellipsis where it had to be cut.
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
