//! The watcher's loop.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use tracing::debug;

use super::dispatcher::Dispatcher;
use super::lock::{FileVersion, Heartbeat, WatcherLock, version_of};
use super::retention::sweep_daily;
use super::session_variables::SessionVariables;
use super::sessions::WatchedSessions;
use super::wake::{FileEvents, WakeReason};
use crate::alerts::route::{Route, Routes, due_in};
use crate::clients::homes;
use crate::core::record::Millis;
use crate::observe::sessions::{SessionReader, SessionView};
use crate::observe::telemetry;
use crate::platform::now;
use crate::storage::config::{Settings, config_file};
use crate::storage::journal::{Store, has_desktop, log_fault};

/// How often the watcher looks for changes that cause no file event, such as a client that was killed.
const TICK: Duration = Duration::from_secs(2);

/// How long the watcher rests after it is woken, so that a busy session's events are read several at a time.
const REST: Duration = Duration::from_millis(100);

struct Watcher<'a> {
    reader: SessionReader,
    settings: Settings,
    routes: Vec<Arc<Route>>,
    /// The version of config.toml when it was last read. The outer `None` means that it has not been read yet.
    config_version: Option<Option<FileVersion>>,
    has_desktop: bool,
    watched: WatchedSessions,
    dispatcher: Dispatcher,
    file_events: FileEvents,
    receiver: telemetry::Receiver,
    wakes: Receiver<WakeReason>,
    say: &'a dyn Fn(&str),
}

/// Runs until its lock is lost or, for a watcher that a hook started, until nothing is left to watch.
pub fn watch(store: Store, watcher_lock: &WatcherLock, say: &dyn Fn(&str)) -> Result<()> {
    let (sender, wakes) = channel();
    let mut variables = SessionVariables::new(store.clone(), watcher_lock.leaves_when_idle());
    if let Some(mailbox) = watcher_lock.mailbox() {
        // The first round may send an alert, so the variables that are already waiting are read before it.
        mailbox.take_all().iter().for_each(|message| variables.receive(message));
        let wakes = sender.clone();
        thread::spawn(move || {
            loop {
                mailbox.wait();
                mailbox.take_all().into_iter().for_each(|message| drop(wakes.send(WakeReason::Variables(message))));
            }
        });
    }
    let reader = SessionReader { store: store.clone(), leases: Default::default() };
    let mut watcher = Watcher {
        reader,
        settings: Settings::default(),
        routes: Routes::default().in_force(has_desktop()),
        config_version: None,
        has_desktop: has_desktop(),
        watched: WatchedSessions::default(),
        receiver: telemetry::Receiver::new(
            store.clone(),
            Heartbeat::last(&store).map(|it| it.telemetry).unwrap_or_default(),
        ),
        dispatcher: Dispatcher::new(store, variables, sender.clone()),
        file_events: FileEvents::new(sender),
        wakes,
        say,
    };
    watcher.run(watcher_lock)
}

