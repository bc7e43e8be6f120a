//! The sessions of a report, added up.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::session_totals::{Runs, add};
use super::summary::SessionSummary;
use crate::core::record::{Millis, Tool};
use crate::core::state::State;

/// Programs depend on these fields, and on those of their parts: add, but never rename or remove.
#[derive(Serialize)]
pub struct PeriodTotals {
    pub verified: usize,
    pub accepted: usize,
    pub waited_ms: Millis,
    pub cost_usd: Option<f64>,
    pub cost_per_verified_usd: Option<f64>,
    pub tasks: Vec<TaskTotals>,
    pub failing_checks: Vec<FailingCheck>,
    pub waits: Vec<Wait>,
}

#[derive(Default, Serialize)]
pub struct TaskTotals {
    pub task: String,
    pub outcomes: BTreeMap<State, u32>,
    /// Of those that are complete.
    pub accepted: u32,
    pub cost_usd: Option<f64>,
}

#[derive(Serialize)]
pub struct FailingCheck {
    pub task: String,
    pub name: String,
    pub failed: u32,
    pub runs: u32,
}

#[derive(Serialize)]
pub struct Wait {
    pub tool: Option<Tool>,
    pub count: u32,
    pub waited_ms: Millis,
}

impl PeriodTotals {
    pub fn of(sessions: &[SessionSummary]) -> Self {
        let pieces = || sessions.iter().flat_map(|it| &it.totals.pieces);
        let verified = || pieces().filter(|piece| piece.state == State::Complete && !piece.is_accepted());
        // Work that failed counts towards the price of what was verified. Work of unknown cost counts nowhere.
        let priced = verified().filter(|piece| piece.cost.is_some()).count();
        let under_contract: f64 = pieces().filter_map(|piece| piece.cost).sum();
        let waits = waits(sessions);
        Self {
            verified: verified().count(),
            accepted: pieces().filter(|piece| piece.is_accepted()).count(),
            waited_ms: waits.iter().fold(0, |sum, wait| sum.saturating_add(wait.waited_ms)),
            cost_usd: sessions.iter().filter_map(|it| it.totals.cost).reduce(|sum, cost| sum + cost),
            cost_per_verified_usd: (priced > 0).then(|| under_contract / priced as f64),
            tasks: tasks(sessions),
            failing_checks: failing_checks(sessions),
            waits,
        }
    }
}

fn tasks(sessions: &[SessionSummary]) -> Vec<TaskTotals> {
    let mut tasks = BTreeMap::new();
    for piece in sessions.iter().flat_map(|it| &it.totals.pieces) {
        let task = tasks
            .entry(&piece.task)
            .or_insert_with(|| TaskTotals { task: piece.task.clone(), ..TaskTotals::default() });
        *task.outcomes.entry(piece.state).or_default() += 1;
        task.accepted += u32::from(piece.is_accepted());
        add(&mut task.cost_usd, piece.cost);
    }
    tasks.into_values().collect()
}

/// The most failures first.
fn failing_checks(sessions: &[SessionSummary]) -> Vec<FailingCheck> {
    let mut sums = BTreeMap::<_, Runs>::new();
    for (check, runs) in sessions.iter().flat_map(|it| &it.totals.runs) {
        let sum = sums.entry(check.clone()).or_default();
        (sum.failed, sum.all) = (sum.failed + runs.failed, sum.all + runs.all);
    }
    let check = |((task, name), Runs { failed, all })| FailingCheck { task, name, failed, runs: all };
    let mut checks: Vec<_> = sums.into_iter().map(check).filter(|check| check.failed > 0).collect();
    checks.sort_by_key(|check| Reverse(check.failed));
    checks
}

/// The longest first.
fn waits(sessions: &[SessionSummary]) -> Vec<Wait> {
    let mut sums = BTreeMap::new();
    for (tool, &(count, time)) in sessions.iter().flat_map(|it| &it.waits) {
        let sum = sums.entry(tool).or_insert_with(|| Wait { tool: tool.clone(), count: 0, waited_ms: 0 });
        (sum.count, sum.waited_ms) = (sum.count + count, sum.waited_ms.saturating_add(time));
    }
    let mut waits: Vec<_> = sums.into_values().collect();
    waits.sort_by_key(|wait| Reverse(wait.waited_ms));
    waits
}
