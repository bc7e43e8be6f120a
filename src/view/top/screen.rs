//! Lays out the live view: a count, the list, the chosen session's detail, and the keys.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, StatefulWidget, Widget};
use textwrap::{Options, WordSplitter};

use super::app::{App, Entry, Mode};
use super::list::{ListLine, list, list_lines};
use super::terminal::styled;
use crate::core::state::Reason;
use crate::view::detail_text::{MARGIN, detail_text, field, heading, summary_text};
use crate::view::status_line::tally;
use crate::view::text::{no_sessions_yet, plain};
use crate::view::tone::{BOLD, DIM, paint};

/// The fewest rows that the detail gets. If the body has less than twice this height, the list fills it.
const MIN_DETAIL_HEIGHT: u16 = 6;
const MAX_PANE_LINES: usize = 20;

pub const KEYS: &str = "\
up, down, j, k  select a session
enter           show the session's details
/               filter the list
t               go to the session's tmux pane
R               review the findings, one at a time
A               accept the session's work
d               show the diff of the session's work
f               answer the agent, or send it the failed checks
v               run the checks again
a               mark the session as seen, which stops its alerts
r               show the command that resumes the session
?               show these keys
q               quit";
const INSET: Margin = Margin::new(2, 0);

pub fn draw(app: &mut App, area: Rect, buffer: &mut Buffer) {
    let footer = wrap(&footer(app), area.inner(INSET).width.into(), 0);
    let [head, body, foot] = Layout::vertical([Length(2), Fill(1), Length(footer.len() as u16)]).areas(area);
    styled(&header(app)).render(head.inner(INSET), buffer);
    Paragraph::new(footer.iter().map(|line| styled(line)).collect::<Vec<_>>()).render(foot.inner(INSET), buffer);
    if app.mode == Mode::Help {
        return Paragraph::new(KEYS).render(body.inner(INSET), buffer);
    }
    let count = u16::try_from(list_lines(&app.visible()).len()).unwrap_or(u16::MAX);
    if count == 0 {
        return styled(&nothing_to_list(app)).render(body.inner(INSET), buffer);
    }
    // The list needs a heading above it and a gap below. It leaves at least a third of the body to the detail.
    let height = match app.mode {
        Mode::Reading(_) => 0,
        _ if body.height < 2 * MIN_DETAIL_HEIGHT => body.height,
        _ => count
            .saturating_add(2)
            .min(body.height - MIN_DETAIL_HEIGHT.max(body.height / if app.pane_to_read().is_some() { 2 } else { 3 })),
    };
    let [above, below] = Layout::vertical([Length(height), Fill(1)]).areas(body);
    draw_list(app, above, buffer);
    draw_detail(app, below, buffer);
}

fn header(app: &App) -> String {
    let counts = app.sessions.as_ref().map(|all| tally(all.iter().map(|it| it.row.group))).unwrap_or_default();
    let filter = if app.filter.is_empty() { String::new() } else { format!("   filter: {}", plain(&app.filter)) };
    format!("{}   {counts}{}", paint(BOLD, "donewatch"), paint(DIM, filter))
}

fn nothing_to_list(app: &App) -> String {
    match &app.sessions {
        None => String::new(),
        Some(all) if all.is_empty() => no_sessions_yet(),
        Some(_) => "No session matches the filter. Press Esc to clear it.".into(),
    }
}

