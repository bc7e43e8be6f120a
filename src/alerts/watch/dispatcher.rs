//! Hands due alerts to their sinks. Each route has one message under way at most, on a thread of its own,
//! so that no sink holds up another, and each alert is chosen only when it can leave at once.

use std::collections::{HashMap, HashSet};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread;

use tracing::debug;

use super::session_variables::SessionVariables;
use super::sessions::WatchedSessions;
use super::wake::{PendingAlert, ThreadResult, WakeReason};
use crate::alerts::route::{Grouping, Route, SessionSubject, due_in, grouping, outcome_of};
use crate::core::record::{Body, DeliveryOutcome, Millis, SendError, SessionId, Stamp, Token};
use crate::core::state::State;
use crate::observe::sessions::{SessionReader, SessionView};
use crate::platform::{Variables, now, sibling};
use crate::storage::journal::{Store, log_fault};
use crate::verify::task::TaskFolder;

/// How long a comparison of the files with their verdict stays valid.
const CONFIRMED_FOR: Millis = 1_000;
/// The pause between runs of the checks on files that keep changing. It roughly doubles each time.
const RECHECK_PAUSE: Millis = 2_000;

/// How many sessions are compared with their files, or checked again, at once.
const MAX_COMPARISONS: usize = 2;

#[derive(Default)]
struct Confirmation {
    /// The digest that the files were found to have, and when.
    found: Option<(Option<String>, Stamp)>,
    is_under_way: bool,
    rechecks: u32,
    not_before: Stamp,
}

pub struct Dispatcher {
    store: Store,
    pub variables: SessionVariables,
    wakes: Sender<WakeReason>,
    busy: HashSet<Token>,
    /// Routes whose server asked for a pause, and until when.
    paused: HashMap<Token, Stamp>,
    confirmations: HashMap<SessionId, Confirmation>,
    /// The alerts that could not be journaled, as on a full disk. Without this set, they would be sent again for ever.
    unrecorded: HashSet<(SessionId, Token, Token)>,
}

impl Dispatcher {
    pub fn new(store: Store, variables: SessionVariables, wakes: Sender<WakeReason>) -> Self {
        let (busy, paused, confirmations, unrecorded) = Default::default();
        Self { store, variables, wakes, busy, paused, confirmations, unrecorded }
    }

    pub fn is_busy(&self) -> bool {
        !self.busy.is_empty() || self.confirmations.values().any(|it| it.is_under_way)
    }

    /// Starts the alerts that are due. Returns the wait until the next is due, or `None` if no alert is pending.
    pub fn dispatch(
        &mut self,
        routes: &[Arc<Route>],
        watched: &WatchedSessions,
        reader: &SessionReader,
    ) -> Option<Millis> {
        let now = now();
        self.confirmations.retain(|id, it| it.is_under_way || watched.get(*id).is_some());
        self.variables.forget_all_but(|id| watched.get(id).is_some());
        let overspent: Vec<_> = watched.news(now).filter_map(SessionView::over_budget).collect();
        // Stale work is checked again only if a route has yet to be told that it was `complete`.
        let stale: Vec<_> = watched.news(now).filter_map(|it| it.before_it_went_stale(reader.leases)).collect();
        let mut waits = Vec::new();
        for route in routes {
            let pause = self.paused.get(&route.token).map_or(0, |until| until.awake_since(now));
            let is_owed = |it: &&SessionView| {
                self.unrecorded.is_empty() || !self.unrecorded.contains(&(it.id, route.token, route.episode(it)))
            };
            let owed = watched
                .news(now)
                .chain(&overspent)
                .chain(stale.iter().filter(|it| it.session.alerts.delivery(route.token, route.episode(it)).is_none()))
                .filter(is_owed)
                .filter_map(|it| Some((due_in(route, it, now)?.max(pause), it)));
            let mut owed: Vec<_> = owed.collect();
            owed.sort_by_key(|(wait, it)| (*wait, it.status.since.wall));
            for (wait, view) in owed {
                if self.busy.contains(&route.token) {
                    break;
                }
                match if wait == 0 { self.confirm(view, watched, reader, now) } else { Err(wait) } {
                    Ok(()) => self.send(route, view, watched, reader, now),
                    Err(wait) => waits.push(wait),
                }
            }
        }
        waits.into_iter().min()
    }

    /// Allows an alert of `complete` only if the files are still those that were judged. The error is how long to wait.
    fn confirm(
        &mut self,
        view: &SessionView,
        watched: &WatchedSessions,
        reader: &SessionReader,
        now: Stamp,
    ) -> Result<(), Millis> {
        let Some(verdict) = view.session.verdict().filter(|_| view.status.state == State::Complete) else {
            return Ok(());
        };
        let is_full = self.confirmations.values().filter(|it| it.is_under_way).count() >= MAX_COMPARISONS;
        let state = self.confirmations.entry(view.id).or_default();
        if state.is_under_way {
            return Err(Millis::MAX);
        }
        let session = &watched.get(view.id).unwrap_or(view).session;
        let is_recent = |(tree, at): &(_, Stamp)| *tree == verdict.tree && now.awake_since(*at) < CONFIRMED_FOR;
        if session.observed_doubt().is_none() && state.found.as_ref().is_some_and(is_recent) {
            return Ok(());
        }
        if state.not_before.awake > now.awake {
            return Err(state.not_before.awake - now.awake);
        }
        if is_full {
            return Err(Millis::MAX);
        }
        (state.is_under_way, state.found) = (true, Some((verdict.tree.clone(), now)));
        let (reader, id, variables) = (reader.clone(), view.id, self.variables.of(view.id, session));
        self.spawn(move || {
            let is_outdated =
                reader.standing(id).is_ok_and(|view| view.session.is_live() && view.needs_checking_again());
            if is_outdated && !variables.is_some_and(|variables| check_again(id, variables)) {
                log_fault(&reader.store, "the watcher cannot check a session again", None);
            }
            ThreadResult::Compared { id, was_current: !is_outdated }
        });
        Err(Millis::MAX)
    }

