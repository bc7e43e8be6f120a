//! What the client's process and status file add to its hooks.
//! File and hook race by up to 0.3 s, so a value that contradicts a hook counts only once it has lasted.

use super::Mark;
use super::dialogs::Kind;
use super::session::{End, Session, Turn};
use crate::record::{Activity, Millis, Presence, Stamp, Tasks};

pub(super) const RACE: Millis = 300;

/// Absolute, so that a clock that was set back holds nothing up.
fn has_lasted(since: Millis, now: Stamp) -> bool {
    now.wall.abs_diff(since) >= RACE.unsigned_abs()
}

impl Session {
    pub(super) fn on_presence(&mut self, presence: Presence) {
        let previous = self.presence.and_then(|presence| presence.activity);
        if !presence.alive {
            return self.on_death(presence);
        }
        if matches!(self.end, Some(End::Died(_))) || self.is_resumed_unannounced(presence) {
            self.reopen();
        }
        self.presence = Some(presence);
        let was_waiting = matches!(previous, Some(Activity::Permission | Activity::Question));
        if was_waiting && matches!(presence.activity, Some(Activity::Busy | Activity::Shell | Activity::Idle)) {
            self.dialogs.answered_before(presence.since.wall, self.mark_at(presence.since));
        }
        match presence.activity {
            Some(Activity::Busy) if presence.since.awake_since(self.life.at) > 0 => {
                self.life = self.mark_at(presence.since);
            }
            Some(Activity::Idle | Activity::Shell) if previous == Some(Activity::Busy) => {
                self.compacting_by_hand = false;
            }
            _ => {}
        }
        self.settle(self.head.at);
    }

    fn is_resumed_unannounced(&self, presence: Presence) -> bool {
        !self.is_open() && presence.activity.is_none() && self.presence.is_some_and(|last| !last.alive)
    }

    fn on_death(&mut self, presence: Presence) {
        if self.is_open() {
            // A killed client leaves its file as it was: busy after a Stop, it was in another turn.
            if presence.activity == Some(Activity::Busy) && self.turn == Turn::Stopped && !self.unattended {
                self.start_turn(self.life);
            }
            self.end = Some(End::Died(self.head));
            self.dialogs.close_all(self.head);
        }
        self.presence = Some(presence);
    }

    fn mark_at(&self, at: Stamp) -> Mark {
        Mark { line: self.head.line, at }
    }

    /// Draws the conclusions that the latest presence allows by `now`.
    pub fn settle(&mut self, now: Stamp) {
        let Some(Presence { activity: Some(activity), since, .. }) = self.presence.filter(|_| self.is_open()) else {
            return;
        };
        match activity {
            Activity::Permission => self.settle_wait(Kind::Permission, since, now),
            Activity::Question => self.settle_wait(Kind::Question, since, now),
            Activity::Menu => {}
            Activity::Busy => {
                self.settle_answer(since, now);
                self.settle_busy(since, now);
            }
            Activity::Shell | Activity::Idle => {
                self.settle_answer(since, now);
                self.settle_rest(activity, since, now);
            }
        }
    }

    fn settle_wait(&mut self, kind: Kind, since: Stamp, now: Stamp) {
        let could_be_asking = self.turn == Turn::Running || self.background.tasks.any();
        let rested_at = if could_be_asking { Millis::MIN } else { self.turn_mark.at.wall };
        let is_new = since.wall > self.dialogs.closed_at.max(rested_at);
        let outlasts_the_last = could_be_asking && has_lasted(self.dialogs.closed_at, now);
        let mark = self.mark_at(if is_new { since } else { self.head.at });
        if !self.unattended && (is_new || outlasts_the_last) && self.dialogs.open_unowned(kind, mark) {
            if self.background.tasks.subagent == 0 {
                self.start_unannounced_turn(mark);
            }
            self.evidence.void(mark);
        }
    }

    fn settle_answer(&mut self, since: Stamp, now: Stamp) {
        let before = if has_lasted(since.wall, now) { since.wall } else { since.wall.saturating_sub(RACE) };
        self.dialogs.answered_before(before, self.mark_at(since));
    }

    /// With no prompt hook, a client that turns busy is all that announces a turn.
    fn settle_busy(&mut self, since: Stamp, now: Stamp) {
        let is_new = self.turn == Turn::NotStarted || since.wall_since(self.turn_mark.at) > RACE;
        let is_unexplained = !self.compacting_by_hand && self.background.tasks.subagent == 0;
        if !self.hears_prompts && self.turn != Turn::Running && is_new && is_unexplained && has_lasted(since.wall, now)
        {
            self.start_unannounced_turn(self.mark_at(since));
        }
    }

    fn settle_rest(&mut self, activity: Activity, since: Stamp, now: Stamp) {
        if self.unattended || !has_lasted(since.wall.max(self.life.at.wall), now) {
            return;
        }
        if self.turn == Turn::Running && self.dialogs.oldest().is_none() {
            let at = if since.wall > self.life.at.wall { since } else { self.life.at };
            self.set_turn(Turn::Interrupted, self.mark_at(at));
            self.dialogs.agent_rested(None, false, self.turn_mark);
        }
        if activity == Activity::Idle {
            self.background.cut_short |= self.awaits_tasks();
            self.background.tasks = Tasks::default();
        } else if self.background.unlisted && !self.background.tasks.any() {
            self.background.tasks.shell = 1;
        }
    }

    /// Busy although no hook began a turn: another Stop hook blocked, or a `!` command runs.
    pub(super) fn is_busy_between_turns(&self, now: Stamp) -> bool {
        let tasks = self.background.tasks;
        let tasks_explain_it = tasks.subagent > 0 || (self.unattended && tasks.any());
        self.presence.is_some_and(|presence| {
            presence.activity == Some(Activity::Busy)
                && has_lasted(presence.since.wall.max(self.turn_mark.at.wall), now)
                && !tasks_explain_it
        })
    }
}
