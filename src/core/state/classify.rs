//! The state table of docs/reference/sessions.md, row by row. The first match wins.

use super::advice;
use super::dialogs::{Kind, RACE};
use super::parts::JournalPoint;
use super::presence::{apply_presence, is_busy_between_turns};
use super::session::{End, NEXT_EVENT, OWN_PROMPT, Session, Turn, VERIFIER_START};
use super::status::{Reason, State, Status};
use crate::core::record::{BindingProblem, Conclusion, Millis, SessionId, Stamp, Tool};

/// How long a session may be silent, unless its contract says otherwise.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Leases {
    pub turn: Millis,
    pub background: Millis,
}

impl Default for Leases {
    fn default() -> Self {
        Self { turn: 15 * 60_000, background: 60 * 60_000 }
    }
}

/// The delays after a record at which the state can change by itself. After the last, only a lease can change it.
pub const SETTLING: [Millis; 4] = [RACE, OWN_PROMPT, VERIFIER_START, NEXT_EVENT];

pub struct RowMatch {
    row: u8,
    is_of_the_outcome: bool,
    pub state: State,
    pub reason: Option<Reason>,
    pub began: JournalPoint,
    pub tool: Option<Tool>,
}

fn row(row: u8, reason: Reason, began: JournalPoint) -> RowMatch {
    RowMatch { row, is_of_the_outcome: false, state: reason.state(), reason: Some(reason), began, tool: None }
}

fn later(point: JournalPoint, span: Millis) -> JournalPoint {
    JournalPoint { at: point.at.plus(span), ..point }
}

/// Finds the state without its notes and advice.
/// It updates `session`, so it suits a caller that asks at every record and never goes back in time.
pub fn match_row(session: &mut Session, now: Stamp, defaults: Leases) -> RowMatch {
    apply_presence(session, now);
    let policy = session.policy();
    let leases = Leases {
        turn: policy.lease.unwrap_or(defaults.turn),
        background: policy.background_lease.unwrap_or(defaults.background),
    };
    let table = StateTable { session, now, leases };
    let of_the_outcome = || RowMatch { is_of_the_outcome: true, ..table.distrust().unwrap_or_else(|| table.outcome()) };
    table.lifecycle().unwrap_or_else(of_the_outcome)
}

pub fn classify(id: SessionId, session: &Session, now: Stamp, defaults: Leases) -> Status {
    let mut session = session.clone();
    let found = match_row(&mut session, now, defaults);
    let mut status = Status {
        state: found.state,
        reason: found.reason,
        row: found.row,
        is_of_the_outcome: found.is_of_the_outcome,
        since: found.began.at,
        episode: found.began.line,
        tool: found.tool,
        notes: advice::notes(&session),
        next_action: String::new(),
    };
    status.notes.extend(session.alerts.is_acknowledged(status.episode_token()).then(|| "acknowledged".into()));
    status.next_action = advice::next_action(&status, id, &session, now);
    status
}

struct StateTable<'a> {
    session: &'a Session,
    now: Stamp,
    leases: Leases,
}