fn footer(app: &App) -> String {
    let keys = |keys: &[(&str, &str)]| {
        let named: Vec<_> = keys.iter().map(|(key, name)| format!("{key} {}", paint(DIM, name))).collect();
        named.join("  ")
    };
    let of_the_session: &[_] = match app.selected().map(|entry| &entry.row) {
        Some(row) if row.known_reason() == Some(Reason::NeedsReview) => {
            &[("R", "review"), ("d", "diff"), ("A", "accept")]
        }
        Some(row) if row.task.is_some() => &[("d", "diff"), ("f", "fix"), ("A", "accept")],
        _ => &[("r", "resume")],
    };
    let actions = keys(&[&[("t", "go"), ("a", "ack")], of_the_session, &[("?", "help"), ("q", "quit")]].concat());
    let question =
        |text: &str, verb| format!("{text} {}▏  {}", plain(&app.typed), keys(&[("enter", verb), ("esc", "cancel")]));
    match (&app.remark, app.mode) {
        (Some(remark), _) => plain(remark),
        (_, Mode::Filtering) => format!("/{}▏  {}", plain(&app.filter), keys(&[("enter", "keep"), ("esc", "clear")])),
        (_, Mode::Accepting) => question("Accept this work? Type a reason if you like:", "accept"),
        (_, Mode::Nudging) => question("Type your answer (optional), then any --flags for the client:", "resume"),
        (_, Mode::Help) => "Press any key to go back.".into(),
        (_, Mode::Reading(_)) => format!("{}  {actions}", keys(&[("esc", "back")])),
        (_, Mode::List) => format!("{}  {actions}", keys(&[("↵", "open")])),
    }
}

fn draw_list(app: &mut App, area: Rect, buffer: &mut Buffer) {
    let [rows, gap] = Layout::vertical([Fill(1), Length(1)]).areas(area);
    let lines = list_lines(&app.visible());
    let (count, room) = (lines.len(), usize::from(rows.height.saturating_sub(1)));
    let table = list(&lines, app.now.wall, area.width.saturating_sub(1));
    let sessions: Vec<_> = (0..count).filter(|&place| matches!(lines[place], ListLine::Session { .. })).collect();
    // A list that has shrunk must not stay scrolled.
    let offset = app.table.offset().min(count.saturating_sub(room)).min(sessions[app.cursor()].saturating_sub(1));
    app.table = app.table.with_selected(sessions[app.cursor()]).with_offset(offset);
    StatefulWidget::render(table, rows, buffer, &mut app.table);
    if count > room {
        let [first, last] = [0, room].map(|past| sessions.partition_point(|&it| it < app.table.offset() + past));
        Line::raw(format!("{} to {last} of {}", first + 1, sessions.len())).dim().render(gap.inner(INSET), buffer);
    }
}

fn draw_detail(app: &mut App, area: Rect, buffer: &mut Buffer) {
    let Some(Entry { row, detail }) = app.selected() else { return };
    let heading = format!("{} {} ", paint(DIM, "─"), heading(row));
    let [rule, rest] = Layout::vertical([Length(1), Fill(1)]).areas(area);
    styled(&(heading + &paint(DIM, "─".repeat(area.width.into())))).render(rule, buffer);
    let inside = rest.inner(INSET);
    let text = match detail {
        Some(detail) => {
            let pane = app.pane.as_ref().filter(|(id, _)| app.pane_to_read().is_some_and(|(wanted, _)| wanted == *id));
            let (lines, width) =
                (pane.map_or(&[][..], |(_, lines)| lines), usize::from(inside.width).saturating_sub(MARGIN));
            let lines = Vec::from_iter(lines.iter().flat_map(|line| wrap(line, width, 0)));
            // Leave room for the state and the next step, which are shown above the pane's lines.
            let room = usize::from(inside.height).saturating_sub(3).min(MAX_PANE_LINES);
            detail_text(detail, &lines[lines.len().saturating_sub(room)..], app.zone, inside.width)
        }
        None => summary_text(row, app.now.wall) + &field("Found", row.problem.as_deref().map(plain)),
    };
    let lines: Vec<_> = text.lines().flat_map(|line| wrap(line, inside.width.into(), MARGIN)).collect();
    // A blank line keeps the detail apart from the keys.
    let room = usize::from(inside.height.saturating_sub(1));
    let mut first = 0;
    if let Mode::Reading(line) = &mut app.mode {
        *line = (*line).min(lines.len().saturating_sub(room).try_into().unwrap_or(u16::MAX));
        first = usize::from(*line);
    }
    let shown = lines.iter().skip(first).take(room);
    Paragraph::new(shown.map(|line| styled(line)).collect::<Vec<_>>()).render(inside, buffer);
}

fn wrap(line: &str, width: usize, indent: usize) -> Vec<String> {
    let indent = " ".repeat(indent);
    let options = Options::new(width).subsequent_indent(&indent).word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(line, options).into_iter().map(String::from).collect()
}
