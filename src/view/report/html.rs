//! A report as one page that needs nothing else. The template escapes every text that it is given.

use askama::Template;
use chrono::FixedOffset;

use super::PeriodReport;
use super::sections::{Figure, Section};
use super::summary::SessionSummary;
use crate::core::record::{CheckOutcome, dollars};
use crate::view::explain::rule;
use crate::view::row::SessionRow;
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
    fn title(&self) -> String {
        SessionRow::from(&self.view).title()
    }

    fn what_happened(&self) -> String {
        let (first, rest) = rule(&self.view.status).split_at(1);
        format!("{}{rest}.", first.to_uppercase())
    }

    fn tone(&self) -> Tone {
        Tone::from(&self.view.status)
    }

    fn small_print(&self, clock: &Clock) -> String {
        let id = Some(self.view.id.short()).filter(|id| *id != self.title());
        let until = Clock { now: self.from, ..*clock }.minute(self.until);
        let times = format!("{} to {until}", clock.minute(self.from));
        [Some(times), self.totals.cost.map(dollars), id].into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    fn legend(&self) -> Vec<(Tone, String)> {
        self.shares.iter().map(|share| (share.tone, format!("{} {}", share.name, span(share.time)))).collect()
    }

    fn checks(&self) -> Vec<(CheckOutcome, String)> {
        let checks = self.view.session.verdict().into_iter().flat_map(|verdict| &verdict.checks);
        checks.map(|check| (check.result, plain(&check.name))).collect()
    }
}
