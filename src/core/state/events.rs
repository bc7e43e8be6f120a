//! What each hook event does to a session.

use super::dialogs::Kind;
use super::evidence::Choice;
use super::session::{End, Session, Turn};
use crate::core::record::{Activity, Envelope, Event, Millis, Notice, Prompt, StartSource};

/// Hooks of a closing client can land after its SessionEnd.
const STRAGGLER: Millis = 2_000;

pub(super) fn on_event(session: &mut Session, envelope: &Envelope) {
    follow_process(session, envelope);
    if !session.is_open() && !matches!(envelope.event, Event::Stop | Event::StopFailure | Event::SessionEnd) {
        return on_straggler(session, envelope);
    }
    if !matches!(envelope.event, Event::Notification | Event::SessionEnd) {
        session.last_activity = session.head;
    }
    session.counts.count(envelope, session.is_headless());
    let (agent, point) = (envelope.agent, session.head);
    if session.background.team.follow(envelope) && session.turn != Turn::Running {
        session.background.tasks.teammate = session.background.team.at_work();
        session.evidence.void(point);
    }
    if envelope.target.is_some() {
        session.request.has_written = true;
        session.evidence.disturbed = point.line;
        session.evidence.unchecked_since.get_or_insert(point.at.wall);
    }
    if envelope.event == Event::PostToolUse && envelope.target.is_some_and(|target| target.file.is_some()) {
        session.evidence.last_pass = None;
    }
    session.background.follow_unlisted_shells(envelope);
    if envelope.follows_answers {
        close_calls(session, envelope);
    }
    match envelope.event {
        Event::SessionStart if session.turn == Turn::NotStarted => session.started_at = Some(point.at),
        Event::SessionStart | Event::SubagentStart | Event::TeammateIdle => {}
        Event::UserPromptSubmit => on_prompt(session, envelope),
        Event::PreToolUse => {
            on_work(session, envelope);
            session.dialogs.call_started(agent, envelope.tool.clone());
            if envelope.notice.is_some() {
                on_notice(session, envelope);
            }
        }
        Event::PostToolUse | Event::PostToolUseFailure => {
            // The turn's start was lost, or came before the hooks were installed.
            if agent.is_none() && matches!(session.turn, Turn::NotStarted | Turn::Stopped) {
                session.start_turn(point);
            }
            if session.dialogs.call_ended(agent, &envelope.tool, session.turn == Turn::Running, point) {
                session.counts.take_back_denial(&envelope.tool);
            }
        }
        Event::PostToolBatch => close_calls(session, envelope),
        Event::SubagentStop => {
            close_calls(session, envelope);
            // No turn follows, so the work is judged now.
            if envelope.counts_agents && session.turn == Turn::Stopped {
                session.background.count_agents();
                session.evidence.void(point);
                session.evidence.request_verifier(point);
            }
        }
        Event::PermissionRequest | Event::Elicitation => {
            on_work(session, envelope);
            session.dialogs.announce(envelope, session.client.hears_prompts, point);
        }
        Event::ElicitationResult if envelope.continued => {}
        Event::ElicitationResult => session.dialogs.elicitation_answered(agent, point),
        Event::Notification => on_notice(session, envelope),
        Event::PreCompact => {
            session.compacting_by_hand = envelope.manual;
            if !envelope.manual && agent.is_none() && session.turn == Turn::NotStarted {
                session.start_turn(point);
            }
        }
        Event::Stop | Event::StopFailure | Event::Interrupt if agent.is_some() => close_calls(session, envelope),
        Event::Stop if envelope.ends_any_turn && session.turn != Turn::Running => {}
        Event::Stop => on_stop(session, envelope),
        Event::StopFailure => on_failure(session, envelope),
        Event::Interrupt => abort_turn(session, Turn::Interrupted),
        Event::SessionEnd => on_end(session),
    }
}

/// Tracks the client's process, and reopens a resumed session. Under a minimal install no event announces a resume.
fn follow_process(session: &mut Session, envelope: &Envelope) {
    let seen = envelope.process.map(|process| (process, session.head.at.boot));
    let is_new_process = seen.is_some() && session.client.process.is_some() && seen != session.client.process;
    let is_resumed = envelope.event == Event::SessionStart && envelope.source == Some(StartSource::Resume);
    let is_active = match (session.end, envelope.event) {
        (None, _) | (_, Event::SessionEnd) => false,
        (Some(End::Died(_)), _) | (_, Event::SessionStart | Event::UserPromptSubmit) => true,
        (Some(End::Announced(end)), Event::PermissionRequest | Event::Elicitation | Event::Stop) => {
            seen.is_none() || session.head.at.awake_since(end.at) > STRAGGLER
        }
        _ => false,
    };
    if is_new_process || is_resumed || is_active {
        session.reopen();
    }
    session.client.process = seen.or(session.client.process.filter(|_| !is_resumed));
    (session.client.unattended, session.client.detached) = (envelope.unattended, envelope.detached);
    if session.client.name.is_none() {
        session.client.name.clone_from(&envelope.client);
    }
    session.client.can_ask |= envelope.detached;
    if envelope.model.is_some() {
        session.client.model.clone_from(&envelope.model);
    }
}

/// Handles an event after the session's end. It reopens nothing, but a late tool may have written files.
fn on_straggler(session: &mut Session, envelope: &Envelope) {
    if matches!(envelope.event, Event::PreToolUse | Event::PermissionRequest) {
        session.evidence.void(session.head);
    }
}

