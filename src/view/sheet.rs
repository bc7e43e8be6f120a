//! A dossier as text for a terminal. What matters most comes first, since `top` may have room for no more.

use chrono::FixedOffset;
use textwrap::core::display_width;

use super::dossier::Dossier;
use super::stretch::bar_text;
use super::text::{Clock, plain, span};
use super::tone::{BOLD, DIM, Tone, paint};
use super::{checks, grounds};
use crate::record::{Stamp, Usage, dollars};
use crate::survey::Sighting;

/// The bar and the totals cover the rest.
const SPELLS_LISTED: usize = 30;
/// The names of fields stand in it.
pub const MARGIN: usize = 9;

/// The project, and what is being done in it.
pub fn title(sighting: &Sighting) -> String {
    let work = sighting.session.run_name().or(sighting.task());
    let names: Vec<_> = sighting.project().into_iter().chain(work).map(plain).collect();
    if names.is_empty() { sighting.id.short() } else { names.join(" · ") }
}

pub fn heading(sighting: &Sighting) -> String {
    let (title, id) = (title(sighting), sighting.id.short());
    if title == id { paint(BOLD, id) } else { format!("{}  {}", paint(BOLD, title), paint(DIM, id)) }
}

pub fn sheet(dossier: &Dossier, zone: FixedOffset, width: u16) -> String {
    let Sighting { status, at, session, .. } = &dossier.sighting;
    let (clock, width) = (Clock { zone, now: at.wall }, usize::from(width).saturating_sub(MARGIN));
    let state = format!("{} for {}", Tone::from(status).paint(status.name()), span(at.wall_since(status.since)));
    let grounds = format!("row {}: {}", status.row, grounds::rule(status));
    let evidence = grounds::evidence(dossier).into_iter().map(|fact| format!("- {fact}"));
    let summary = [
        field("State", [state]),
        field("Next", [plain(&status.next_action)]),
        field("Notes", status.notes.iter().map(|note| plain(note))),
        field("Time", bar(dossier, clock, width)),
    ];
    let details = [
        field("Why", [grounds].into_iter().chain(evidence)),
        field("Usage", session.usage().map(usage)),
        field("Run", session.interventions().iter().map(|(step, at)| format!("{}  {step}", clock.second(at.wall)))),
        field("Batch", session.batch().map(plain)),
        field("Resume", dossier.resume_command()),
    ];
    let blocks = [summary.concat(), checks::in_full(&dossier.checks, width), details.concat(), history(dossier, clock)];
    blocks.into_iter().filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n")
}

/// The name stands beside the first line. With no lines there is no field.
fn field(name: &str, lines: impl IntoIterator<Item = String>) -> String {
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

fn bar(dossier: &Dossier, clock: Clock, width: usize) -> Vec<String> {
    let stretch = dossier.stretch();
    let legend: Vec<_> = stretch.shares().iter().map(|share| share.legend()).collect();
    if legend.is_empty() {
        return Vec::new();
    }
    let [from, until] = [stretch.from, stretch.until].map(|wall| clock.minute(wall));
    let cells = stretch.bar(width.saturating_sub(from.len() + until.len() + 2).max(1));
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

fn history(dossier: &Dossier, clock: Clock) -> String {
    let spells = &dossier.spells;
    let skipped = spells.len().saturating_sub(SPELLS_LISTED);
    let time_width = spells.get(skipped).map_or(0, |first| clock.second(first.from).len());
    let name_width = spells[skipped..].iter().map(|spell| spell.name().len()).max().unwrap_or(0);
    let line = |index: usize| {
        let spell = &spells[index];
        let until = spells.get(index + 1).map_or(dossier.sighting.at, |next| Stamp::from_wall(next.from));
        let length = if spell.is_over { "ended".into() } else { span(until.wall_since(Stamp::from_wall(spell.from))) };
        let tool = spell.tool.as_ref().map(|tool| format!(", {tool}")).unwrap_or_default();
        let (name, cause) =
            (spell.tone().paint(format!("{:name_width$}", spell.name())), format!("{}{tool}", spell.cause));
        format!("{:>time_width$} {length:>7}  {name}  {}", clock.second(spell.from), paint(DIM, cause))
    };
    let earlier = (skipped > 0).then(|| paint(DIM, format_args!("{skipped} earlier spells: --json has them all")));
    field("History", earlier.into_iter().chain((skipped..spells.len()).map(line)))
}