    fn send(
        &mut self,
        route: &Arc<Route>,
        first: &SessionView,
        watched: &WatchedSessions,
        reader: &SessionReader,
        now: Stamp,
    ) {
        let alert = |view: &SessionView| {
            let earlier = route.last_try(view).map(|(outcome, _)| outcome);
            PendingAlert { id: view.id, episode: route.episode(view), earlier }
        };
        let variables = self.variables.for_alert(first.id, &first.session);
        let has_the_same_address = |other: &&SessionView| {
            other.status.state == State::Failed
                && route.secrets(&self.variables.for_alert(other.id, &other.session)) == route.secrets(&variables)
        };
        let Grouping::Tell(members) = grouping(route, first, watched.news(now).filter(has_the_same_address), now)
        else {
            return self.record(route, &alert(first), DeliveryOutcome::Covered);
        };
        let others = members[1..].iter().filter_map(|&id| watched.get(id));
        let mut members: Vec<_> = [first].into_iter().chain(others).cloned().collect();
        let (alerts, route, reader) = (members.iter().map(alert).collect(), route.clone(), reader.clone());
        self.busy.insert(route.token);
        self.spawn(move || {
            if route.shows_labels() {
                let _ = reader.add_labels(&mut members);
            }
            let (first, others) = (&members[0], members[1..].iter());
            let folder = TaskFolder::of(&reader.store, first.id);
            let task = first.session.binding().and_then(|it| folder.task(it));
            let why_accepted = first.session.verdict().and_then(|it| folder.report(it)?.accepted);
            let tied_task = task.and_then(|mut task| task.arguments.remove("BOARD"));
            let mut message = route.message(SessionSubject { view: first.clone(), tied_task, why_accepted }, others);
            message.variables = variables;
            ThreadResult::Sent { result: route.send(&message), route, alerts }
        });
    }

    fn spawn(&self, work: impl FnOnce() -> ThreadResult + Send + 'static) {
        let wakes = self.wakes.clone();
        thread::spawn(move || wakes.send(WakeReason::ThreadResult(work())));
    }

    fn record(&mut self, route: &Route, alert: &PendingAlert, outcome: DeliveryOutcome) {
        debug!(session = %alert.id.short(), sink = route.kind, ?outcome, "alert: tried");
        if let Err(error) = self.store.append(alert.id, Body::Delivery(route.delivery(alert.episode, outcome))) {
            log_fault(&self.store, "cannot note a delivery in the journal", Some(error.kind()));
            self.unrecorded.insert((alert.id, route.token, alert.episode));
        }
        let _ = self.wakes.send(WakeReason::Journal(alert.id));
    }

    /// Records the result of a thread. Returns a message for a person who is watching, if there is one.
    pub fn finish(&mut self, done: ThreadResult, watched: &mut WatchedSessions) -> Option<String> {
        match done {
            ThreadResult::Sent { route, alerts, result } => {
                self.busy.remove(&route.token);
                for alert in &alerts {
                    let outcome = outcome_of(result, alert.earlier);
                    if let DeliveryOutcome::Failed { cause: SendError::Status(429), retry_in: Some(pause), .. } =
                        outcome
                    {
                        self.paused.insert(route.token, now().plus(pause));
                    }
                    self.record(&route, alert, outcome);
                    watched.touch(alert.id);
                }
                let about: Vec<_> = alerts.iter().map(|alert| alert.id.short()).collect();
                Some(match result {
                    Ok(()) => format!("{} sent to {}", about.join(", "), route.kind),
                    Err(failure) => format!("{} not sent to {}: {}", about.join(", "), route.kind, failure.cause),
                })
            }
            ThreadResult::Compared { id, was_current } => {
                let state = self.confirmations.entry(id).or_default();
                state.is_under_way = false;
                if was_current {
                    (state.found, state.rechecks) = (state.found.take().map(|(tree, _)| (tree, now())), 0);
                } else {
                    state.found = None;
                    state.not_before = now().plus(RECHECK_PAUSE * ((1 << state.rechecks.min(10)) - 1));
                    state.rechecks += 1;
                }
                watched.touch(id);
                None
            }
        }
    }
}

/// Runs the checks again in a new process that has only the session's variables. Returns whether that succeeded.
fn check_again(id: SessionId, variables: Variables) -> bool {
    let run = |program| {
        let mut command = Command::new(program);
        command.arg("check-again").arg(id.to_string()).env_clear().envs(variables.0);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()
    };
    sibling("donewatch").and_then(run).is_ok_and(|status| status.success())
}
