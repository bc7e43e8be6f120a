//! What a session has consumed, and how much of that its task has. Usage never proves an outcome.

use strum::EnumCount;

use super::session::{Session, Turn};
use super::{Mark, Reason, Status, advice};
use crate::record::{Consumption, Cost, Measure, Millis, Signal, Stamp, Token, Usage, dollars};

type Totals = [u64; Measure::COUNT];

/// The cost up to a moment. It may yet rise, since exports arrive seconds late.
#[derive(Debug, Clone, Copy, Default)]
struct Reading {
    wall: Millis,
    cost: Cost,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Meter {
    pub records: u64,
    by_logs: Option<Totals>,
    by_metrics: Option<Totals>,
    /// The one before the last, and the last.
    turn_ends: [Reading; 2],
    task_began: Reading,
    /// Where the task passed its budget.
    overspent: Option<Mark>,
}

impl Meter {
    /// Each signal tells of the same requests, so the one that has told more is the nearer to the truth.
    fn total(&self, measure: Measure) -> u64 {
        [self.by_logs, self.by_metrics].iter().flatten().map(|totals| totals[measure as usize]).max().unwrap_or(0)
    }

    fn cost(&self) -> Cost {
        Cost(self.total(Measure::CostNanoUsd))
    }

    fn task_cost(&self) -> Cost {
        Cost(self.cost().0.saturating_sub(self.task_began.cost.0))
    }

    fn add(&mut self, consumption: &Consumption) {
        let before = self.cost();
        self.records += 1;
        let totals = match consumption.signal {
            Signal::Logs => self.by_logs.get_or_insert_default(),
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

    /// Under a minimal install a task is bound only once its first turn is over.
    pub fn begin_task(&mut self, turn: Turn) {
        self.task_began = self.turn_ends[usize::from(turn != Turn::Stopped)];
        self.overspent = None;
    }
}

impl Session {
    pub(super) fn on_consumption(&mut self, consumption: &Consumption, at: Stamp) {
        self.meter.add(consumption);
        // The request was a sign of life when it was made, and not when word of it came.
        let made = consumption.last_request.map(|wall| wall.min(at.wall));
        if let Some(wall) = made.filter(|&wall| self.is_open() && wall > self.life.at.wall) {
            self.life = Mark { line: self.head.line, at: self.life.at.carried_to(wall, at) };
        }
        self.compare_with_budget(at);
    }

    pub(super) fn compare_with_budget(&mut self, at: Stamp) {
        if self.policy().budget.is_some_and(|budget| self.meter.task_cost() > budget) {
            self.meter.overspent.get_or_insert(Mark { line: self.head.line, at });
        }
    }

    /// None until some telemetry has arrived.
    pub fn usage(&self) -> Option<Usage> {
        let meter = &self.meter;
        (meter.records > 0).then(|| Usage {
            input_tokens: meter.total(Measure::InputTokens),
            output_tokens: meter.total(Measure::OutputTokens),
            cache_read_tokens: meter.total(Measure::CacheReadTokens),
            cache_creation_tokens: meter.total(Measure::CacheCreationTokens),
            cost_usd: meter.cost().usd(),
            requests: meter.by_logs.map(|_| meter.total(Measure::Requests)),
        })
    }

    pub fn cost(&self) -> Cost {
        self.meter.cost()
    }

    pub fn task_cost(&self) -> Cost {
        self.meter.task_cost()
    }

    /// False while there is nothing but telemetry: no hook has seen the session, so it is not listed.
    pub fn is_known(&self) -> bool {
        self.lines() > self.meter.records
    }

    pub(super) fn budget_note(&self) -> Option<String> {
        let (budget, spent) = (self.policy().budget?, self.meter.task_cost());
        (spent > budget).then(|| format!("over budget: {} of {}", dollars(spent.usd()), dollars(budget.usd())))
    }

    pub(super) fn budget_episode(&self) -> Option<Token> {
        self.meter.overspent.map(|mark| Status::budget_token(mark.line))
    }

    /// What to tell of a budget that was passed. It is an alert beside the state, which stays what it is.
    pub fn budget_alarm(&self, status: &Status) -> Option<Status> {
        let mark = self.meter.overspent.filter(|_| self.budget_note().is_some())?;
        Some(Status {
            reason: Some(Reason::OverBudget),
            since: mark.at,
            episode: mark.line,
            tool: None,
            next_action: advice::over_budget(self),
            ..status.clone()
        })
    }
}
