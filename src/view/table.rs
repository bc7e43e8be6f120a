//! The table of sessions. Where the terminal is too narrow for it, the next action goes below its row.

use comfy_table::presets::NOTHING;
use comfy_table::{Attribute, Cell, CellAlignment, Color, ColumnConstraint, ContentArrangement, Row, Table, Width};

use super::row::SessionRow;
use super::text::plain;
use crate::core::record::Millis;

const HEADINGS: [&str; 6] = ["SESSION", "LABEL", "STATE", "REASON", "FOR", "CONTRACT"];
const LABEL: usize = 1;
const AGE: usize = 4;
const TASK: usize = 5;
/// The heading of the cost column, which is shown only when some session has a cost.
const COST: &str = "COST";

const GAP: u16 = 2;
/// With less room than this, the next action is hard to read beside its row.
const ADVICE_WIDTH: u16 = 40;
/// The indent that aligns the next action with the label, when it goes below its row.
const INDENT: u16 = 10;

/// Returns the terminal's width, or `None` if the output is a pipe.
pub fn terminal_width() -> Option<u16> {
    Table::new().width().filter(|&width| width > 0)
}

/// Formats the table to fit `width`. Without a width, each session takes one line and nothing is cut.
/// The text always has colour, which the printer drops where it is unwanted.
pub fn table(views: &[SessionRow], now: Millis, width: Option<u16>) -> String {
    let grid = |views, separator| grid(views, now, separator);
    let facts = grid(views, None);
    let facts_width = facts.column_max_content_widths().iter().fold(0_u16, |sum, it| sum.saturating_add(*it + GAP));
    let lines: Vec<String> = match width {
        None => grid(views, Some("; ")).lines().collect(),
        Some(width) if width.saturating_sub(facts_width) >= ADVICE_WIDTH => {
            fitted(grid(views, Some("\n")), width, &[facts.column_max_content_widths().len()]).lines().collect()
        }
        Some(width) => stacked(views, facts, width),
    };
    lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n")
}

fn stacked(views: &[SessionRow], mut facts: Table, width: u16) -> Vec<String> {
    for row in facts.row_iter_mut() {
        row.max_height(1);
    }
    let mut rows = fitted(facts, width, &[LABEL, TASK]).lines().collect::<Vec<_>>().into_iter();
    let mut lines: Vec<_> = rows.next().into_iter().collect();
    for (row, view) in rows.zip(views) {
        let mut below = borderless();
        below.add_row([Cell::new(advice(view, "\n")).add_attribute(Attribute::Dim)]);
        below.column_iter_mut().for_each(|column| _ = column.set_padding((INDENT, 0)));
        lines.push(row);
        lines.extend(fitted(below, width, &[0]).lines());
    }
    lines
}

fn borderless() -> Table {
    let mut table = Table::new();
    table.load_style(NOTHING).set_truncation_indicator("…").enforce_styling().style_text_only();
    table
}

