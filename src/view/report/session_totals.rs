//! Adds up what one session delivered, failed and spent since a given time, while its journal is read.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::clients::client_of;
use crate::core::record::{Body, CheckOutcome, Conclusion, DEFAULT_TASK, Intervention, Line, Millis, Verdict};
use crate::core::state::{Reason, Session, State};
use crate::observe::sessions::SessionView;
use crate::platform::{Git, USUAL_DEFAULT_BRANCHES};
use crate::verify::task::{DiffSize, Piece, TaskFolder};
use crate::view::timeline::Episode;

/// The states that earlier work can end in. Work that was left in any other state counts as `uncertain`.
const OUTCOMES: [State; 3] = [State::Complete, State::OutcomeMissing, State::Failed];

/// One piece of work under a contract, including the later turns that continued it.
/// Programs depend on these fields: add, but never rename or remove.
#[derive(Serialize, Deserialize)]
pub struct PieceOfWork {
    pub task: String,
    pub state: State,
    pub reason: Option<String>,
    pub branch: Option<String>,
    pub commits: Vec<String>,
    pub diff: Option<DiffSize>,
    pub client: String,
    pub model: Option<String>,
    /// The cost since the work began, even if that was before the report's period.
    pub cost_usd: Option<f64>,
    /// Whether the agent stopped at least once while a check was failing.
    pub false_done: bool,
    /// Whether the gate or a nudge then sent the failure back to the agent.
    pub sent_back: bool,
    #[serde(skip)]
    binding: u64,
    /// When the work entered its state, in Unix time.
    #[serde(skip)]
    since: Millis,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CheckRuns {
    pub task: String,
    pub name: String,
    pub failed: u32,
    pub runs: u32,
    /// What the check found when it last failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub found: Option<String>,
}

#[derive(Default)]
pub struct SessionTotals {
    since: Millis,
    /// One piece for each binding, until `close` joins the pieces that belong together.
    pieces: Vec<PieceOfWork>,
    /// The runs of each check, keyed by the names of the task and the check.
    checks: BTreeMap<(String, String), CheckRuns>,
    /// The cost within the period. It is `None` if no usage was reported.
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
        let spent =
            Some(total - std::mem::replace(&mut self.spent_in_all, total)).filter(|&spent| is_recent && spent > 0.0);
        add(&mut self.cost, spent);

        let Some((binding, task)) = session.binding().and_then(|binding| Some((binding.id, binding.task.as_ref()?)))
        else {
            return;
        };
        if self.pieces.last().is_none_or(|piece| piece.binding != binding) {
            let (reason, branch, commits, diff, client, model, cost_usd, false_done, sent_back) = Default::default();
            let (task, state, since) = (task.clone(), episode.state, record.at.wall);
            self.pieces.push(PieceOfWork {
                task,
                state,
                reason,
                branch,
                commits,
                diff,
                client,
                model,
                cost_usd,
                false_done,
                sent_back,
                binding,
                since,
            });
        }
        let Some(piece) = self.pieces.last_mut() else { return };
        piece.come_to(episode.state, episode.reason, record.at.wall);
        piece.cost_usd = session.meter.usage().map(|_| session.meter.task_cost().usd());
        match &record.body {
            Body::Intervention(Intervention::Nudge) => piece.sent_back |= piece.false_done,
            Body::Verdict(verdict) => {
                piece.false_done |=
                    verdict.conclusion() == Conclusion::Failed && (verdict.sent_back || session.has_stopped());
                piece.sent_back |= verdict.sent_back;
                is_recent.then(|| self.count(task, verdict));
            }
            _ => {}
        }
    }

    fn count(&mut self, task: &str, verdict: &Verdict) {
        for check in verdict.checks.iter().filter(|check| check.result != CheckOutcome::Skipped && !verdict.accepted) {
            let first = || CheckRuns { task: task.into(), name: check.name.clone(), ..CheckRuns::default() };
            let runs = self.checks.entry((task.into(), check.name.clone())).or_insert_with(first);
            runs.runs += 1;
            runs.failed += u32::from(check.result == CheckOutcome::Failed);
        }
    }

