//! `board`: keeps a session's task, notes and ask in step with its state.
//! Ids are derived from the session and its binding, so sending an alert again creates no duplicate.

use std::time::Duration;

use serde::Deserialize;

use super::{Audience, SendFailure, Sink};
use crate::alerts::board;
use crate::alerts::board::{AskId, AskState, Board, Error, NewAsk, NewTask, Origin, Task, TaskId, TaskStatus};
use crate::alerts::route::alert::{Message, SessionSubject, Subject};
use crate::core::record::{Binding, DEFAULT_TASK, SendError};
use crate::core::state::{Reason, State};
use crate::core::words::{listed_if_any, plain};
use crate::observe::sessions::{SessionReader, SessionView};
use crate::platform::WorkTree;

const ACTOR: &str = "donewatch";
const ASK_SECONDS: f64 = 30.0 * 86_400.0;

/// The prefix of the note that donewatch leaves when it completes a task.
const COMPLETE: &str = "complete/";
const REOPENED: &str = ", reopened after ";
const ENDED: &str = "The session ended, unchecked";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BoardSink {
    board: Name,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Name(String);

impl TryFrom<String> for Name {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        board::check_board_name(&name).map(|()| Self(name))
    }
}

/// Returns the session's binding to a specific contract. Work under `default` promised nothing in particular, so it
/// counts as unbound unless it has arguments such as `board=ID`.
fn named_binding(view: &SessionView) -> Option<&Binding> {
    view.session
        .binding()
        .filter(|binding| binding.problem.is_none() && (!binding.is_default() || binding.has_arguments))
}

impl Sink for BoardSink {
    fn audience(&self) -> Audience {
        Audience::StateLog
    }

    fn target(&self) -> String {
        self.board.0.to_lowercase()
    }

    fn is_private(&self) -> bool {
        true
    }

    fn check_owner(&self, owner: &str) -> Result<(), String> {
        board::check_actor_name(owner)
            .map_err(|error| format!("the `owner` is not a valid name on a board: {error}"))?;
        if owner == ACTOR {
            Err(format!("donewatch itself uses the name `{ACTOR}` on a board: make a person the `owner`"))
        } else {
            Ok(())
        }
    }

    /// A session that is on the board is followed to its end, so that no ask is left open.
    fn follows(&self, view: &SessionView, is_routed: bool, has_told_before: bool) -> bool {
        view.status.reason != Some(Reason::Verifying)
            && (has_told_before || (is_routed && (named_binding(view).is_some() || view.needs_a_person())))
    }

    fn send(&self, message: &Message, _: Duration) -> Result<(), SendFailure> {
        let update = || {
            let board = Board::open(&board::find_home(&message.variables)?, &self.board.0)?;
            match &message.subject {
                Subject::Session(session) => Update { board, message, session }.apply(),
                Subject::Batch(_) | Subject::Test => leave_completed_task(&board, message),
            }
        };
        update()
            .map_err(|error| if error.is_retryable() { SendError::BoardBusy } else { SendError::BoardRefused }.into())
    }
}

/// Puts the alert on the board as a task that is already completed, so that nobody has to close it.
fn leave_completed_task(board: &Board, message: &Message) -> board::Result<()> {
    let (alert, subject) = (&message.alert, message.title());
    let id = TaskId::derived(alert.id.as_bytes());
    board.ensure_task(&id, NewTask { subject: &subject, created_by: ACTOR, owner: Some(&alert.owner) }, None)?;
    board.ensure_done(&id, &alert.owner, Some(&alert.next_action)).map(drop)
}

struct Update<'a> {
    board: Board,
    message: &'a Message,
    session: &'a SessionSubject,
}

