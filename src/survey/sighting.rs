//! One session at one moment, and the order in which several are listed.

use crate::claude::Label;
use crate::record::{Body, SessionId, Stamp};
use crate::state::{Leases, Reason, Session, State, Status, classify};

#[derive(Debug, Clone)]
pub struct Sighting {
    pub id: SessionId,
    pub at: Stamp,
    pub session: Session,
    pub status: Status,
    pub label: Option<Label>,
    /// What observation added to the journal's records. `session` has these folded in already.
    pub observed: Vec<Body>,
}

impl Sighting {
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
        self.project().or(self.task()).map_or_else(|| self.id.short(), str::to_owned)
    }

    /// Over, and with nothing wrong.
    pub fn is_history(&self) -> bool {
        let status = &self.status;
        !self.session.is_open()
            && (status.state == State::Complete
                || status.is_unchecked_turn()
                || status.reason == Some(Reason::NoPrompt))
    }
}

/// Among equals, the open session that has waited longest comes first, and the one that ended last.
pub fn sort_by_need(sightings: &mut [Sighting]) {
    sightings.sort_by_key(|it| {
        let (is_open, since) = (it.session.is_open(), it.status.since.wall);
        let urgency = (!it.is_history()).then(|| it.status.urgency());
        (it.is_history(), urgency, !is_open, if is_open { since } else { since.saturating_neg() }, it.id)
    });
}
