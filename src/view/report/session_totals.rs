//! What one session delivered, failed and spent since a moment, gathered as its journal is read.

use std::collections::BTreeMap;

use crate::core::record::{Body, CheckOutcome, Line, Millis, Verdict};
use crate::core::state::{Reason, Session, State};
use crate::observe::sessions::SessionView;
use crate::view::timeline::Episode;

/// Work that was left in any other state is `uncertain`.
const OUTCOMES: [State; 3] = [State::Complete, State::OutcomeMissing, State::Failed];

/// One piece of work under a contract. A session can do many in turn.
pub struct PieceOfWork {
    binding: u64,
    pub task: String,
    pub state: State,
    reason: Option<Reason>,
    /// When it came to that state, in Unix time.
    since: Millis,
    /// From its start, even if that was before the period.
    pub cost: Option<f64>,
}

#[derive(Default, Clone, Copy)]
pub struct Runs {
    pub failed: u32,
    pub all: u32,
}

#[derive(Default)]
pub struct SessionTotals {
    since: Millis,
    pub pieces: Vec<PieceOfWork>,
    /// By task and check.
    pub runs: BTreeMap<(String, String), Runs>,
    /// None unless usage arrived.
    pub cost: Option<f64>,
    spent_in_all: f64,
}

impl SessionTotals {
    pub fn new(since: Millis) -> Self {
        Self { since, ..Self::default() }
    }

    pub fn follow(&mut self, line: &Line, session: &Session, episode: Option<&Episode>) {
        let (Line::Record(record), Some(episode)) = (line, episode) else { return };
        let is_recent = record.at.wall >= self.since;
        let total = session.meter.cost().usd();
        let spent = Some(total - std::mem::replace(&mut self.spent_in_all, total)).filter(|&it| is_recent && it > 0.0);
        add(&mut self.cost, spent);
        let Some((binding, task)) = session.binding().and_then(|it| Some((it.id, it.task.as_ref()?))) else { return };
        let (state, reason, since) = (episode.state, episode.reason, record.at.wall);
        if self.pieces.last().is_none_or(|piece| piece.binding != binding) {
            self.pieces.push(PieceOfWork { binding, task: task.clone(), state, reason, since, cost: None });
        }
        if let Some(piece) = self.pieces.last_mut() {
            piece.come_to(state, reason, since);
            piece.cost = session.meter.usage().map(|_| session.meter.task_cost().usd());
        }
        if let (Body::Verdict(verdict), true) = (&record.body, is_recent) {
            self.count(task, verdict);
        }
    }

    fn count(&mut self, task: &str, verdict: &Verdict) {
        for check in verdict.checks.iter().filter(|check| check.result != CheckOutcome::Skipped && !verdict.accepted) {
            let runs = self.runs.entry((task.into(), check.name.clone())).or_default();
            runs.all += 1;
            runs.failed += u32::from(check.result == CheckOutcome::Failed);
        }
    }

    /// Keeps the pieces that came to their state in the period, and the one that is still unfinished.
    pub fn close(&mut self, SessionView { session, status, .. }: &SessionView) {
        let bound = session.binding().map(|binding| binding.id);
        let mut current = self.pieces.pop_if(|piece| Some(piece.binding) == bound);
        for left in self.pieces.iter_mut().filter(|piece| !OUTCOMES.contains(&piece.state)) {
            left.state = State::Uncertain;
        }
        self.pieces.retain(|piece| piece.since >= self.since);
        // The session that has taken its place tells of that work.
        current.take_if(|_| session.moved_to().is_some() && status.state != State::Complete);
        if let Some(piece) = &mut current {
            piece.come_to(status.state, status.reason, status.since.wall);
        }
        self.pieces.extend(current.filter(|piece| piece.since >= self.since || piece.state != State::Complete));
        // A turn that changed nothing under the default contract was no piece of work.
        self.pieces.retain(|piece| piece.reason != Some(Reason::NoChanges));
    }
}

impl PieceOfWork {
    pub fn is_accepted(&self) -> bool {
        self.reason == Some(Reason::Accepted)
    }

    fn come_to(&mut self, state: State, reason: Option<Reason>, since: Millis) {
        if (self.state, self.reason) != (state, reason) {
            (self.state, self.reason, self.since) = (state, reason, since);
        }
    }
}

/// An unknown cost is not zero: the sum is known once any part of it is.
pub fn add(sum: &mut Option<f64>, part: Option<f64>) {
    if let Some(part) = part {
        *sum.get_or_insert_default() += part;
    }
}