impl Update<'_> {
    fn apply(&self) -> board::Result<()> {
        let (alert, view) = (&self.message.alert, &self.session.view);
        let is_waiting = alert.state == State::WaitingHuman && view.needs_a_person();
        let ask = AskId::derived(format!("{} {}", view.id, view.status.episode_token().0).as_bytes());
        self.settle_asks_but(is_waiting.then_some(&ask))?;
        let binding = named_binding(view);
        let task = self.task(binding, binding.is_some() || view.needs_a_person());
        // Create the ask even if the task could not be read or created, so that the owner still learns of the wait.
        if is_waiting {
            let question = format!("{}: {}{}", self.message.title(), alert.next_action, self.signature());
            let about = task.as_ref().ok().and_then(|task| Some(&task.as_ref()?.id));
            let new = NewAsk { from: ACTOR, to: &alert.owner, question: &question, about, ttl_seconds: ASK_SECONDS };
            self.board.ensure_ask(&ask, new)?;
        }
        if let Some(task) = task? {
            self.advance(&task, binding.is_some())?;
        }
        // Complete the unbound task once the session has ended.
        // After a crash, or if the work has not passed its checks, the task stays open for a person.
        if !view.session.is_open()
            && (!view.session.has_usable_contract() || view.is_history())
            && alert.reason != Some(Reason::Crashed)
            && let Some(unbound) = self.task(None, false)?
        {
            self.complete(&unbound, &format!("{ENDED}: {}", self.note()))?;
        }
        Ok(())
    }

    /// Returns the suffix of each question, by which this session's asks are found again.
    fn signature(&self) -> String {
        format!(" [session {}]", self.session.view.id)
    }

    fn note(&self) -> String {
        let (alert, SessionSubject { view, why_accepted, .. }) = (&self.message.alert, self.session);
        let why = why_accepted.as_ref().filter(|why| alert.reason == Some(Reason::Accepted) && !why.is_empty());
        let found = view.standing.problem.as_ref().filter(|_| view.needs_a_person() && alert.project.is_some());
        let found = found.map(|problem| format!(". Found: {}", plain(problem))).unwrap_or_default();
        format!("{}: {}{found}", view.status.name(), why.unwrap_or(&alert.next_action))
    }

    /// Returns the task's subject, as in
    /// `shop on money-back: bugfix (3fa9c2d1) failed "tests": donewatch nudge 3fa9c2d1`.
    fn subject(&self) -> String {
        let (alert, view) = (&self.message.alert, &self.session.view);
        let place = [alert.project.clone().or(alert.label.clone()), alert.branch.clone()]
            .into_iter()
            .flatten()
            .reduce(|project, branch| format!("{project} on {branch}"));
        let work = alert.name.as_ref().or(alert.task.as_ref()).map_or("session", String::as_str);
        let failed =
            view.session.verdict().into_iter().flat_map(|verdict| verdict.failed()).map(|check| format!("\"{check}\""));
        let trouble = match listed_if_any(failed) {
            _ if !view.needs_a_person() || alert.state == State::WaitingHuman => String::new(),
            Some(checks) => format!(" failed {checks}: {}", self.command_to_take_it_up()),
            None => format!(" is {}: {}", view.status.name(), self.command_to_take_it_up()),
        };
        plain(&format!("{}{work} ({}){trouble}", place.map(|place| place + ": ").unwrap_or_default(), view.id.short()))
    }

    fn origin(&self) -> Origin {
        let view = &self.session.view;
        let tree = view
            .names
            .repository
            .as_ref()
            .map(|repository| WorkTree { root: repository.clone(), repository: repository.clone() });
        Origin {
            session: view.id.to_string(),
            repository: tree.map(|tree| tree.repository_names()).unwrap_or_default(),
            contract: view.task().map(String::from),
        }
    }

    /// Returns the reason, if any, why this session's work cannot complete a task that another session began.
    fn mismatch_with(&self, first: &Origin) -> Option<String> {
        let own = self.origin();
        if !first.is_for(&own.repository) {
            return Some("it works in another repository".into());
        }
        let wanted = first
            .contract
            .as_ref()
            .filter(|wanted| *wanted != DEFAULT_TASK && own.contract.as_ref() != Some(wanted))?;
        Some(format!("the task needs the contract {wanted}"))
    }

    fn command_to_take_it_up(&self) -> String {
        let view = &self.session.view;
        let command = if view.status.reason == Some(Reason::NeedsReview) { "review" } else { "nudge" };
        format!("donewatch {command} {}", view.id.short())
    }

    fn way_to_take_it_up(&self, task: &Task) -> String {
        let view = &self.session.view;
        let in_a_prompt = view.task().map(|name| {
            format!(", or write done:{name} board={:.10} in the prompt of a new session", task.id.as_str())
        });
        format!("To continue the work, run `{}`{}.", self.command_to_take_it_up(), in_a_prompt.unwrap_or_default())
    }

    fn settle_asks_but(&self, current: Option<&AskId>) -> board::Result<()> {
        for ask in self.board.show(Some(ACTOR))?.asks {
            if ask.state == AskState::Open && ask.question.ends_with(&self.signature()) && Some(&ask.id) != current {
                let answer = format!("The wait is over: the session is {}.", self.message.alert.state_name());
                self.board.ensure_answered(&ask.id, &ask.to, &answer)?;
            }
        }
        Ok(())
    }

    /// Returns the latest board task for this work, and creates one if needed and `may_create` is set.
    /// A task that was completed too soon gets a successor.
    fn task(&self, binding: Option<&Binding>, may_create: bool) -> board::Result<Option<Task>> {
        let (alert, SessionSubject { view, tied_task, .. }) = (&self.message.alert, self.session);
        let first_session = binding.and_then(|binding| binding.began_in).unwrap_or(view.id);
        let seed = format!("{first_session} {:?}", binding.map(|binding| binding.id));
        let mut latest = match tied_task.as_ref().filter(|_| binding.is_some()) {
            Some(id) => Some(
                self.board.task(&self.board.task_id(id)?)?.ok_or(Error::NotFound { kind: "Task", id: id.clone() })?,
            ),
            None => None,
        };
        for generation in 0_u32.. {
            let id = TaskId::derived(format!("{seed} {generation}").as_bytes());
            if let Some(task) = self.board.task(&id)? {
                latest = Some(task);
                continue;
            }
            let (closing, is_overturned) = match binding {
                Some(_) => (COMPLETE, view.needs_a_person() || alert.state == State::Uncertain),
                None => (ENDED, view.session.is_open()),
            };
            let is_closed = |task: &Task| {
                task.status == TaskStatus::Completed
                    && task.notes.iter().any(|it| it.starts_with(closing) || it.starts_with(COMPLETE))
            };
            if !may_create || latest.as_ref().is_some_and(|task| !(is_closed(task) && is_overturned)) {
                break;
            }
            let subject =
                latest.map_or(self.subject(), |earlier| format!("{}{REOPENED}{}", self.subject(), earlier.id));
            self.board.ensure_task(
                &id,
                NewTask { subject: &subject, created_by: ACTOR, owner: Some(&alert.owner) },
                Some(&self.origin()),
            )?;
            return self.board.task(&id);
        }
        Ok(latest)
    }

    fn advance(&self, task: &Task, is_bound: bool) -> board::Result<()> {
        let (alert, SessionSubject { view, tied_task, .. }) = (&self.message.alert, self.session);
        let (origin, is_tied) =
            (task.origin(), tied_task.as_ref().is_some_and(|id| self.board.task_id(id).is_ok_and(|id| id == task.id)));
        if task.status == TaskStatus::Completed {
            return Ok(());
        }
        if let Some(cause) = origin.as_ref().filter(|_| is_tied).and_then(|origin| self.mismatch_with(origin)) {
            let note = format!("Session {} cannot complete this task, since {cause}.", view.id.short());
            return if task.notes.contains(&note) { Ok(()) } else { self.board.add_note(&task.id, &note).map(drop) };
        }
        if (is_bound && alert.state == State::Complete) || alert.reason == Some(Reason::Accepted) {
            // The first session may be another user's, and then is not in this state folder.
            let first = origin.and_then(|origin| origin.session.parse().ok()).filter(|id| is_tied && *id != view.id);
            if let Some((id, reader)) =
                first.zip(SessionReader::locate().ok()).filter(|(id, reader)| reader.store.journal(*id).exists())
            {
                let _ = reader.mark_as_settled(id);
            }
            return self.complete(task, &self.note());
        }
        let is_stuck = view.needs_a_person() && alert.state != State::WaitingHuman;
        if !is_tied && origin.is_some() && is_stuck {
            let reopened = task.subject.rfind(REOPENED).map_or("", |at| &task.subject[at..]);
            self.board.describe(&task.id, &(self.subject() + reopened), &self.origin())?;
        }
        self.board.add_note(
            &task.id,
            &if is_stuck { format!("{}. {}", self.note(), self.way_to_take_it_up(task)) } else { self.note() },
        )?;
        if is_tied {
            self.board.claim(&task.id, &alert.owner)?;
        }
        Ok(())
    }

    /// Completes the task. If someone else has claimed it, only adds the note, and leaves them to close it.
    fn complete(&self, task: &Task, note: &str) -> board::Result<()> {
        match self.board.ensure_done(&task.id, &self.message.alert.owner, Some(note)) {
            Err(Error::Refused(_)) => self.board.add_note(&task.id, note).map(drop),
            done => done.map(drop),
        }
    }
}
