//! Holds all that a session's records add up to.

use serde::{Deserialize, Serialize};

use super::alerts::Alerts;
use super::background::Background;
use super::dialogs::{Dialog, Dialogs};
use super::evidence::{Choice, Evidence, Pass};
use super::meter::Meter;
use super::parts::{ApiErrors, ClientProcess, ConversationLinks, EventCounts, JournalPoint, Request, Supervision};
use crate::core::record::{
    Binding, BindingProblem, Conclusion, Delivery, Doubt, Envelope, ErrorClass, Event, Millis, Model, Policy, Presence,
    ProcessId, SessionId, Stamp, Tasks, UsageLimit, Verdict,
};

/// The time that a verifier has to announce itself, since the hook journals a Stop before the verifier starts.
pub(super) const VERIFIER_START: Millis = 5_000;
/// The time to wait for a sign that another Stop hook has sent the turn back.
/// That shows only at the next event, which takes one answer of the model.
pub(super) const NEXT_EVENT: Millis = 10_000;
/// A client that prompts the model again by itself does so within this time of its hook.
pub(super) const OWN_PROMPT: Millis = 2_000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Turn {
    #[default]
    NotStarted,
    Running,
    Stopped,
    Interrupted,
    Failed(ErrorClass),
    /// A run or another hook ended the turn, or its process ended during it and the session has been reopened since.
    Cut,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum End {
    Announced(JournalPoint),
    Died(JournalPoint),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Session {
    /// The latest line.
    pub(super) head: JournalPoint,
    pub(super) turn: Turn,
    /// The point at which `turn` took its value.
    pub(super) turn_point: JournalPoint,
    /// The latest sign of life.
    pub(super) last_activity: JournalPoint,
    pub(super) end: Option<End>,
    /// The time of a SessionStart that came before any turn.
    pub(super) started_at: Option<Stamp>,
    pub(super) compacting_by_hand: bool,
    pub(super) client: ClientProcess,
    pub(super) conversation: ConversationLinks,
    pub(super) request: Request,
    pub(super) errors: ApiErrors,
    pub(super) dialogs: Dialogs,
    pub(super) background: Background,
    pub(super) evidence: Evidence,
    pub counts: EventCounts,
    pub alerts: Alerts,
    pub meter: Meter,
    pub supervision: Supervision,
}

impl Session {
    pub(super) fn set_turn(&mut self, turn: Turn, point: JournalPoint) {
        if turn != Turn::Running {
            self.meter.end_turn(point.at);
        }
        (self.turn, self.turn_point) = (turn, point);
        self.compacting_by_hand = false;
    }

    pub(super) fn start_turn(&mut self, point: JournalPoint) {
        if self.turn != Turn::Running {
            self.set_turn(Turn::Running, point);
        }
        self.last_activity = point;
        self.request.work_began.get_or_insert(point.at);
        self.evidence.void(point);
    }

    /// Lets a reader that has just looked at the contract's file overrule what the journal says of it.
    pub fn observe_contract(&mut self, changed: bool) {
        self.evidence.contract_changed_now = Some(changed);
    }

    pub fn observed_contract(&self) -> Option<bool> {
        self.evidence.contract_changed_now
    }

    /// Lets a reader that has just looked at the verdict's evidence add a doubt to it. The notes may name files.
    pub fn observe_doubt(&mut self, doubt: Option<Doubt>, notes: Vec<String>) {
        (self.evidence.doubt_now, self.evidence.observed_notes) = (doubt, notes);
    }

    pub fn observed_doubt(&self) -> Option<Doubt> {
        self.evidence.doubt_now
    }

    /// Returns the conclusion of the standing verdict, unless a doubt has come up since.
    pub fn conclusion(&self) -> Conclusion {
        let has_lost_key = self.binding().is_some_and(|binding| binding.problem == Some(BindingProblem::KeyLost));
        let doubt = (self.evidence.doubt_now)
            .or(has_lost_key.then_some(Doubt::KeyLost))
            .or(self.evidence.unbound_choice.map(|_| Doubt::UnfinishedBinding));
        doubt.map(Conclusion::Doubted).or(self.verdict().map(Verdict::conclusion)).unwrap_or(Conclusion::Unjudged)
    }

    /// A prompt named a task, and no binder has finished since.
    pub fn owes_a_named_task(&self) -> bool {
        self.evidence.unbound_choice == Some(Choice::Named)
    }

    pub fn lines(&self) -> u64 {
        self.head.line
    }

    pub fn last_record_at(&self) -> Stamp {
        self.head.at
    }

    pub fn last_active_at(&self) -> Stamp {
        self.last_activity.at
    }

    /// Whether the session has not ended, and is not known to be dead.
    pub fn is_open(&self) -> bool {
        self.end.is_none()
    }

    /// Returns the awake time from the request to its Stop, or `None` if the last turn did not reach a Stop.
    pub fn last_turn_took(&self) -> Option<Millis> {
        self.request
            .work_began
            .filter(|_| self.turn == Turn::Stopped)
            .map(|began| self.turn_point.at.awake_since(began))
    }

    pub fn client(&self) -> Option<&str> {
        self.client.name.as_deref()
    }

    pub fn is_detached(&self) -> bool {
        self.client.detached
    }

    pub fn is_in_a_turn(&self) -> bool {
        self.is_open() && self.turn == Turn::Running
    }

    /// When the oldest dialog opened.
    pub fn asks_since(&self) -> Option<Stamp> {
        self.dialog().map(|dialog| dialog.opened.at)
    }

    /// Lists the background commands that the verdict waits for, and whose end no event will report.
    pub fn silent_shells(&self) -> &[ProcessId] {
        let is_waiting = self.is_open() && self.turn == Turn::Stopped && self.awaits_tasks();
        if is_waiting { &self.background.shells } else { &[] }
    }

    /// The agent has scheduled a prompt for itself.
    pub fn has_wakeups(&self) -> bool {
        self.background.has_wakeups()
    }

    pub fn model(&self) -> Option<&Model> {
        self.client.model.as_ref()
    }

    pub fn is_unattended(&self) -> bool {
        self.client.unattended
    }

    /// Whether nobody sees the session's dialogs, so that each is refused at once.
    pub fn is_headless(&self) -> bool {
        self.client.unattended && !self.client.can_ask
    }

    pub(super) fn note_that_it_asks(&mut self) {
        if self.is_headless() {
            self.counts.denials.clear();
        }
        self.client.can_ask = true;
    }

    /// Returns the dialog that has waited longest. A headless session has none.
    pub(super) fn dialog(&self) -> Option<&Dialog> {
        self.dialogs.oldest().filter(|_| !self.is_headless())
    }

    pub(super) fn on_unannounced_dialog(&mut self, point: JournalPoint) {
        if !self.background.tasks.has_agents() {
            self.start_unannounced_turn(point);
        }
        self.evidence.void(point);
    }

    pub fn continued_from(&self) -> Option<SessionId> {
        self.conversation.continued_from
    }

    pub fn continued_in(&self) -> Option<SessionId> {
        self.conversation.continued_in
    }

    /// Returns the session that has replaced this one. A fork that runs beside it does not count.
    pub fn moved_to(&self) -> Option<SessionId> {
        self.conversation.continued_in.filter(|_| self.conversation.has_moved)
    }

    /// Whether the session ended while it presented a plan, as it does when the plan is approved with a fresh context.
    pub fn ended_at_a_plan(&self) -> bool {
        self.conversation.ended_at_a_plan
    }

    pub fn is_planning(&self) -> bool {
        self.request.is_planning
    }

    pub fn has_written(&self) -> bool {
        self.request.has_written
    }

    /// Returns the subscription's usage limit, if that ended the last turn.
    pub fn usage_limit(&self) -> Option<UsageLimit> {
        self.errors.usage_limit.filter(|_| matches!(self.turn, Turn::Failed(_)))
    }

    pub fn hears_prompts(&self) -> bool {
        self.client.hears_prompts
    }

    /// Whether a person typed the latest prompt. This is false for a task notification or a scheduled wake-up.
    pub fn prompt_was_typed(&self) -> bool {
        self.request.prompt_was_typed
    }

    /// The client's process, and the boot in which it ran.
    pub fn process(&self) -> Option<(ProcessId, u32)> {
        self.client.process
    }

    pub fn presence(&self) -> Option<Presence> {
        self.client.presence
    }

    pub fn binding(&self) -> Option<&Binding> {
        self.evidence.binding.as_ref()
    }

    /// The binding of unfinished work, which a prompt that names the same task takes up again.
    pub fn unfinished_binding(&self) -> Option<&Binding> {
        self.binding().or(self.evidence.suspended.as_ref())
    }

    /// Whether the bound work was delivered and a later turn has come since. This applies only under a minimal install.
    pub fn binding_is_used_up(&self) -> bool {
        self.evidence.is_used_up
    }

    pub fn policy(&self) -> Policy {
        self.binding().map(|binding| binding.policy).unwrap_or_default()
    }

    pub fn has_usable_contract(&self) -> bool {
        self.binding().is_some_and(|binding| binding.problem.is_none())
    }

    /// Returns the latest verdict, unless something has voided it.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.evidence.verdict.as_ref().map(|(verdict, _)| verdict)
    }

    /// Returns the verdict that stood when the latest prompt was typed, if the same work is still bound.
    pub fn verdict_at_prompt(&self) -> Option<&Verdict> {
        let (verdict, of) = self.evidence.verdict_at_prompt.as_ref()?;
        self.binding().filter(|binding| binding.id == *of && binding.problem.is_none()).map(|_| verdict)
    }

    pub fn last_pass(&self) -> Option<&Pass> {
        self.evidence.last_pass.as_ref()
    }

    /// Drops the last pass. A reader calls this when it finds that the files have changed since.
    pub fn forget_last_pass(&mut self) {
        self.evidence.last_pass = None;
    }

    /// Whether a person may accept the work: it has a usable contract, and nothing under way could still change it.
    pub fn can_be_accepted(&self) -> bool {
        let is_at_rest = self.turn != Turn::Running && !self.awaits_background() && self.dialog().is_none();
        self.has_usable_contract()
            && !self.is_supervised()
            && !self.conversation.has_moved
            && (is_at_rest || !self.is_open())
    }

    /// Returns the time of the latest record after line `follows` that would void a verdict which began there.
    pub fn moved_on_since(&self, follows: u64) -> Option<Stamp> {
        (self.evidence.voided.line > follows).then_some(self.evidence.voided.at)
    }

    /// Whether the session has done nothing since `earlier` that can change the files or their contract,
    /// as in a turn that only answers a question.
    pub fn has_only_talked_since(&self, earlier: &Self) -> bool {
        let is_on_its_way = self.is_open() && matches!(self.turn, Turn::Running | Turn::Stopped) && !self.has_jobs();
        self.hears_prompts()
            && is_on_its_way
            && self.evidence.disturbed <= earlier.lines()
            && self.binding() == earlier.binding()
    }

    /// How often the gate has blocked since the last typed prompt.
    pub fn blocks(&self) -> u32 {
        self.evidence.blocks
    }

    /// The verifier that has announced itself and is not known to be dead, with its boot.
    pub fn verifier(&self) -> Option<(Option<ProcessId>, u32)> {
        self.evidence.verifier.filter(|(verifier, _)| verifier.alive).map(|(it, point)| (it.process, point.at.boot))
    }

    /// Whether the checks could judge the session as it stands.
    pub fn is_judgeable(&self) -> bool {
        let at_rest = match self.end {
            _ if self.turn == Turn::Running && (self.conversation.has_moved || self.conversation.ended_at_a_plan) => {
                false
            }
            Some(End::Announced(_)) => !matches!(self.turn, Turn::NotStarted | Turn::Failed(_)),
            _ => {
                self.turn == Turn::Stopped
                    && (!self.awaits_background() || self.is_checked_beside_its_jobs())
                    && self.dialog().is_none()
            }
        };
        at_rest && self.has_usable_contract() && self.supervision.halted.is_none()
    }

    pub(super) fn is_verifying(&self, now: Stamp) -> bool {
        let expects_binding = self.evidence.expects_binding && self.turn == Turn::Stopped;
        let starting = (self.is_judgeable() || expects_binding)
            && self.verdict().is_none()
            && self.evidence.verifier.is_none()
            && self.evidence.requested.is_some_and(|request| now.awake_since(request.at) < VERIFIER_START);
        let may_be_sent_back = |(verdict, judged): &(Verdict, JournalPoint)| {
            let hold = if verdict.awaits_other_hooks {
                NEXT_EVENT
            } else if self.request.may_go_on && self.request.has_written {
                OWN_PROMPT
            } else {
                return false;
            };
            verdict.has_passed() && now.awake_since(judged.at) < hold
        };
        starting
            || self.verifier().is_some()
            || (self.is_open() && self.evidence.verdict.as_ref().is_some_and(may_be_sent_back))
    }

    pub(super) fn awaits_background(&self) -> bool {
        self.awaits_tasks() || self.background.next_wakeup(self.has_usable_contract()).is_some()
    }

    pub(super) fn awaited_tasks(&self) -> Tasks {
        self.background.awaited(self.binding())
    }

    pub(super) fn awaits_tasks(&self) -> bool {
        self.awaited_tasks().any()
    }

    /// Whether the checks run while a job still does, as under the default contract. The job then delays only a pass.
    pub(super) fn is_checked_beside_its_jobs(&self) -> bool {
        let others = Tasks { shell: 0, monitor: 0, ..self.awaited_tasks() };
        self.binding().is_some_and(Binding::is_default) && !others.any() && self.background.next_wakeup(true).is_none()
    }

    /// Something other than a server or an agent runs in the background.
    pub fn has_jobs(&self) -> bool {
        let Tasks { shell, monitor, other, .. } = self.background.tasks;
        shell + monitor + other > 0 || !self.background.shells.is_empty()
    }

    pub fn is_news_of_jobs(&self, envelope: &Envelope) -> bool {
        self.background.clone().on_jobs(envelope)
    }

    /// Makes an event for donewatch to journal in the client's place.
    pub fn bare_event(&self, event: Event) -> Envelope {
        Envelope { unattended: self.client.unattended, detached: self.client.detached, ..Envelope::bare(event) }
    }

    /// Returns the point of the Stop, if the session is open and its turn has stopped.
    pub fn stopped_at(&self) -> Option<JournalPoint> {
        (self.is_open() && self.has_stopped()).then_some(self.turn_point)
    }

    pub fn has_stopped(&self) -> bool {
        self.turn == Turn::Stopped
    }

    pub fn request_began(&self) -> Option<Stamp> {
        self.request.work_began
    }

    /// Returns when the session first called a tool that can write after its last work that passed, in Unix time.
    pub fn unchecked_since(&self) -> Option<Millis> {
        self.evidence.unchecked_since
    }

    /// Returns the start of work that should have been bound and was not, in Unix time.
    pub fn unbound_since(&self) -> Option<Millis> {
        self.evidence.unbound_since
    }

    /// Whether work that the contract waits for was stopped before it could report.
    pub(super) fn was_cut_short(&self) -> bool {
        self.background.cut_short || (!self.is_open() && self.awaits_background())
    }

    /// The bound work has been judged and nothing is owed, so the next request is new work.
    pub fn is_work_finished(&self) -> bool {
        let is_at_rest = self.turn == Turn::Stopped && !self.awaits_background() && !self.was_cut_short();
        self.evidence.has_passed || (is_at_rest && self.verdict().is_some_and(Verdict::ends_the_work))
    }

    pub fn note_delivery(&mut self, delivery: &Delivery, at: Stamp) {
        self.alerts.record(delivery, at, self.meter.budget_episode());
    }

    /// Whether the journal holds more than telemetry. Until then no hook has seen the session, so it is not listed.
    pub fn is_known(&self) -> bool {
        self.lines() > self.meter.records
    }

    /// Whether a run is in charge. If so, no state is final: the run may yet retry, nudge or check again.
    pub fn is_supervised(&self) -> bool {
        self.supervision.supervisor.is_some()
    }

    /// Whether a client has the session open, or a run may start a client for it.
    pub fn is_live(&self) -> bool {
        self.is_open() || self.is_supervised()
    }

    pub(super) fn reopen(&mut self) {
        if self.turn == Turn::Running {
            self.set_turn(Turn::Cut, self.head);
        }
        self.background.cut_short |= self.awaits_background();
        self.background.forget();
        self.dialogs.close_all(self.head);
        self.supervision.halted = None;
        self.supervision.reporter = self.supervision.reporter.filter(|_| self.is_supervised());
        self.end = None;
        self.client.presence = None;
        (self.client.can_ask, self.conversation.has_moved, self.conversation.ended_at_a_plan) = (false, false, false);
    }

    pub(super) fn start_unannounced_turn(&mut self, point: JournalPoint) {
        self.evidence.is_used_up |= !self.client.hears_prompts && self.is_work_finished();
        if self.turn != Turn::Running && !self.client.hears_prompts && !self.background.any() {
            self.request.work_began = None;
        }
        self.errors.failing_since = None;
        self.start_turn(point);
    }
}