    /// Returns the pieces that entered their state in the period or are still unfinished, and the runs of each check.
    pub fn close(
        mut self,
        SessionView { session, status, .. }: &SessionView,
        folder: &TaskFolder,
    ) -> (Vec<PieceOfWork>, Vec<CheckRuns>) {
        let (bound, stored) = (session.binding().map(|binding| binding.id), folder.pieces());
        // If another session has replaced this one, that session reports the unfinished work.
        self.pieces.pop_if(|piece| {
            Some(piece.binding) == bound && session.moved_to().is_some() && status.state != State::Complete
        });
        let mut joined = Vec::<PieceOfWork>::new();
        for mut piece in self.pieces {
            if Some(piece.binding) == bound {
                piece.come_to(status.state, status.reason, status.since.wall);
                piece.since = if piece.state == State::Complete || piece.is(Reason::NoChanges) {
                    piece.since
                } else {
                    Millis::MAX
                };
            } else if !OUTCOMES.contains(&piece.state) {
                piece.state = State::Uncertain;
            }
            let goes_on = piece.task == DEFAULT_TASK && stored.iter().all(|other| other.bindings[0] != piece.binding);
            match joined.last_mut().filter(|_| goes_on) {
                Some(earlier) => earlier.take_in(piece),
                None => joined.push(piece),
            }
        }
        joined.retain(|piece| piece.since >= self.since && !piece.is(Reason::NoChanges));
        let git = folder.latest_task().map(|task| Git::at(&task.repository));
        for piece in &mut joined {
            (piece.client, piece.model) =
                (client_of(session).facts().name.into(), session.model().map(|model| model.name().into()));
            piece.describe(&stored, git.as_ref());
        }
        for runs in self.checks.values_mut() {
            runs.found = stored.iter().rev().find_map(|piece| piece.failures.get(&runs.name)).cloned();
        }
        (joined, self.checks.into_values().collect())
    }
}

impl PieceOfWork {
    pub fn is(&self, reason: Reason) -> bool {
        self.reason.as_deref() == Some(reason.as_str())
    }

    pub fn is_verified(&self) -> bool {
        self.state == State::Complete && !self.is(Reason::Accepted)
    }

    fn come_to(&mut self, state: State, reason: Option<Reason>, since: Millis) {
        if (self.state, self.reason.as_deref()) != (state, reason.map(|reason| reason.as_str())) {
            (self.state, self.reason, self.since) = (state, reason.map(|reason| reason.to_string()), since);
        }
    }

    fn take_in(&mut self, later: Self) {
        add(&mut self.cost_usd, later.cost_usd);
        (self.false_done, self.sent_back) = (self.false_done || later.false_done, self.sent_back || later.sent_back);
        if !later.is(Reason::NoChanges) {
            // Keep the earlier reason, since work that a person had to accept is still part of this piece.
            let keeps_its_reason = self.state == State::Complete && later.is_verified();
            (self.state, self.since) = (later.state, later.since);
            self.reason = if keeps_its_reason { self.reason.take() } else { later.reason };
        }
    }

    /// Fills in the branch, the diff and the commits.
    /// A person often commits after the last verdict, so the commits of a side branch are read from its current tip.
    fn describe(&mut self, stored: &[Piece], git: Option<&Git>) {
        let Some(place) =
            stored.iter().position(|piece| (piece.bindings[0]..=piece.bindings[1]).contains(&self.binding))
        else {
            return;
        };
        let (piece, next) =
            (&stored[place], stored[place + 1..].iter().find(|later| later.branch == stored[place].branch));
        (self.branch, self.diff) = (piece.branch.clone(), Some(piece.size).filter(|size| size.files > 0));
        let Some(git) = git else { return };
        let side_branch = piece
            .branch
            .as_ref()
            .filter(|name| !USUAL_DEFAULT_BRANCHES.contains(&name.as_str()))
            .map(|name| format!("refs/heads/{name}"));
        let tips = next.map(|next| next.base.clone()).into_iter().chain(side_branch).chain([piece.head.clone()]);
        self.commits = tips
            .filter(|tip| *tip != piece.base || next.is_some())
            .find_map(|tip| piece.commits(git, &tip).ok())
            .unwrap_or_default();
    }
}

/// Adds `part` to `sum`. An unknown cost is not zero, so the sum stays `None` until some part of it is known.
pub fn add(sum: &mut Option<f64>, part: Option<f64>) {
    if let Some(part) = part {
        *sum.get_or_insert_default() += part;
    }
}
