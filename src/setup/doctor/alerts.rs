//! Checks config.toml, the watcher and each route, to see whether an alert would reach someone.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::history::History;
use crate::alerts::route::{Need, Route, Routes};
use crate::alerts::watch::Heartbeat;
use crate::clients::{Component, Diagnosis, Setup};
use crate::core::record::{DeliveryOutcome, Millis, millis};
use crate::platform::{Variables, now};
use crate::storage::config::{Secret, config_file};
use crate::storage::journal::{Store, has_desktop, reachable_desktop};
use crate::view::age;

const CONFIG: Component = Component("config");
const WATCHER: Component = Component("watcher");
const ROUTE: Component = Component("route");

/// Asks the user a yes-or-no question. Returns `None` if nobody answers.
pub type Ask = fn(&str) -> Option<bool>;

/// A failed delivery older than this is only a warning, since it says little about the route's current state.
const RECENT_FAILURE: Millis = 60 * 60_000;

pub fn config(config: &Result<Routes>) -> Diagnosis {
    let file = config_file().unwrap_or_default();
    match config {
        Ok(_) if file.exists() => CONFIG.ok(format!("{} is valid", file.display())),
        Ok(_) => CONFIG.ok(format!("{} does not exist, so the default settings apply", file.display())),
        Err(error) => {
            CONFIG.broken(format!("{error:#}"), "correct the file. Until then, donewatch uses the last valid settings")
        }
    }
}

pub fn watcher(store: &Store, history: &History, setup: &Setup) -> Diagnosis {
    let is_needed = history.open().any(|it| it.needs_watching());
    let is_off = setup.variable("DONEWATCH_WATCH").is_some_and(|value| value == "off");
    // A watcher that a hook has just started needs a moment to write its heartbeat.
    for _ in (0..40).take_while(|_| is_needed && !is_off && Heartbeat::read(store).is_none()) {
        thread::sleep(Duration::from_millis(50));
    }
    let Some(beat) = Heartbeat::read(store) else {
        let (cause, fix) = match is_off {
            true => ("DONEWATCH_WATCH is off", "unset it, or run `donewatch watch`"),
            false => {
                ("the watcher was killed or cannot start", "send a prompt in any session, or run `donewatch watch`")
            }
        };
        return match is_needed {
            true => WATCHER.broken(format!("sessions are open, but no watcher sends their alerts: {cause}"), fix),
            false => WATCHER.ok("the process that sends alerts will start with your next session"),
        };
    };
    let (pid, silence) = (beat.process.map_or(0, |process| process.pid), now().awake_since(beat.at));
    match silence > 3 * millis(Heartbeat::PERIOD) {
        true => WATCHER.broken(
            format!("the process that sends alerts (pid {pid}) has not responded for {}", age(silence)),
            "end that process. Your next prompt starts a new one",
        ),
        false => WATCHER.ok(format!("the process that sends alerts (pid {pid}) last responded {} ago", age(silence))),
    }
}

pub fn routes(config: &Routes, history: &History, setup: &Setup, test: Option<Ask>) -> Vec<Diagnosis> {
    let mut routes = config.in_force(has_desktop());
    if routes.is_empty() {
        let found = if config.written.is_some() {
            "the list of routes is empty"
        } else {
            "this machine cannot show desktop notifications, and config.toml has no route"
        };
        return vec![ROUTE.warning(format!("{found}, so you will get no alerts"), "add a `[[route]]` to config.toml")];
    }
    let written = config.written.as_ref().map_or(0, Vec::len);
    // The default routes all use the same sink, so it is enough to examine the first.
    routes.truncate(written + 1);
    let examine = |(index, route): (usize, &Arc<Route>)| {
        let place = if index < written { format!("route {}", index + 1) } else { "the default".into() };
        examine_route(route, &format!("{} ({place})", route.kind), history, setup, test)
    };
    let is_unused = has_desktop() && config.settings.desktop.is_none() && routes.iter().all(|it| it.kind != "desktop");
    let fix = "put `desktop = true` at the top of config.toml to turn them back on, or `desktop = false` to silence this warning";
    let hint = is_unused.then(|| ROUTE.warning("desktop alerts are off, since your routes replace them", fix));
    routes.iter().enumerate().map(examine).chain(hint).collect()
}

fn examine_route(route: &Route, name: &str, history: &History, setup: &Setup, test: Option<Ask>) -> Diagnosis {
    if let Some((what, fix)) = route.needs().iter().find_map(|need| unmet(need, setup)) {
        return ROUTE.broken(format!("{name} lacks {what}"), fix);
    }
    let fix = "correct the route or its receiver, and run `donewatch doctor --send-test`";
    if let Some(ask) = test {
        if let Err(failure) = route.send_test(now()) {
            return ROUTE.broken(format!("a test alert could not be sent to {name}: {}", failure.cause), fix);
        }
        let desktop = reachable_desktop().filter(|_| route.kind == "desktop");
        return match desktop.map(|it| (ask("Did a test alert appear on your desktop?"), it.how_to_permit())) {
            None => ROUTE.ok(format!("a test alert was sent to {name}")),
            Some((None, fix)) => ROUTE.ok(format!("a test alert was sent to {name}. If none appeared, {fix}")),
            Some((Some(true), _)) => ROUTE.ok(format!("{name} showed a test alert")),
            Some((Some(false), fix)) => {
                ROUTE.broken(format!("a test alert was sent to {name}, but did not appear"), fix)
            }
        };
    }
    let tries =
        history.deliveries.iter().filter(|(it, _)| it.route == route.token && it.outcome != DeliveryOutcome::Covered);
    match tries.max_by_key(|(_, at)| at.wall).map(|(delivery, at)| (delivery.outcome, now().wall_since(*at))) {
        Some((DeliveryOutcome::Failed { cause, .. }, since)) => {
            let found = format!("the last alert could not be sent to {name}, {} ago: {cause}", age(since));
            if since < RECENT_FAILURE { ROUTE.broken(found, fix) } else { ROUTE.warning(found, fix) }
        }
        Some((_, since)) => ROUTE.ok(format!("an alert was sent to {name} {} ago", age(since))),
        None => ROUTE.ok(format!("{name} is ready. To try it, run `donewatch doctor --send-test`")),
    }
}

/// Returns what is missing and how to fix it, or `None` if the need is met.
fn unmet(need: &Need, setup: &Setup) -> Option<(String, &'static str)> {
    match need {
        Need::Secret(secret) if secret.read(&Variables::of_this_process()).is_ok() => None,
        Need::Secret(Secret::Variable { env }) => {
            setup.variable(env).is_none().then(|| (format!("the variable {env}"), "set it where the client starts"))
        }
        Need::Secret(Secret::File { file }) => Some((format!("the file {}", file.display()), "put the secret in it")),
        Need::Secret(Secret::Text(_)) => Some(("a secret: it is empty".into(), "write it, or remove its key")),
        Need::Program(name) => setup.lacks(name).then(|| (format!("the program {name}"), "put it on the PATH")),
        Need::Desktop => (!has_desktop()).then(|| ("a desktop".into(), "install notify-send, or use another sink")),
    }
}