impl StateTable<'_> {
    /// Rows 1 to 7: why the session is quiet, if it is.
    fn lifecycle(&self) -> Option<RowMatch> {
        let session = self.session;
        let open = session.is_open();
        if let Some(dialog) = session.dialog().filter(|_| open) {
            let reason = if dialog.kind == Kind::Permission { Reason::Permission } else { Reason::Question };
            return Some(RowMatch { tool: dialog.tool().cloned(), ..row(1, reason, dialog.opened) });
        }
        if let Some((reason, halted)) = session.supervision.halted_as_stalled() {
            return Some(row(6, reason, halted));
        }
        if let Turn::Failed(class) = session.turn {
            return Some(row(
                2,
                Reason::Api(class),
                session.errors.failing_since.map_or(session.turn_point, |(_, point)| point),
            ));
        }
        if let Some(End::Died(death)) = session.end
            && (session.turn == Turn::Running || session.awaits_tasks())
        {
            return Some(row(3, Reason::Crashed, JournalPoint { at: session.last_activity.at, ..death }));
        }
        let verifying = session.is_verifying(self.now);
        // A gate keeps the client busy for as long as its checks run.
        let mid_turn = session.turn == Turn::Running || (is_busy_between_turns(session, self.now) && !verifying);
        if open && mid_turn {
            return Some(self.mid_turn());
        }
        if open && session.turn == Turn::Interrupted {
            return Some(row(4, Reason::Interrupted, session.turn_point));
        }
        let has_failed_meanwhile = session.is_checked_beside_its_jobs() && session.conclusion() == Conclusion::Failed;
        if open && session.awaits_background() && !has_failed_meanwhile {
            return Some(self.background());
        }
        verifying.then(|| row(7, Reason::Verifying, session.turn_point))
    }

    fn background(&self) -> RowMatch {
        let session = self.session;
        let stop = session.turn_point;
        let (reason, allowance) = match session.background.next_wakeup(session.has_usable_contract()) {
            Some(wakeup) if !session.awaits_tasks() => {
                let until_due = wakeup.due.map(|due| due.saturating_sub(stop.at.wall).max(0));
                (Reason::Wakeup, until_due.map_or(Millis::MAX, |wait| wait.saturating_add(self.leases.turn)))
            }
            _ => (Reason::Tasks, self.leases.background),
        };
        if self.now.awake_since(stop.at) > allowance {
            row(5, Reason::Background, later(stop, allowance))
        } else {
            row(5, reason, stop)
        }
    }

    fn mid_turn(&self) -> RowMatch {
        let session = self.session;
        let running = session.dialogs.running_tool();
        let tool = running.cloned().flatten();
        if self.now.awake_since(session.last_activity.at) <= self.leases.turn {
            return RowMatch {
                row: 6,
                is_of_the_outcome: false,
                state: State::Working,
                reason: None,
                began: session.turn_point,
                tool,
            };
        }
        let reason = if running.is_some() { Reason::Tool } else { Reason::Silent };
        RowMatch { tool, ..row(6, reason, later(session.last_activity, self.leases.turn)) }
    }

    /// Row 8: why the contract or the journal cannot be trusted, if so.
    fn distrust(&self) -> Option<RowMatch> {
        let (session, evidence) = (self.session, &self.session.evidence);
        let no_checks = session
            .verdict()
            .is_some_and(|verdict| verdict.checks.is_empty() && verdict.conclusion() == Conclusion::Unjudged);
        let reason = match session.binding().and_then(|binding| binding.problem) {
            Some(BindingProblem::NotApproved) => Reason::NotApproved,
            Some(BindingProblem::BadContract) => Reason::BadContract,
            Some(BindingProblem::KeyLost) => Reason::CheckError,
            None if no_checks => Reason::BadContract,
            None if evidence.contract_changed() => Reason::ContractChanged,
            None if evidence.contradicted || evidence.unreadable => Reason::Contradictory,
            None => return None,
        };
        Some(row(8, reason, session.turn_point))
    }

    /// Rows 9 to 11: the outcome of the work.
    fn outcome(&self) -> RowMatch {
        let (session, evidence) = (self.session, &self.session.evidence);
        let uncertain = |reason| row(11, reason, session.turn_point);
        if let (Some((_, judged)), Some((failed, line))) = (&evidence.verdict, &evidence.failing)
            && !failed.is_empty()
        {
            return row(9, Reason::CheckFailed, JournalPoint { line: *line, at: judged.at });
        }
        match session.turn {
            Turn::NotStarted => return uncertain(Reason::NoPrompt),
            Turn::Stopped => {}
            _ => return uncertain(Reason::EndedMidTurn),
        }
        let conclusion = session.conclusion();
        match (conclusion, session.binding(), &evidence.verdict) {
            (Conclusion::Unjudged, None, _) => uncertain(Reason::OutcomeUnknown),
            (Conclusion::NoChanges, ..) => uncertain(Reason::NoChanges),
            _ if session.was_cut_short() => uncertain(Reason::EndedMidTurn),
            (Conclusion::Passed, Some(binding), Some((verdict, judged))) => {
                row(10, Reason::of_a_pass(binding, verdict), JournalPoint { at: judged.at, ..session.turn_point })
            }
            (Conclusion::Doubted(_), _, Some((_, judged))) => {
                row(11, conclusion.into(), JournalPoint { at: judged.at, ..session.turn_point })
            }
            (Conclusion::Doubted(_), ..) => uncertain(conclusion.into()),
            _ => uncertain(Reason::CheckError),
        }
    }
}

/// Returns the status to send as an alert if the task is over its budget. The session's state does not change.
pub fn budget_alarm(session: &Session, status: &Status) -> Option<Status> {
    let point = session.meter.overspent.filter(|_| session.meter.budget_note(session.policy()).is_some())?;
    Some(Status {
        reason: Some(Reason::OverBudget),
        since: point.at,
        episode: point.line,
        tool: None,
        next_action: advice::over_budget(session),
        ..status.clone()
    })
}
