//! One session at one moment, and the order in which several are listed.

use crate::client::Label;
use crate::record::{Body, Millis, SessionId, Stamp};
use crate::state::{Leases, Reason, Session, State, Status, budget_alarm, classify};

#[derive(Debug, Clone)]
pub struct SessionView {
    pub id: SessionId,
    pub at: Stamp,
    pub session: Session,
    pub status: Status,
    pub label: Option<Label>,
    /// What observation added to the journal's records. `session` has these folded in already.
    pub observed: Vec<Body>,
}

impl SessionView {
    pub fn new(id: SessionId, session: Session, at: Stamp, leases: Leases) -> Self {
        Self { id, at, status: classify(&session, at, leases), session, label: None, observed: Vec::new() }
    }

    pub fn task(&self) -> Option<&str> {
        self.session.binding()?.task.as_deref()
    }

    pub fn project(&self) -> Option<&str> {
        self.label.as_ref().map(|label| label.project.as_str()).filter(|project| !project.is_empty())
    }

    /// What a person would call it.
    pub fn name(&self) -> String {
        self.session
            .supervision
            .run_name()
            .or(self.project())
            .or(self.task())
            .map_or_else(|| self.id.short(), str::to_owned)
    }

    /// False for what its user knows: their own interrupt, a session not yet begun, a dev server that runs on.
    /// False too for what a run may yet put right, and for a conversation that goes on elsewhere.
    pub fn is_worth_an_alert(&self) -> bool {
        match self.status.reason {
            Some(Reason::OverBudget) => true,
            _ if self.session.moved_to().is_some() => false,
            _ if self.session.is_supervised() && !self.status.is_still_going() => false,
            Some(Reason::Interrupted | Reason::NoPrompt) => false,
            Some(Reason::Background) => self.session.is_unattended() || self.session.binding().is_some(),
            _ => true,
        }
    }

    /// Complete, or it was until something changed.
    pub fn has_passed(&self) -> bool {
        self.status.state == State::Complete || self.status.reason == Some(Reason::StaleVerdict)
    }

    pub fn before_it_went_stale(&self, leases: Leases) -> Option<Self> {
        let mut earlier = (self.status.reason == Some(Reason::StaleVerdict)).then(|| self.clone())?;
        earlier.session.observe_doubt(None, Vec::new());
        earlier.advance(self.at, leases);
        Some(earlier)
    }

    pub fn needs_a_person(&self) -> bool {
        State::NEED_A_PERSON.contains(&self.status.alerts_as()) && self.is_worth_an_alert()
    }

    /// The session as an alert about its budget tells of it, once that is passed.
    pub fn over_budget(&self) -> Option<Self> {
        budget_alarm(&self.session, &self.status).map(|status| Self { status, ..self.clone() })
    }

    /// Its state can change with no hook to say so.
    pub fn needs_watching(&self) -> bool {
        self.status.is_still_going()
            || self.session.is_supervised()
            || (self.session.is_open() && self.session.process().is_some())
    }

    /// Lets time pass, with nothing else happening.
    pub fn advance(&mut self, now: Stamp, leases: Leases) {
        (self.at, self.status) = (now, classify(&self.session, now, leases));
        self.add_directions();
    }

    /// The command that opens a session which runs with no terminal.
    pub fn attach_command(&self) -> Option<String> {
        let label = self.label.as_ref().filter(|_| self.session.is_open() && self.session.is_unattended())?;
        label.in_its_home(label.attach.as_ref().filter(|_| !self.session.is_headless())?)
    }

    /// How to get to such a session, as the end of the next action.
    fn directions(&self) -> Option<String> {
        let is_hosted = self.session.is_unattended() && self.status.state == State::WaitingHuman;
        let attach = self.attach_command().filter(|_| self.needs_a_person()).map(|it| format!(": `{it}`"));
        attach.or_else(|| is_hosted.then(|| ", in the app that started it".into()))
    }

    pub(super) fn add_directions(&mut self) {
        self.status.next_action.extend(self.directions());
    }

    /// With nothing in it that the client calls the session or its folder.
    pub fn unlabelled_next_action(&self) -> &str {
        let action = &self.status.next_action;
        self.directions().and_then(|directions| action.strip_suffix(&directions)).unwrap_or(action)
    }

    /// How long until time alone changes the state, if that is no further off than `limit`.
    pub fn changes_in(&self, leases: Leases, limit: Millis) -> Option<Millis> {
        let is_same = |span| {
            let later = classify(&self.session, self.at.plus(span), leases);
            (later.state, later.reason, later.episode) == (self.status.state, self.status.reason, self.status.episode)
        };
        // A state can leave and come back, so the near future is tried first.
        let mut different = (0..).map(|power| limit.min(1 << (3 * power))).take(14).find(|span| !is_same(*span))?;
        let mut same = 0;
        while different - same > 1 {
            let middle = Millis::midpoint(same, different);
            *if is_same(middle) { &mut same } else { &mut different } = middle;
        }
        Some(different)
    }

    /// Over, and with nothing wrong.
    pub fn is_history(&self) -> bool {
        let status = &self.status;
        !self.session.is_live()
            && (status.state == State::Complete
                || status.is_unchecked_turn()
                || self.session.moved_to().is_some()
                || status.reason == Some(Reason::NoPrompt))
    }

    /// Lower comes first. Among equals, that is the open session that has waited longest, and the one that ended last.
    pub fn rank(&self) -> impl Ord + use<> {
        let (is_open, since) = (self.session.is_open(), self.status.since.wall);
        let urgency = (!self.is_history()).then(|| self.status.urgency());
        (self.is_history(), urgency, !is_open, if is_open { since } else { since.saturating_neg() }, self.id)
    }
}

pub fn sort_by_need(views: &mut [SessionView]) {
    views.sort_by_key(SessionView::rank);
}
