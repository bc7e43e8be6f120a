//! Sends the single alert at the end of a batch. The batch sends it itself, since it is not about any one session.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::alert::{BatchAlert, Message, Subject};
use super::router::outcome_of;
use super::routes::{Route, Routes};
use super::sinks::Audience;
use crate::core::record::{DeliveryOutcome, SendError};
use crate::core::state::{Selector, State, Status};
use crate::platform::now;
use crate::storage::journal::has_desktop;
use crate::view::BatchSummary;

const TRIES: u32 = 3;
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A route whose `after` is at least this long is an escalation, and is not told of a batch that is complete.
const ESCALATION: Duration = Duration::from_secs(60);

/// Sends the alert, and returns the sinks that failed, each with its error.
pub fn tell_of_batch(summary: &BatchSummary, stopped_by: Option<&str>) -> Result<Vec<(&'static str, SendError)>> {
    let routes = Routes::current_or_last_good()?;
    let statuses = summary.tasks.iter().map(|task| Status::bare(task.state.as_session_state(), task.reason));
    let statuses = Vec::from_iter(statuses);
    let (state, reason) = match statuses.iter().min_by_key(|status| status.urgency()) {
        Some(worst) => (worst.state, worst.reason.filter(|reason| reason.state() == worst.state)),
        None => (State::Complete, None),
    };
    let usual = State::NEED_A_PERSON.map(Selector::from);
    let wants_it = |route: &Route| {
        let names_a_state = |states: &[Selector]| {
            states.iter().any(|selector| statuses.iter().any(|status| selector.calls_for_an_alert(status)))
        };
        route.sink.audience() != Audience::StateLog
            && route.states.as_deref().is_none_or(|states| states == usual || names_a_state(states))
            && (!summary.complete || route.after.0 < ESCALATION)
    };
    let mut told = HashSet::new();
    let mut routes = routes.in_force(has_desktop());
    routes.retain(|route| wants_it(route) && told.insert((route.kind, route.sink.target(), route.owner.clone())));

    let batch =
        BatchAlert { name: summary.batch.clone(), tasks: summary.tasks.len(), complete: summary.complete_tasks() };
    let cause = stopped_by.map(|cause| format!("the batch stopped early: {cause}. Fix that, and ")).unwrap_or_default();
    let next_action = format!("{cause}read `donewatch report --batch {}`", summary.batch);
    let message = |route: &Route| {
        route.message_of_this_command(Subject::Batch(batch.clone()), (state, reason), next_action.clone(), now())
    };
    Ok(routes.iter().filter_map(|route| Some((route.kind, send(route, &message(route))?))).collect())
}

fn send(route: &Route, message: &Message) -> Option<SendError> {
    let mut last = None;
    loop {
        last = Some(outcome_of(route.send(message), last));
        match last? {
            DeliveryOutcome::Failed { retry_in: Some(pause), attempt: ..TRIES, .. } => {
                thread::sleep(Duration::from_millis(pause.unsigned_abs()).min(LONGEST_PAUSE));
            }
            DeliveryOutcome::Failed { cause, .. } => return Some(cause),
            _ => return None,
        }
    }
}