/// Builds the table. With a `separator`, it has a column for the next action and the notes, joined by that separator.
fn grid(views: &[SessionRow], now: Millis, separator: Option<&str>) -> Table {
    let mut table = borderless();
    let has_cost = views.iter().any(|view| view.cost().is_some());
    let headings = HEADINGS.into_iter().chain(has_cost.then_some(COST)).chain(separator.map(|_| "NEXT"));
    table.set_header(headings.map(|heading| Cell::new(heading).add_attribute(Attribute::Bold)));
    for view in views {
        let next = separator.map(|separator| Cell::new(advice(view, separator)));
        let cost = has_cost.then(|| Cell::new(view.cost().as_deref().unwrap_or("-")));
        let cells = facts(view, now).into_iter().chain(cost).chain(next);
        let weight = view.is_history().then_some(Attribute::Dim).or(view.is_news().then_some(Attribute::Bold));
        table.add_row(Row::from(cells.map(|cell| weight.into_iter().fold(cell, Cell::add_attribute))));
    }
    let last = table.column_count() - 1;
    for column in table.column_iter_mut() {
        column.set_padding((0, if column.index == last { 0 } else { GAP }));
        if column.index == AGE || (has_cost && column.index == HEADINGS.len()) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table
}

/// Fits the table to `width`. Only the `flexible` columns shrink, and never so far that a heading breaks.
fn fitted(mut table: Table, width: u16, flexible: &[usize]) -> Table {
    table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
    for column in table.column_iter_mut() {
        let least = ColumnConstraint::LowerBoundary(Width::Fixed(5 + column.padding_width()));
        column.set_constraint(if flexible.contains(&column.index) { least } else { ColumnConstraint::ContentWidth });
    }
    table
}

fn facts(row: &SessionRow, now: Millis) -> [Cell; HEADINGS.len()] {
    let or_dash = |text: &str| Cell::new(if text.is_empty() { "-".into() } else { plain(text) });
    [
        or_dash(&row.short_id()),
        or_dash(&Vec::from_iter(row.project().into_iter().chain(row.own_names())).join(" · ")),
        row.tone().colour().map(|it| Color::AnsiValue(it as u8)).into_iter().fold(Cell::new(row.state), Cell::fg),
        or_dash(row.reason.as_deref().unwrap_or_default()),
        or_dash(&row.age(now)),
        or_dash(row.task.as_deref().unwrap_or_default()),
    ]
}

fn advice(row: &SessionRow, separator: &str) -> String {
    let earlier = row.earlier();
    let notes = row.notes.iter().filter(|note| !row.problem.as_ref().is_some_and(|it| it.ends_with(*note)));
    let notes = Vec::from_iter(notes.map(|note| format!("note: {note}")));
    let found = row.found().map(|found| format!("found: {found}"));
    let parts = [&row.next_action].into_iter().chain(&found).chain(&earlier).chain(&notes);
    parts.map(|part| plain(part)).collect::<Vec<_>>().join(separator)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clients::{DEFAULT_CLIENT, Label};
    use crate::core::record::{Binding, Body, Envelope, ErrorClass, Event, Record, SessionId, Stamp};
    use crate::core::state::{Leases, Session, fold};
    use crate::observe::sessions::SessionView;

    fn shown(project: &str, width: u16) -> Vec<String> {
        let mut session = Session::default();
        let failure = Envelope { error: Some(ErrorClass::InvalidRequest), ..Envelope::bare(Event::StopFailure) };
        let binding = Binding { task: Some("export-orders".into()), ..Binding::default() };
        for body in [Body::Binding(binding), Body::Event(Envelope::bare(Event::PreCompact)), Body::Event(failure)] {
            fold::apply_record(&mut session, &Record::new(Stamp::default(), body));
        }
        let view = SessionView {
            label: Some(Label { client: DEFAULT_CLIENT.facts().name, project: project.into(), ..Label::default() }),
            ..SessionView::new(SessionId(0), session, Stamp::from_wall(180_000), Leases::default())
        };
        anstream::adapter::strip_str(&table(&[(&view).into()], 180_000, Some(width)))
            .to_string()
            .lines()
            .map(Into::into)
            .collect()
    }

    #[test]
    fn the_next_action_is_beside_its_row_where_there_is_room_and_below_it_elsewhere() {
        let action = "read the error in the session. If the prompt is too long, run /compact";
        let row = "00000000  shop   failed  invalid_request   3m  export-orders";
        assert_eq!(shown("shop", 160)[1], format!("{row}  {action}"));
        assert_eq!(
            shown("shop", 80)[1..],
            [row, &format!("          {action}"), "          note: the client compacted the conversation once"]
        );
    }

    #[test]
    fn no_line_is_wider_than_the_terminal_and_the_state_is_never_cut() {
        for width in [60, 80, 100, 160] {
            let lines = shown(&"a-long-name-".repeat(20), width);
            assert!(lines.iter().all(|line| line.chars().count() <= width.into()), "{lines:#?}");
            assert!(lines[1].contains("failed  invalid_request"), "{lines:#?}");
        }
    }
}
