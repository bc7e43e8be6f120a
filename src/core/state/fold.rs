//! Adds one line of a journal to a session.

use super::events::on_event;
use super::evidence::{Choice, Pass};
use super::parts::JournalPoint;
use super::presence::{apply_presence, on_presence};
use super::session::{End, Session, Turn};
use super::status::Reason;
use crate::core::record::{
    Binding, Body, Conclusion, Consumption, Continuation, Halt, Intervention, Line, Record, Run, SessionId, Stamp,
    Verdict,
};

pub fn apply(session: &mut Session, line: &Line) {
    match line {
        Line::Record(record) => apply_record(session, record),
        Line::Torn => {
            session.head.line += 1;
            session.counts.torn_lines += 1;
            if session.binding().is_none() || session.is_work_finished() {
                session.evidence.unbound_since.get_or_insert(session.head.at.wall);
            }
            session.evidence.lose_a_record(session.head.line);
        }
        Line::UnknownVersion => {
            session.head.line += 1;
            session.evidence.unreadable = true;
        }
    }
}

pub fn apply_record(session: &mut Session, record: &Record) {
    apply_presence(session, record.at);
    // These records tell what was done about a session or learnt of it afterwards, so they do not advance its time.
    let is_bookkeeping = matches!(
        record.body,
        Body::Delivery(_) | Body::Ack(_) | Body::Seen(_) | Body::PassOutdated | Body::Usage(_) | Body::ContinuedIn(_)
    );
    let is_first = !session.is_known();
    session.head =
        JournalPoint { line: session.head.line + 1, at: if is_bookkeeping { session.head.at } else { record.at } };
    if is_first {
        (session.turn_point, session.last_activity) = (session.head, session.head);
    }
    match &record.body {
        Body::Event(envelope) => on_event(session, envelope),
        Body::Presence(presence) => on_presence(session, *presence),
        Body::Binding(binding) => on_binding(session, binding),
        Body::Verifier(verifier) => session.evidence.on_verifier(*verifier, session.head),
        Body::Verdict(verdict) => on_verdict(session, verdict),
        Body::Delivery(delivery) => session.note_delivery(delivery, record.at),
        Body::Run(run) => on_run(session, run),
        Body::Intervention(intervention) => on_intervention(session, *intervention),
        Body::Ack(episode) => session.alerts.acknowledged = Some(*episode),
        Body::Seen(episode) => session.alerts.visited = Some(*episode),
        Body::PassOutdated => session.forget_last_pass(),
        Body::TaskDropped => session.evidence.drop_task(session.head),
        Body::Usage(consumption) => on_consumption(session, consumption, record.at),
        Body::ContinuedFrom(continuation) => on_continuation(session, *continuation),
        Body::ContinuedIn(next) => on_handover(session, *next),
    }
}

fn on_continuation(session: &mut Session, continuation: Continuation) {
    session.conversation.continued_from = Some(continuation.from);
    session.client.hears_prompts |= continuation.hears_prompts;
    // The new session may bring work from the old one.
    session.request.has_written = true;
    session.evidence.blocks = continuation.blocks;
    session.evidence.expect_binder(continuation.owes_a_task.then_some(Choice::Named), session.head);
}

/// Notes that the conversation continues in `next`. A verdict on unfinished work still needs a person until the new
/// session is prompted, which a second such record reports.
fn on_handover(session: &mut Session, next: SessionId) {
    let is_taken_up = session.conversation.continued_in.replace(next) == Some(next);
    let is_cut = session.turn == Turn::Running;
    session.conversation.has_moved =
        !session.is_open() && (is_taken_up || is_cut || session.binding().is_none() || session.is_work_finished());
    // The work continues in the other session, so checks here would judge only half of it.
    if session.conversation.has_moved && (is_cut || session.verifier().is_some()) {
        session.evidence.void(session.head);
    }
}

fn on_binding(session: &mut Session, binding: &Binding) {
    if session.unfinished_binding().is_none_or(|previous| previous.id != binding.id) {
        session.meter.begin_task(session.turn == Turn::Stopped);
    }
    session.evidence.bind(binding.clone(), session.head);
    compare_with_budget(session, session.head.at);
}

fn on_verdict(session: &mut Session, verdict: &Verdict) {
    let judgeable = session.turn == Turn::Stopped || matches!(session.end, Some(End::Announced(_)));
    if session.evidence.on_verdict(verdict, judgeable || verdict.accepted, session.head) {
        session.last_activity = session.head;
        if verdict.accepted {
            on_acceptance(session);
        }
        let has_passed = verdict.has_passed() && session.is_work_finished();
        session.evidence.has_passed |= has_passed;
        let (has_changed_nothing, bound_at) =
            (verdict.conclusion() == Conclusion::NoChanges, session.evidence.bound_at);
        session
            .evidence
            .unchecked_since
            .take_if(|since| verdict.has_passed() || (has_changed_nothing && *since >= bound_at));
        if !verdict.no_changes {
            session.evidence.last_pass = session.binding().filter(|_| has_passed).map(|binding| Pass {
                task: binding.task.clone(),
                reason: Reason::of_a_pass(binding, verdict),
                at: session.head.at,
                tree: verdict.tree.clone(),
            });
        }
        if verdict.sent_back && session.is_open() {
            session.start_turn(session.head);
        }
    }
}

/// Ends the turn in whatever state it was, since a person has said that the work is over.
fn on_acceptance(session: &mut Session) {
    if session.turn != Turn::Stopped {
        session.set_turn(Turn::Stopped, session.head);
    }
    if !session.is_open() {
        session.background.forget();
    }
    (session.supervision.halted, session.background.cut_short) = (None, false);
    session.evidence.request_verifier(session.head);
}

fn on_run(session: &mut Session, run: &Run) {
    session.client.name = run.client.clone().or(session.client.name.take());
    session.client.model = run.model.clone().or(session.client.model.take());
    let supervision = &mut session.supervision;
    supervision.name = run.name.clone().or(supervision.name.take());
    supervision.batch = run.batch.clone().or(supervision.batch.take());
    supervision.reporter = run.reporter;
    if run.alive {
        supervision.supervisor = Some((run.process, session.head.at.boot));
    } else if supervision.supervisor.take_if(|(process, _)| *process == run.process).is_some() {
        // A client does not outlive its run, even one that never fired a hook.
        session.end.get_or_insert(End::Died(session.head));
    }
}

fn on_intervention(session: &mut Session, intervention: Intervention) {
    session.supervision.interventions.push((intervention, session.head.at));
    let Intervention::Halt(halt) = intervention else { return };
    if matches!(session.turn, Turn::Running | Turn::Stopped) {
        session.set_turn(Turn::Cut, session.head);
    }
    if halt != Halt::Limit {
        session.supervision.halted = Some((halt, session.head));
        session.evidence.void(session.head);
    }
}

fn on_consumption(session: &mut Session, consumption: &Consumption, at: Stamp) {
    session.meter.add(consumption);
    // The request counts as a sign of life from when it was made, not from when its export arrived.
    let made = consumption.last_request.map(|wall| wall.min(at.wall));
    if let Some(wall) = made.filter(|&wall| session.is_open() && wall > session.last_activity.at.wall) {
        session.last_activity =
            JournalPoint { line: session.head.line, at: session.last_activity.at.carried_to(wall, at) };
    }
    compare_with_budget(session, at);
}

fn compare_with_budget(session: &mut Session, at: Stamp) {
    if session.policy().budget.is_some_and(|budget| session.meter.task_cost() > budget) {
        session.meter.overspent.get_or_insert(JournalPoint { line: session.head.line, at });
    }
}
