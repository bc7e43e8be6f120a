//! What the client's process and status file add to its hooks.
//! File and hook race by up to 0.3 s, so a value that contradicts a hook counts only once it has lasted.

use super::dialogs::{Kind, RACE};
use super::parts::JournalPoint;
use super::session::{End, Session, Turn, VERIFIER_START};
use crate::core::record::{Activity, Millis, Presence, Stamp, Tasks};

/// How long to wait for a lead to wake. It does so within about a second after its teammate goes idle.
const LEAD_WAKES: Millis = VERIFIER_START;

/// Whether a value has outlasted the race. The difference is absolute, so that a clock set back delays nothing.
fn has_lasted(since: Millis, now: Stamp) -> bool {
    now.wall.abs_diff(since) >= RACE.unsigned_abs()
}

pub(super) fn on_presence(session: &mut Session, presence: Presence) {
    let previous = session.client.presence.and_then(|presence| presence.activity);
    if !presence.alive {
        return on_death(session, presence);
    }
    if matches!(session.end, Some(End::Died(_))) || is_resumed_unannounced(session, presence) {
        session.reopen();
    }
    session.client.presence = Some(presence);
    let was_waiting = matches!(previous, Some(Activity::Permission | Activity::Question | Activity::Menu));
    let point = point_at(session, presence.since);
    match presence.activity.filter(|activity| was_waiting && previous != Some(*activity)) {
        Some(Activity::Busy | Activity::Shell | Activity::Idle) => {
            session.dialogs.answered_before(presence.since.wall, point);
        }
        Some(Activity::Permission) => session.dialogs.shows(Kind::Permission, point),
        Some(Activity::Question) => session.dialogs.shows(Kind::Question, point),
        Some(Activity::Menu) | None => {}
    }
    match presence.activity {
        Some(Activity::Busy) if presence.since.awake_since(session.last_activity.at) > 0 => {
            session.last_activity = point;
        }
        Some(Activity::Idle | Activity::Shell) if previous == Some(Activity::Busy) => {
            session.compacting_by_hand = false;
        }
        _ => {}
    }
    apply_presence(session, session.head.at);
}

fn is_resumed_unannounced(session: &Session, presence: Presence) -> bool {
    !session.is_open() && presence.activity.is_none() && session.client.presence.is_some_and(|last| !last.alive)
}

fn on_death(session: &mut Session, presence: Presence) {
    if session.is_open() {
        // A killed client leaves its status file as it was. If that says busy after a Stop, another turn had begun.
        if presence.activity == Some(Activity::Busy) && session.turn == Turn::Stopped && !session.is_headless() {
            session.start_turn(session.last_activity);
        }
        session.end = Some(End::Died(session.head));
        session.dialogs.close_all(session.head);
    }
    session.client.presence = Some(presence);
}

fn point_at(session: &Session, at: Stamp) -> JournalPoint {
    JournalPoint { line: session.head.line, at }
}

/// Draws the conclusions that the latest presence allows by `now`.
pub(super) fn apply_presence(session: &mut Session, now: Stamp) {
    let Some(Presence { activity: Some(activity), since, .. }) = session.client.presence.filter(|_| session.is_open())
    else {
        return;
    };
    match activity {
        Activity::Permission => settle_wait(session, Kind::Permission, since, now),
        Activity::Question => settle_wait(session, Kind::Question, since, now),
        // If hooks fire while the menu is open, it is the user's own menu and does not block the turn.
        Activity::Menu
            if session.turn == Turn::Running && since.wall > session.last_activity.at.wall.saturating_sub(RACE) =>
        {
            settle_wait(session, Kind::Question, since, now);
        }
        Activity::Menu => {}
        Activity::Busy => {
            settle_answer(session, since, now);
            settle_busy(session, since, now);
        }
        Activity::Shell | Activity::Idle => {
            settle_answer(session, since, now);
            settle_rest(session, activity, since, now);
        }
    }
}

