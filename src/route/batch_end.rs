//! The one alert at the end of a batch. The batch sends it itself, since it is about no one session.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::alert::BatchAlert;
use super::router::outcome_of;
use super::routes::{Route, Routes};
use super::sinks::Audience;
use crate::config::Settings;
use crate::journal::has_desktop;
use crate::platform::{Variables, now};
use crate::record::{DeliveryOutcome, SendError, SessionId};
use crate::sessions::SessionView;
use crate::state::{Leases, Reason, Selector, Session, State};
use crate::view::BatchSummary;

const TRIES: u32 = 3;
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A route that waits this long is an escalation, which good news is not for.
const ESCALATION: Duration = Duration::from_secs(60);

/// Returns the sinks that did not take it.
pub fn tell_of_batch(summary: &BatchSummary, stopped_by: Option<&str>) -> Result<Vec<(&'static str, SendError)>> {
    let routes = Settings::load()
        .and_then(Routes::of)
        .or_else(|error| Settings::last_good().and_then(Routes::of).map_err(|_| error))?;
    let about = |state: State, reason: Option<Reason>| {
        let mut view = SessionView::new(SessionId(0), Session::default(), now(), Leases::default());
        let cause = stopped_by.map(|cause| format!("it stopped early: {cause}. Then ")).unwrap_or_default();
        (view.status.state, view.status.reason, view.status.since) = (state, reason, now());
        view.status.next_action = format!("{cause}read `donewatch report --batch {}`", summary.batch);
        view
    };
    let views: Vec<_> =
        summary.tasks.iter().map(|task| about(task.state.parse().unwrap_or(State::Uncertain), task.reason)).collect();
    let mut worst =
        views.iter().min_by_key(|view| view.status.urgency()).cloned().unwrap_or_else(|| about(State::Complete, None));
    worst.status.reason = worst.status.reason.filter(|reason| reason.state() == worst.status.state);
    let usual = State::NEED_A_PERSON.map(Selector::from);
    let wants_it = |route: &Route| {
        let names_a_state =
            |states: &[Selector]| states.iter().any(|it| views.iter().any(|view| it.calls_for_an_alert(&view.status)));
        route.sink.audience() != Audience::StateLog
            && route.states.as_deref().is_none_or(|states| states == usual || names_a_state(states))
            && (!summary.complete || route.after.0 < ESCALATION)
    };
    let mut told = HashSet::new();
    let mut routes = routes.in_force(has_desktop());
    routes.retain(|route| wants_it(route) && told.insert((route.kind, route.sink.target(), route.owner.clone())));
    let complete = summary.tasks.iter().filter(|task| task.commit.is_some()).count();
    let batch = BatchAlert { name: summary.batch.clone(), tasks: summary.tasks.len(), complete };
    Ok(routes.iter().filter_map(|route| Some((route.kind, send(route, &worst, &batch)?))).collect())
}

fn send(route: &Route, view: &SessionView, batch: &BatchAlert) -> Option<SendError> {
    let (mut message, mut last) = (route.message(view, [].into_iter()), None);
    message.variables = Variables::of_this_process();
    (message.alert.id, message.alert.batch) =
        (format!("batch-{}-{:x}", view.at.wall, route.token.0), Some(batch.clone()));
    loop {
        last = Some(outcome_of(route.send(&message), last));
        match last? {
            DeliveryOutcome::Failed { retry_in: Some(pause), attempt: ..TRIES, .. } => {
                thread::sleep(Duration::from_millis(pause.unsigned_abs()).min(LONGEST_PAUSE));
            }
            DeliveryOutcome::Failed { cause, .. } => return Some(cause),
            _ => return None,
        }
    }
}
