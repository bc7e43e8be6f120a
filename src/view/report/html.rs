//! Renders a report as one self-contained HTML page. The template escapes every text that it is given.

use askama::Template;
use chrono::FixedOffset;

use super::PeriodReport;
use super::sections::{Figure, Section};
use super::summary::{Facts, SessionSummary};
use crate::core::record::dollars;
use crate::view::text::{Clock, plain, span};
use crate::view::tone::Tone;

#[derive(Template)]
#[template(path = "report.html", whitespace = "minimize")]
struct Page<'a> {
    period: String,
    clock: Clock,
    figures: Vec<Figure>,
    summaries: Vec<Section>,
    sessions: &'a [SessionSummary],
}

impl PeriodReport {
    pub fn html(&self, zone: FixedOffset) -> askama::Result<String> {
        let (period, clock) = (self.period(zone), Clock { zone, now: self.until });
        Page { period, clock, figures: self.figures(), summaries: self.summaries(), sessions: &self.sessions }.render()
    }
}

impl SessionSummary {
    fn what_happened(&self) -> String {
        let mut letters = self.facts.rule.chars();
        letters.next().map(|first| format!("{}{}.", first.to_uppercase(), letters.as_str())).unwrap_or_default()
    }

    fn small_print(&self, clock: &Clock) -> String {
        let Facts { from, until, cost, .. } = self.facts;
        let id = Some(self.row.short_id()).filter(|id| *id != self.row.title());
        let times =
            (from > 0).then(|| format!("{} to {}", clock.minute(from), Clock { now: from, ..*clock }.minute(until)));
        Vec::from_iter([times, cost.map(dollars), id].into_iter().flatten()).join(" · ")
    }

    fn legend(&self) -> Vec<(Tone, String)> {
        self.facts.shares.iter().map(|share| (share.tone, format!("{} {}", share.name, span(share.time)))).collect()
    }
}