fn on_prompt(session: &mut Session, envelope: &Envelope) {
    session.client.hears_prompts = true;
    session.supervision.had_the_last_turn = session.is_supervised();
    session.request.prompt_was_typed = match envelope.prompt {
        Some(Prompt::TaskNotification) => false,
        Some(Prompt::Text(text)) => !session.background.is_due(text, session.head.at),
        None => true,
    };
    if session.turn != Turn::Running && (session.request.prompt_was_typed || !session.background.any()) {
        session.request.work_began = None;
    }
    if session.request.prompt_was_typed {
        (session.errors.failing_since, session.alerts.acknowledged, session.alerts.visited) = (None, None, None);
        session.dialogs.close_dialogs(session.head);
        session.background.on_typed_prompt();
        // A run's prompts all belong to one piece of work.
        session.evidence.on_typed_prompt(session.is_work_finished() && !session.is_supervised(), envelope.binds);
        session.request.has_written &= session.binding().is_some();
        let implied = envelope.implies_task.then_some(Choice::Implied);
        session.evidence.expect_binder(envelope.binds.then_some(Choice::Named).or(implied), session.head);
    }
    session.start_turn(session.head);
}

/// Handles a tool call or a dialog. It always voids the verdict, and proves a turn if it is the main agent's.
fn on_work(session: &mut Session, envelope: &Envelope) {
    if envelope.agent.is_none() {
        session.start_unannounced_turn(session.head);
    } else {
        session.evidence.void(session.head);
    }
}

fn on_notice(session: &mut Session, envelope: &Envelope) {
    let point = session.head;
    let is_busy = session.client.presence.is_some_and(|presence| presence.activity == Some(Activity::Busy));
    let kind = match envelope.notice {
        Some(Notice::PermissionPrompt) => Kind::Permission,
        Some(Notice::ElicitationDialog) => Kind::Question,
        Some(Notice::AgentNeedsInput) if session.turn == Turn::Running && !is_busy => Kind::Question,
        Some(Notice::QuotaAutoResumeStale) => Kind::Resume,
        Some(Notice::ElicitationResponse) => return session.dialogs.question_answered(point),
        Some(Notice::ElicitationComplete) => return session.dialogs.elicitation_answered(None, point),
        Some(Notice::QuotaAutoResumeFired) => return session.start_unannounced_turn(point),
        Some(Notice::TurnOver) if session.turn == Turn::Running => return abort_turn(session, Turn::Interrupted),
        // The shells have ended, which began a turn, and that turn was interrupted before it had any event.
        Some(Notice::TurnOver)
            if session.background.tasks.shell > 0 && envelope.tasks.is_some_and(|it| it.shell == 0) =>
        {
            session.background.tasks.shell = 0;
            return abort_turn(session, Turn::Interrupted);
        }
        Some(Notice::Busy) if matches!(session.turn, Turn::Interrupted | Turn::Failed(_)) => {
            return session.start_unannounced_turn(point);
        }
        Some(Notice::Answered) => return session.dialogs.close_dialogs(point),
        Some(Notice::Jobs) if session.stopped_at().is_some() => {
            if session.background.on_jobs(envelope) {
                session.evidence.disturbed = point.line;
                session.evidence.void(point);
                session.evidence.request_verifier(point);
            }
            return;
        }
        _ => return,
    };
    session.note_that_it_asks();
    if session.dialogs.remind(kind, point) && kind != Kind::Resume {
        session.on_unannounced_dialog(point);
    }
}

fn close_calls(session: &mut Session, envelope: &Envelope) {
    // A compaction fires a SubagentStop of its own, which must not be taken for the main agent's.
    if envelope.agent.is_some() || envelope.event != Event::SubagentStop {
        session.dialogs.agent_rested(envelope.agent, session.turn == Turn::Running, session.head);
    }
}

fn on_stop(session: &mut Session, envelope: &Envelope) {
    if !session.client.hears_prompts {
        let is_new_request = !envelope.continued;
        session.evidence.is_used_up = (session.evidence.is_used_up || session.is_work_finished()) && is_new_request;
        if is_new_request {
            session.evidence.blocks = 0;
        }
        session.evidence.expects_binding = envelope.binds;
    }
    if session.turn != Turn::Running && !envelope.continued {
        session.request.work_began = None;
    }
    session.errors.failing_since = None;
    session.set_turn(Turn::Stopped, session.head);
    (session.request.is_planning, session.request.may_go_on) = (envelope.planning, envelope.may_go_on);
    session.background.on_stop(envelope);
    if envelope.tasks.is_some() && !session.background.tasks.has_agents() && session.background.tasks.other == 0 {
        session.dialogs.all_rested(session.client.hears_prompts, session.head);
    } else {
        session.dialogs.agent_rested(None, false, session.head);
    }
    session.evidence.void(session.head);
    session.evidence.request_verifier(session.head);
}

fn on_failure(session: &mut Session, envelope: &Envelope) {
    let class = envelope.error.unwrap_or_default();
    session.errors.usage_limit = envelope.limit;
    session.errors.failing_since =
        session.errors.failing_since.filter(|(earlier, _)| *earlier == class).or(Some((class, session.head)));
    abort_turn(session, Turn::Failed(class));
}

fn abort_turn(session: &mut Session, turn: Turn) {
    session.evidence.is_used_up |= !session.client.hears_prompts && session.is_work_finished();
    session.set_turn(turn, session.head);
    session.dialogs.agent_rested(None, false, session.head);
    session.evidence.void(session.head);
}

fn on_end(session: &mut Session) {
    if !matches!(session.end, Some(End::Announced(_))) {
        session.end = Some(End::Announced(session.head));
        session.conversation.ended_at_a_plan = session.dialogs.presents_a_plan();
        session.dialogs.close_all(session.head);
        session.evidence.request_verifier(session.head);
    }
}
