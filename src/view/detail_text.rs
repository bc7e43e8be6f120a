//! A session's detail as text for a terminal. What matters most comes first, since `top` may have room for no more.

use chrono::FixedOffset;
use textwrap::core::display_width;

use super::detail::SessionDetail;
use super::row::SessionRow;
use super::text::{Clock, plain, span};
use super::time_range::bar_text;
use super::tone::{BOLD, DIM, paint};
use super::{checks, explain};
use crate::core::record::{Millis, Stamp, Usage, dollars};
use crate::core::state::Reason;
use crate::observe::sessions::SessionView;

/// The number of latest episodes that the history lists. The bar and the totals also cover the earlier ones.
const EPISODES_LISTED: usize = 30;
/// The width of the left margin, which holds the names of the fields.
pub const MARGIN: usize = 9;

pub fn heading(row: &SessionRow) -> String {
    let (title, id) = (row.title(), row.short_id());
    if title == id { paint(BOLD, id) } else { format!("{}  {}", paint(BOLD, title), paint(DIM, id)) }
}

/// Formats a session's state, next action and notes. For a session on another machine, this is all that is known.
pub fn summary_text(row: &SessionRow, now: Millis) -> String {
    let age = Some(row.age(now)).filter(|age| !age.is_empty()).map(|age| format!(" for {age}")).unwrap_or_default();
    let notes = row.earlier().into_iter().chain(row.notes.iter().map(|note| plain(note)));
    let state = row.tone().paint(row.state_name()) + &age;
    [field("State", [state]), field("Next", [plain(&row.next_action)]), field("Notes", notes)].concat()
}

/// Formats a session's whole detail. `pane` holds the last lines of its tmux pane.
pub fn detail_text(detail: &SessionDetail, pane: &[String], zone: FixedOffset, width: u16) -> String {
    let SessionView { status, at, session, .. } = &detail.view;
    let (clock, width) = (Clock { zone, now: at.wall }, usize::from(width).saturating_sub(MARGIN));
    let rule = explain::rule(status).to_owned();
    let evidence =
        explain::evidence(&detail.view, detail.last_hook.as_ref()).into_iter().map(|fact| format!("- {fact}"));
    let details = [
        field("Time", bar(detail, clock, width)),
        field("Why", [rule].into_iter().chain(evidence)),
        field("Usage", session.meter.usage().map(usage)),
        field(
            "Run",
            session
                .supervision
                .interventions()
                .iter()
                .map(|(step, at)| format!("{}  {}", clock.second(at.wall), step.sentence())),
        ),
        field("Batch", session.supervision.batch().map(plain)),
        field("Before", session.continued_from().map(|id| format!("this session continues session {}", id.short()))),
        field("After", session.continued_in().map(|id| format!("session {} continues this one", id.short()))),
        field("Resume", detail.view.resume_command().as_deref().map(plain)),
    ];
    let said =
        detail.closing_message.iter().flat_map(|text| text.lines()).filter(|line| !line.trim().is_empty()).map(plain);
    let mut row = SessionRow::from(&detail.view);
    row.notes.retain(|note| !checks::includes_note(&detail.checks, note));
    let summary =
        [summary_text(&row, at.wall), field("Said", said), field("Pane", pane.iter().map(|line| plain(line)))].concat();
    let blocks = [summary, checks::in_full(&detail.checks), details.concat(), history(detail, clock)];
    blocks.into_iter().filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n")
}

/// Formats a field, with its name beside the first line. Returns an empty string if there are no lines.
pub(super) fn field(name: &str, lines: impl IntoIterator<Item = String>) -> String {
    let names = [name].into_iter().chain(std::iter::repeat(""));
    names.zip(lines).map(|(name, line)| format!("{}{line}\n", paint(BOLD, format_args!("{name:MARGIN$}")))).collect()
}

fn usage(usage: Usage) -> String {
    let Usage { input_tokens: read, output_tokens: written, .. } = usage;
    let cached = usage.cache_read_tokens.saturating_add(usage.cache_creation_tokens);
    let requests = usage.requests.map(|count| format!(" for {count} request{}", if count == 1 { "" } else { "s" }));
    format!(
        "{}{}; tokens: {read} in, {written} out, {cached} cached",
        dollars(usage.cost_usd),
        requests.unwrap_or_default()
    )
}

fn bar(detail: &SessionDetail, clock: Clock, width: usize) -> Vec<String> {
    let range = detail.range();
    let legend: Vec<_> = range.shares().iter().map(|share| share.legend()).collect();
    if legend.is_empty() {
        return Vec::new();
    }
    let [from, until] = [range.from, range.until].map(|wall| clock.minute(wall));
    let cells = range.bar(width.saturating_sub(from.len() + until.len() + 2).max(1));
    let bar = format!("{} {} {}", paint(DIM, from), bar_text(&cells), paint(DIM, until));
    let mut rows = vec![bar];
    for (index, entry) in legend.into_iter().enumerate() {
        match rows.last_mut().filter(|row| index > 0 && display_width(row) + display_width(&entry) + 3 <= width) {
            Some(row) => row.extend(["   ", &entry]),
            None => rows.push(entry),
        }
    }
    rows
}

fn history(detail: &SessionDetail, clock: Clock) -> String {
    let episodes = &detail.episodes;
    let skipped = episodes.len().saturating_sub(EPISODES_LISTED);
    let time_width = episodes.get(skipped).map_or(0, |first| clock.second(first.from).len());
    let name_width = episodes[skipped..].iter().map(|episode| episode.name().len()).max().unwrap_or(0);
    let line = |index: usize| {
        let episode = &episodes[index];
        let until = episodes.get(index + 1).map_or(detail.view.at, |next| Stamp::from_wall(next.from));
        let length =
            if episode.is_over { "ended".into() } else { span(until.wall_since(Stamp::from_wall(episode.from))) };
        let tool = episode.tool.as_ref().map(|tool| format!(" ({tool})")).unwrap_or_default();
        let (name, cause) =
            (episode.tone().paint(format!("{:name_width$}", episode.name())), format!("{}{tool}", episode.cause));
        format!("{:>time_width$} {length:>7}  {name}  {}", clock.second(episode.from), paint(DIM, cause))
    };
    let earlier = (skipped > 0)
        .then(|| paint(DIM, format_args!("{skipped} earlier states are left out: pass --json to see them")));
    // Leave out the episode before the first prompt, which would read as if that prompt had been lost.
    let is_telling = |index: &usize| episodes[*index].reason != Some(Reason::NoPrompt) || index + 1 == episodes.len();
    field("History", earlier.into_iter().chain((skipped..episodes.len()).filter(is_telling).map(line)))
}
