//! Adds up what a session has consumed, and its task's share of that. Usage never proves an outcome.

use serde::{Deserialize, Serialize};
use strum::EnumCount;

use super::parts::JournalPoint;
use super::status::Status;
use crate::core::record::{Consumption, Cost, Measure, Millis, Policy, Signal, Stamp, Token, Usage, dollars};

type Totals = [u64; Measure::COUNT];

/// The cost up to a moment. It may yet rise, since exports arrive seconds late.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Reading {
    wall: Millis,
    cost: Cost,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Meter {
    pub records: u64,
    by_logs: Option<Totals>,
    by_metrics: Option<Totals>,
    by_results: Option<Totals>,
    /// The cost at the end of the turn before the last, and at the end of the last.
    turn_ends: [Reading; 2],
    task_began: Reading,
    /// The point at which the task went over its budget.
    pub(super) overspent: Option<JournalPoint>,
}

impl Meter {
    /// Returns the largest of the signals' totals.
    /// They all report the same requests, so the largest is the most complete.
    fn total(&self, measure: Measure) -> u64 {
        [self.by_logs, self.by_metrics, self.by_results]
            .iter()
            .flatten()
            .map(|totals| totals[measure as usize])
            .max()
            .unwrap_or(0)
    }

    /// Returns the total that the results of runs have reported so far.
    pub fn by_results(&self, measure: Measure) -> u64 {
        self.by_results.map_or(0, |totals| totals[measure as usize])
    }

    pub fn cost(&self) -> Cost {
        Cost(self.total(Measure::CostNanoUsd))
    }

    pub fn task_cost(&self) -> Cost {
        Cost(self.cost().0.saturating_sub(self.task_began.cost.0))
    }

    pub(super) fn add(&mut self, consumption: &Consumption) {
        let before = self.cost();
        self.records += 1;
        let totals = match consumption.signal {
            Signal::Logs => self.by_logs.get_or_insert_default(),
            Signal::Result => self.by_results.get_or_insert_default(),
            Signal::Metrics => self.by_metrics.get_or_insert_default(),
        };
        for (&measure, &amount) in &consumption.added {
            totals[measure as usize] = totals[measure as usize].saturating_add(amount);
        }
        let rise = self.cost().0 - before.0;
        let readings = self.turn_ends.iter_mut().chain([&mut self.task_began]);
        for reading in readings.filter(|reading| consumption.last_request.is_some_and(|wall| wall <= reading.wall)) {
            reading.cost.0 += rise;
        }
    }

    pub fn end_turn(&mut self, at: Stamp) {
        self.turn_ends = [self.turn_ends[1], Reading { wall: at.wall, cost: self.cost() }];
    }

    /// Starts to count a task's cost from the end of the turn before its first.
    /// Under a minimal install, a task is bound only once its first turn `has_stopped`.
    pub fn begin_task(&mut self, has_stopped: bool) {
        self.task_began = self.turn_ends[usize::from(!has_stopped)];
        self.overspent = None;
    }

    /// Returns the session's totals, or `None` until some telemetry or the result of a run has arrived.
    pub fn usage(&self) -> Option<Usage> {
        (self.records > 0).then(|| Usage {
            input_tokens: self.total(Measure::InputTokens),
            output_tokens: self.total(Measure::OutputTokens),
            cache_read_tokens: self.total(Measure::CacheReadTokens),
            cache_creation_tokens: self.total(Measure::CacheCreationTokens),
            cost_usd: self.cost().usd(),
            requests: self.by_logs.map(|_| self.total(Measure::Requests)),
        })
    }

    pub(super) fn budget_note(&self, policy: Policy) -> Option<String> {
        let (budget, spent) = (policy.budget?, self.task_cost());
        (spent > budget).then(|| format!("over budget: {} of {}", dollars(spent.usd()), dollars(budget.usd())))
    }

    pub(super) fn budget_episode(&self) -> Option<Token> {
        self.overspent.map(|point| Status::budget_token(point.line))
    }
}
