//! What routes would send for a replay file, and when. Nothing is sent.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde::Serialize;

use super::alert::Message;
use super::router::{Grouping, due_in, grouping};
use super::routes::Route;
use crate::core::record::{DeliveryOutcome, Millis, SessionId, Stamp};
use crate::core::state::{Leases, Session, State, fold};
use crate::observe::replay::{Action, Step, view_of};
use crate::observe::sessions::SessionView;

/// How far ahead to look for a change of state. No lease in a replay is longer than this.
const LOOKAHEAD: Millis = 366 * 24 * 60 * 60_000;

#[derive(Serialize)]
pub struct PlannedAlert {
    pub at: String,
    pub sink: &'static str,
    #[serde(flatten)]
    pub message: Message,
}

pub struct DryRun {
    routes: Vec<Arc<Route>>,
    leases: Leases,
    /// Each session, with the time at which it must be looked at again.
    sessions: HashMap<SessionId, (SessionView, Option<Millis>)>,
    agenda: BTreeSet<(Millis, SessionId)>,
    failed: BTreeSet<SessionId>,
    sent: Vec<PlannedAlert>,
}

impl DryRun {
    pub fn new(routes: Vec<Arc<Route>>, leases: Leases) -> Self {
        Self {
            routes,
            leases,
            sessions: HashMap::new(),
            agenda: BTreeSet::new(),
            failed: BTreeSet::new(),
            sent: Vec::new(),
        }
    }

    pub fn play(&mut self, step: &Step) {
        let Action::Append(records) = &step.action else { return };
        self.run_until(step.at.wall - 1);
        let fresh = view_of(step.session.clone(), Session::default(), step.at, self.leases);
        let id = fresh.id;
        let (view, _) = self.sessions.entry(id).or_insert((fresh, None));
        records.iter().for_each(|record| fold::apply_record(&mut view.session, record));
        self.schedule(id, Some(step.at.wall));
    }

    pub fn finish(mut self, now: Stamp) -> Vec<PlannedAlert> {
        self.run_until(now.wall);
        self.sent
    }

    fn schedule(&mut self, id: SessionId, at: Option<Millis>) {
        let Some((_, scheduled)) = self.sessions.get_mut(&id) else { return };
        if let Some(earlier) = std::mem::replace(scheduled, at) {
            self.agenda.remove(&(earlier, id));
        }
        self.agenda.extend(at.map(|at| (at, id)));
    }

    fn run_until(&mut self, end: Millis) {
        while let Some(&(wall, id)) = self.agenda.first().filter(|(wall, _)| *wall <= end) {
            let now = Stamp::from_wall(wall);
            let Some((view, _)) = self.sessions.get_mut(&id) else { return };
            view.advance(now, self.leases);
            _ = if view.status.state == State::Failed { self.failed.insert(id) } else { self.failed.remove(&id) };
            let mut waits = Vec::from_iter(view.changes_in(self.leases, LOOKAHEAD));
            for route in self.routes.clone() {
                match due_in(&route, &self.sessions[&id].0, now) {
                    Some(0) => self.send(route, id, now),
                    wait => waits.extend(wait),
                }
            }
            self.schedule(id, waits.into_iter().min().map(|wait| wall.saturating_add(wait)));
        }
    }

    fn send(&mut self, route: Arc<Route>, id: SessionId, at: Stamp) {
        let view = |id: &SessionId| &self.sessions[id].0;
        let (members, outcome) = match grouping(&route, view(&id), self.failed.iter().map(view), at) {
            Grouping::AlreadyTold => (vec![id], DeliveryOutcome::Covered),
            Grouping::Tell(members) => {
                let message = route.message(view(&id).clone().into(), members[1..].iter().map(view));
                self.sent.push(PlannedAlert { at: at.rfc3339(), sink: route.kind, message });
                (members, DeliveryOutcome::Sent)
            }
        };
        for member in members {
            if let Some((view, _)) = self.sessions.get_mut(&member) {
                let delivery = route.delivery(route.episode(view), outcome);
                // Do not add a journal line for it, since the file's verdicts refer to lines by number.
                view.session.note_delivery(&delivery, at);
            }
        }
    }
}
