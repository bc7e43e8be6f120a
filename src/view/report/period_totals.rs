//! Adds up the sessions of a report.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::session_totals::{CheckRuns, add};
use super::summary::SessionSummary;
use crate::core::record::{Millis, Tool};
use crate::core::state::{Reason, State};

/// Programs depend on these fields, and on those of their parts: add, but never rename or remove.
#[derive(Serialize)]
pub struct PeriodTotals {
    /// The number of pieces of work in which an agent stopped while a check was failing.
    pub false_done: usize,
    /// How many of the `false_done` pieces were verified after the gate or a nudge had sent them back.
    pub mended: usize,
    pub verified: usize,
    pub accepted: usize,
    pub waited_ms: Millis,
    pub cost_usd: Option<f64>,
    pub cost_per_verified_usd: Option<f64>,
    pub tasks: Vec<TaskTotals>,
    pub failing_checks: Vec<CheckRuns>,
    pub waits: Vec<Wait>,
}

#[derive(Default, Serialize)]
pub struct TaskTotals {
    pub task: String,
    pub outcomes: BTreeMap<State, u32>,
    /// How many of the complete pieces were accepted by a person.
    pub accepted: u32,
    pub cost_usd: Option<f64>,
}

#[derive(Serialize)]
pub struct Wait {
    pub tool: Option<Tool>,
    pub count: u32,
    pub waited_ms: Millis,
}

impl PeriodTotals {
    pub fn of(sessions: &[SessionSummary]) -> Self {
        let pieces = || sessions.iter().flat_map(|it| &it.facts.work);
        let verified = || pieces().filter(|piece| piece.is_verified());
        // The cost per verified piece includes the cost of failed work. Work of unknown cost is left out entirely.
        let priced = verified().filter(|piece| piece.cost_usd.is_some()).count();
        let under_contract: f64 = pieces().filter_map(|piece| piece.cost_usd).sum();
        let waits = waits(sessions);
        Self {
            false_done: pieces().filter(|piece| piece.false_done).count(),
            mended: verified().filter(|piece| piece.sent_back).count(),
            verified: verified().count(),
            accepted: pieces().filter(|piece| piece.is(Reason::Accepted)).count(),
            waited_ms: waits.iter().fold(0, |sum, wait| sum.saturating_add(wait.waited_ms)),
            cost_usd: sessions.iter().filter_map(|it| it.facts.cost).reduce(|sum, cost| sum + cost),
            cost_per_verified_usd: (priced > 0).then(|| under_contract / priced as f64),
            tasks: tasks(sessions),
            failing_checks: failing_checks(sessions),
            waits,
        }
    }
}

fn tasks(sessions: &[SessionSummary]) -> Vec<TaskTotals> {
    let mut tasks = BTreeMap::new();
    for piece in sessions.iter().flat_map(|it| &it.facts.work) {
        let task = tasks
            .entry(&piece.task)
            .or_insert_with(|| TaskTotals { task: piece.task.clone(), ..TaskTotals::default() });
        *task.outcomes.entry(piece.state).or_default() += 1;
        task.accepted += u32::from(piece.is(Reason::Accepted));
        add(&mut task.cost_usd, piece.cost_usd);
    }
    tasks.into_values().collect()
}

/// Lists the checks that have failed, with the most failures first.
fn failing_checks(sessions: &[SessionSummary]) -> Vec<CheckRuns> {
    let mut sums = BTreeMap::new();
    for check in sessions.iter().flat_map(|session| &session.facts.checks) {
        let sum =
            sums.entry((&check.task, &check.name)).or_insert_with(|| CheckRuns { failed: 0, runs: 0, ..check.clone() });
        (sum.failed, sum.runs, sum.found) =
            (sum.failed + check.failed, sum.runs + check.runs, sum.found.take().or(check.found.clone()));
    }
    let mut checks = Vec::from_iter(sums.into_values().filter(|check| check.failed > 0));
    checks.sort_by_key(|check| Reverse(check.failed));
    checks
}

/// Adds up the waits for each tool, and lists the longest total first.
fn waits(sessions: &[SessionSummary]) -> Vec<Wait> {
    let mut sums = BTreeMap::new();
    for (tool, time) in sessions.iter().flat_map(|it| &it.facts.waits) {
        let sum = sums.entry(tool).or_insert_with(|| Wait { tool: tool.clone(), count: 0, waited_ms: 0 });
        (sum.count, sum.waited_ms) = (sum.count + 1, sum.waited_ms.saturating_add(*time));
    }
    let mut waits: Vec<_> = sums.into_values().collect();
    waits.sort_by_key(|wait| Reverse(wait.waited_ms));
    waits
}
