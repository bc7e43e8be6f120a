//! Renders `/metrics` in Prometheus' text format. Every label comes from a fixed list and every series is always
//! present, so the number of series is fixed and a rule sees the first rise of each.

use std::collections::BTreeMap;
use std::fmt::Display;

use strum::VariantArray;

use crate::core::record::{Cost, Stamp};
use crate::core::state::{Reason, State};

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// The states in which a piece of work has come to rest.
const OUTCOMES: [State; 4] = [State::Complete, State::OutcomeMissing, State::Failed, State::Uncertain];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum CheckCounter {
    Passed,
    Failed,
    Error,
}

#[derive(Clone)]
pub struct Counters {
    pub verdicts: BTreeMap<CheckCounter, u64>,
    pub cost: BTreeMap<State, Cost>,
    pub failed_deliveries: u64,
}

impl Default for Counters {
    fn default() -> Self {
        Self {
            verdicts: CheckCounter::VARIANTS.iter().map(|&finding| (finding, 0)).collect(),
            cost: OUTCOMES.map(|state| (state, Cost(0))).into(),
            failed_deliveries: 0,
        }
    }
}

#[derive(Default)]
pub struct Figures {
    /// The number of open sessions by state and reason. Plain `working` has an empty reason.
    pub sessions: BTreeMap<(State, &'static str), u64>,
    pub oldest_wait: Option<Stamp>,
    pub counters: Counters,
}

fn family(name: &str, help: &str, series: impl IntoIterator<Item = (String, impl Display)>) -> String {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    let lines = series.into_iter().map(|(labels, value)| format!("donewatch_{name}{labels} {value}\n"));
    format!("# HELP donewatch_{name} {help}\n# TYPE donewatch_{name} {kind}\n{}", lines.collect::<String>())
}

impl Figures {
    pub fn render(&self, now: Stamp) -> String {
        let Counters { verdicts, cost, failed_deliveries } = &self.counters;
        let reasons = Reason::all().filter(|reason| *reason != Reason::OverBudget);
        let kinds = reasons.map(|reason| (reason.state(), reason.as_str())).chain([(State::Working, "")]);
        let sessions = kinds.map(|kind @ (state, reason)| {
            (format!("{{state=\"{state}\",reason=\"{reason}\"}}"), self.sessions.get(&kind).unwrap_or(&0))
        });
        let wait = self.oldest_wait.map_or(0, |since| now.wall_since(since)) as f64 / 1_000.0;
        let verdicts = verdicts.iter().map(|(finding, count)| (format!("{{result=\"{finding}\"}}"), count));
        let cost = cost.iter().map(|(state, cost)| (format!("{{outcome=\"{state}\"}}"), cost.usd()));
        [
            family("sessions", "Open sessions.", sessions),
            family("oldest_wait_seconds", "Age of the oldest dialog that waits for a person.", [(String::new(), wait)]),
            family("verdicts_total", "Runs of a contract's checks.", verdicts),
            family("cost_usd_total", "Dollars spent, by the state in which the work came to rest.", cost),
            family(
                "failed_deliveries_total",
                "Tries to send an alert that failed.",
                [(String::new(), failed_deliveries)],
            ),
        ]
        .concat()
    }
}