fn settle_wait(session: &mut Session, kind: Kind, since: Stamp, now: Stamp) {
    let could_be_asking = session.turn == Turn::Running || session.background.tasks.any();
    let rested_at = if could_be_asking { Millis::MIN } else { session.turn_point.at.wall };
    let is_new = since.wall > session.dialogs.closed_at.max(rested_at);
    let outlasts_the_last = could_be_asking && has_lasted(session.dialogs.closed_at, now);
    let point = point_at(session, if is_new { since } else { session.head.at });
    if is_new || outlasts_the_last {
        session.note_that_it_asks();
        if session.dialogs.open_unowned(kind, point) {
            session.on_unannounced_dialog(point);
        }
    }
}

fn settle_answer(session: &mut Session, since: Stamp, now: Stamp) {
    let before = if has_lasted(since.wall, now) { since.wall } else { since.wall.saturating_sub(RACE) };
    session.dialogs.answered_before(before, point_at(session, since));
}

/// Starts a turn when the client becomes busy. With no prompt hook, nothing else announces one.
fn settle_busy(session: &mut Session, since: Stamp, now: Stamp) {
    // The command that starts a session, such as `/clear`, keeps the client busy too.
    let rested_at = if session.turn == Turn::NotStarted { session.started_at } else { Some(session.turn_point.at) };
    let is_new = rested_at.is_none_or(|at| since.wall_since(at) > RACE);
    let is_unexplained = !session.compacting_by_hand && !session.background.tasks.has_agents();
    if !session.client.hears_prompts
        && session.turn != Turn::Running
        && is_new
        && is_unexplained
        && has_lasted(since.wall, now)
    {
        session.start_unannounced_turn(point_at(session, since));
    }
}

fn settle_rest(session: &mut Session, activity: Activity, since: Stamp, now: Stamp) {
    // A headless client is idle before its prompt, and may never report that it has become busy.
    let is_of_its_start =
        session.is_headless() && session.request.work_began.is_none_or(|began| since.wall_since(began) <= RACE);
    let quiet_since = since.wall.max(session.last_activity.at.wall);
    if is_of_its_start || !has_lasted(quiet_since, now) {
        return;
    }
    if session.turn == Turn::Running && session.dialog().is_none() {
        let at = if since.wall > session.last_activity.at.wall { since } else { session.last_activity.at };
        let turn = if was_halted_by_a_hook(session) { Turn::Cut } else { Turn::Interrupted };
        session.set_turn(turn, point_at(session, at));
        session.dialogs.agent_rested(None, false, session.turn_point);
    }
    if session.background.tasks.teammate > 0 && now.wall.abs_diff(quiet_since) < LEAD_WAKES.unsigned_abs() {
        return;
    }
    if activity == Activity::Idle {
        // The client does not know of a job that has left its shell.
        let awaited = session.awaited_tasks();
        session.background.cut_short |=
            Tasks { shell: awaited.shell.saturating_sub(session.background.shells.len() as u32), ..awaited }.any();
        session.background.team.nobody_works();
        session.background.tasks = Tasks::default();
    } else if session.background.unlisted && !session.background.tasks.any() {
        session.background.tasks.shell = 1;
    }
}

/// Whether a hook, and not the user, ended a turn that had no final event. The user's Esc fires an event where the
/// client reports interrupts, and never falls between a call and the end of its batch.
fn was_halted_by_a_hook(session: &Session) -> bool {
    let would_hear =
        session.client.hears_prompts && session.client.presence.is_some_and(|presence| presence.reports_interrupts);
    would_hear || session.dialogs.awaits_end_of_batch()
}

/// Whether the client is busy with no turn announced, as when another Stop hook blocked or a `!` command runs.
pub(super) fn is_busy_between_turns(session: &Session, now: Stamp) -> bool {
    let tasks = session.background.tasks;
    // A teammate in its own pane keeps its lead busy, even while that teammate is idle.
    // The last teammate to go idle wakes the lead.
    let team = &session.background.team;
    let wakes_the_lead = tasks.teammate > 0 && team.at_work() == 0;
    let has_agents = tasks.subagent > 0 || (team.listed > 0 && !wakes_the_lead);
    let tasks_explain_it = has_agents || (session.is_headless() && tasks.any());
    session.client.presence.is_some_and(|presence| {
        presence.activity == Some(Activity::Busy)
            && has_lasted(presence.since.wall.max(session.turn_point.at.wall), now)
            && !tasks_explain_it
    })
}
