//! Checks that the client exports to the receiver, and that it leaves out the text of its conversations.

use super::history::{History, RECENT};
use crate::alerts::watch::Heartbeat;
use crate::clients::{Component, Diagnosis, Setup};
use crate::core::record::{Millis, Stamp};
use crate::core::words::listed_if_any;
use crate::platform::now;
use crate::storage::config::Telemetry;
use crate::storage::journal::Store;
use crate::view::age;

const TELEMETRY: Component = Component("telemetry");
const INSTALL: &str = "run `donewatch install --telemetry`, and restart the sessions";

/// How long after a turn its usage counts as missing. The client exports at least once a minute.
const OVERDUE: Millis = 2 * 60_000;

pub fn examine(receiver: Option<&Telemetry>, store: &Store, history: &History, setup: &Setup) -> Vec<Diagnosis> {
    let Some(receiver) = receiver else {
        return vec![match setup.has_our_exporter {
            true => TELEMETRY.broken("the client exports to donewatch, but config.toml has no `[telemetry]`", INSTALL),
            false => {
                TELEMETRY.ok("it is off, so reports show no costs. To turn it on, run `donewatch install --telemetry`")
            }
        }];
    };
    let last = Heartbeat::last(store).map(|beat| beat.telemetry).unwrap_or_default();
    let mut findings = vec![arrival(receiver, store, last.last_arrival, history, setup)];
    if let Some(switches) = listed_if_any(&setup.content_switches) {
        let found = format!("the client exports the text of its conversations, which donewatch drops: {switches}");
        findings.push(TELEMETRY.warning(found, "set each to 0, unless a collector of yours needs it"));
    } else if let Some(since) = last.last_content.map(|at| now().wall_since(at)).filter(|since| *since < RECENT) {
        let found = format!("an export held the text of a conversation {} ago, which was dropped", age(since));
        findings.push(TELEMETRY.warning(found, "set the OTEL_LOG_* variables to 0 where that client starts"));
    }
    findings
}

fn arrival(receiver: &Telemetry, store: &Store, last: Option<Stamp>, history: &History, setup: &Setup) -> Diagnosis {
    let endpoint = receiver.endpoint();
    if let Some(trouble) = Heartbeat::read(store).and_then(|beat| beat.telemetry.trouble) {
        let (found, fix) = trouble.split_once("; ").unwrap_or((&trouble, "provide it where the client starts"));
        return TELEMETRY.broken(found, fix);
    }
    let target = &setup.export_endpoint;
    if let Some(target) = target.as_ref().filter(|it| setup.has_our_exporter && **it != endpoint) {
        return TELEMETRY.broken(format!("the client exports to {target}, but the receiver is at {endpoint}"), INSTALL);
    }
    let unmetered = history.open().filter(|it| {
        let has_worked = it.session.last_turn_took().is_some() && it.at.awake_since(it.status.since) > OVERDUE;
        has_worked && it.session.meter.usage().is_none()
    });
    match (listed_if_any(unmetered.map(|it| it.id.short())), last) {
        (Some(sessions), _) => TELEMETRY
            .warning(format!("these sessions finished a turn, but reported no tokens or cost: {sessions}"), INSTALL),
        (None, Some(at)) => TELEMETRY.ok(format!("an export arrived at {endpoint} {} ago", age(now().wall_since(at)))),
        (None, None) if target.is_none() => TELEMETRY.warning(format!("no client here exports to {endpoint}"), INSTALL),
        (None, None) => TELEMETRY.ok(format!("the watcher is listening at {endpoint}, and has received nothing yet")),
    }
}