impl Watcher<'_> {
    fn run(&mut self, watcher_lock: &WatcherLock) -> Result<()> {
        let (mut next_tick, mut next_beat) = (Instant::now(), Instant::now());
        let (mut reception, mut sweeper) = (self.receiver.reception(), None::<thread::JoinHandle<()>>);
        loop {
            let is_tick = Instant::now() >= next_tick;
            if is_tick {
                if watcher_lock.is_lost() || watcher_lock.is_outdated() {
                    return self.give_way(watcher_lock);
                }
                next_tick = Instant::now() + TICK;
                self.scan();
            }
            let (has_work, wait) = self.round();
            if Instant::now() >= next_beat || (is_tick && reception != self.receiver.reception()) {
                reception = self.receiver.reception();
                next_beat = Instant::now() + Heartbeat::PERIOD;
                let _ = Heartbeat::write(&self.reader.store, reception.clone(), false);
                sweeper = sweeper.or_else(|| sweep_daily(&self.reader, self.settings.retention()));
            }
            sweeper.take_if(|thread| thread.is_finished());
            if is_tick
                && !has_work
                && sweeper.is_none()
                && watcher_lock.leaves_when_idle()
                && !self.finds_work_on_leaving(watcher_lock)?
            {
                return Ok(());
            }
            let wait = Duration::from_millis(wait.unsigned_abs());
            self.sleep(wait.min(next_tick.saturating_duration_since(Instant::now())));
        }
    }

    fn scan(&mut self) {
        let store = &self.reader.store;
        self.file_events.watch(homes(store).filter_map(|home| home.presence_folder()).chain([store.journal_folder()]));
        // A later session may bring a desktop, which turns on the default routes.
        if !self.has_desktop && has_desktop() {
            (self.has_desktop, self.config_version) = (true, None);
        }
        if let Err(error) = self.watched.scan(&self.reader) {
            log_fault(&self.reader.store, "the watcher cannot list the sessions", Some(error.kind()));
        }
    }

    /// Returns whether anything is left to do, and how long until something is due.
    fn round(&mut self) -> (bool, Millis) {
        self.follow_config();
        self.receiver.follow(self.settings.telemetry.as_ref()).iter().for_each(|it| (self.say)(it));
        let (changed, next_look) = self.watched.refresh(&self.reader);
        for view in changed.into_iter().filter_map(|id| self.watched.get(id)).filter(|it| !it.is_history()) {
            (self.say)(&format!("{} {}", view.id.short(), view.status.name()));
            self.log_routing(view);
        }
        let next_alert = self.dispatcher.dispatch(&self.routes, &self.watched, &self.reader);
        self.receiver.count(self.watched.news(now()));
        if next_alert.is_none() && !self.dispatcher.is_busy() {
            self.watched.let_go_of_the_oldest(&self.reader.store);
        }
        let awaits_export = self.receiver.expects_more(self.watched.news(now()).any(|it| it.session.is_live()));
        let has_work =
            next_alert.is_some() || self.dispatcher.is_busy() || self.watched.needs_watching() || awaits_export;
        (has_work, next_alert.map_or(next_look, |wait| wait.min(next_look)))
    }

    fn log_routing(&self, view: &SessionView) {
        let (session, state) = (view.id.short(), view.status.name());
        debug!(%session, %state, routes = self.routes.len(), "watcher: new state");
        for (route, number) in self.routes.iter().zip(1..) {
            match due_in(route, view, now()) {
                Some(wait_ms) => debug!(%session, route = number, sink = route.kind, wait_ms, "alert: due"),
                None => {
                    debug!(%session, route = number, sink = route.kind, why = route.why_silent(view), "alert: none")
                }
            }
        }
    }

    /// Reloads config.toml if it has changed. If it has an error, the last good settings stay in force.
    fn follow_config(&mut self) {
        let version = Some(config_file().ok().and_then(|file| version_of(&file)));
        if std::mem::replace(&mut self.config_version, version) == version {
            return;
        }
        let config = Settings::load().and_then(Routes::of);
        // If the copy cannot be written, only the running watcher remembers the good settings.
        let config = config.inspect(|config| drop(config.settings.keep_as_last_good())).or_else(|error| {
            log_fault(&self.reader.store, "config.toml has an error, which `donewatch status` shows", None);
            (self.say)(&format!("the last good settings stay in force: {error:#}"));
            Settings::last_good().and_then(Routes::of)
        });
        if let Ok(config) = config {
            self.routes = config.in_force(self.has_desktop);
            self.reader.leases = config.settings.leases();
            self.settings = config.settings;
            self.watched.touch_all();
        }
    }

    fn sleep(&mut self, patience: Duration) {
        let Ok(first) = self.wakes.recv_timeout(patience) else { return };
        if !matches!(first, WakeReason::ThreadResult(_)) {
            thread::sleep(REST);
        }
        for wake in [first].into_iter().chain(self.wakes.try_iter()).collect::<Vec<_>>() {
            match wake {
                WakeReason::Journal(id) => self.watched.touch(id),
                WakeReason::StatusFile(pid) => self.watched.touch_process(pid),
                WakeReason::Variables(message) => self.dispatcher.variables.receive(&message),
                WakeReason::ThreadResult(done) => {
                    self.dispatcher.finish(done, &mut self.watched).iter().for_each(|it| (self.say)(it))
                }
            }
        }
    }

    /// Releases the lock, looks for work once more, and takes the lock back if there is some.
    /// A hook that found the lock taken has started no watcher, so its event must be looked for once the lock is free.
    fn finds_work_on_leaving(&mut self, watcher_lock: &WatcherLock) -> Result<bool> {
        self.receiver.close();
        let beat = |watcher: &Self, has_left| {
            drop(Heartbeat::write(&watcher.reader.store, watcher.receiver.reception(), has_left))
        };
        beat(self, true);
        watcher_lock.release()?;
        self.scan();
        let stays = self.watched.has_stale() && watcher_lock.retake();
        stays.then(|| beat(self, false));
        Ok(stays)
    }

    fn give_way(&mut self, watcher_lock: &WatcherLock) -> Result<()> {
        while self.dispatcher.is_busy() {
            self.sleep(TICK);
        }
        match (watcher_lock.is_lost(), watcher_lock.leaves_when_idle()) {
            (true, true) => Ok(()),
            (true, false) => bail!("the state folder was removed: start the watcher again"),
            (false, _) => {
                bail!("donewatch was removed or replaced, and cannot start again: {}", watcher_lock.hand_over())
            }
        }
    }
}
