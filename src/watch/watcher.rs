//! The watcher's loop.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::courier::{Courier, Done};
use super::hints::Hints;
use super::post::{FileVersion, Heartbeat, Post, version_of};
use super::retention::sweep_daily;
use super::roster::Roster;
use crate::claude::StatusFile;
use crate::config::{Settings, config_file};
use crate::journal::{Store, log_fault};
use crate::process::now;
use crate::record::{Millis, SessionId};
use crate::route::{Route, Routes, has_desktop};
use crate::survey::Survey;
use crate::telemetry;

/// How often it looks for what gives no hint, such as a client that was killed.
const TICK: Duration = Duration::from_secs(2);

/// It rests this long after each round, so that a busy session's events are read several at a time.
const REST: Duration = Duration::from_millis(100);

pub(super) enum Wake {
    Journal(SessionId),
    /// With the client's pid.
    StatusFile(u32),
    Done(Done),
}

struct Watcher<'a> {
    survey: Survey,
    settings: Settings,
    routes: Vec<Arc<Route>>,
    /// Of config.toml when it was last read. None before that.
    config_version: Option<Option<FileVersion>>,
    roster: Roster,
    courier: Courier,
    hints: Hints,
    receiver: telemetry::Receiver,
    wakes: Receiver<Wake>,
    say: &'a dyn Fn(&str),
}

/// Runs until the post is lost or, for a watcher that a hook started, until nothing is left to watch.
pub fn watch(store: Store, post: &Post, say: &dyn Fn(&str)) -> Result<()> {
    let (sender, wakes) = channel();
    let survey = Survey::new(store.clone(), Default::default())?;
    let folders = vec![store.journal_folder(), StatusFile::folder(&survey.client_folder)];
    let mut watcher = Watcher {
        survey,
        settings: Settings::default(),
        routes: Routes::default().in_force(has_desktop()),
        config_version: None,
        roster: Roster::default(),
        receiver: telemetry::Receiver::new(
            store.clone(),
            Heartbeat::last(&store).map(|it| it.telemetry).unwrap_or_default(),
        ),
        courier: Courier::new(store, sender.clone()),
        hints: Hints::new(folders, sender),
        wakes,
        say,
    };
    watcher.run(post)
}

impl Watcher<'_> {
    fn run(&mut self, post: &Post) -> Result<()> {
        let (mut next_tick, mut next_beat) = (Instant::now(), Instant::now());
        let mut reception = self.receiver.reception();
        loop {
            let is_tick = Instant::now() >= next_tick;
            if is_tick {
                if post.is_lost() || post.is_outdated() {
                    return self.give_way(post);
                }
                next_tick = Instant::now() + TICK;
                self.scan();
            }
            let (has_work, wait) = self.round();
            if Instant::now() >= next_beat || (is_tick && reception != self.receiver.reception()) {
                reception = self.receiver.reception();
                next_beat = Instant::now() + Heartbeat::PERIOD;
                let _ = Heartbeat::write(&self.survey.store, reception.clone());
                sweep_daily(&self.survey, self.settings.retention());
            }
            if is_tick && !has_work && post.leaves_when_idle() && !self.finds_work_on_leaving(post)? {
                return Ok(());
            }
            let wait = Duration::from_millis(wait.unsigned_abs());
            self.sleep(wait.min(next_tick.saturating_duration_since(Instant::now())));
        }
    }

    fn scan(&mut self) {
        self.hints.watch_new_folders();
        if let Err(error) = self.roster.scan(&self.survey) {
            log_fault(&self.survey.store, "the watcher cannot list the sessions", Some(error.kind()));
        }
    }

    /// Returns whether anything is left to do, and how long until something is due.
    fn round(&mut self) -> (bool, Millis) {
        self.follow_config();
        self.receiver.follow(self.settings.telemetry.as_ref()).iter().for_each(|it| (self.say)(it));
        let (changed, next_look) = self.roster.refresh(&self.survey);
        for sighting in changed.into_iter().filter_map(|id| self.roster.get(id)).filter(|it| !it.is_history()) {
            (self.say)(&format!("{} {}", sighting.id.short(), sighting.status.name()));
        }
        let next_alert = self.courier.dispatch(&self.routes, &self.roster, &self.survey);
        self.receiver.count(self.roster.news(now()));
        let awaits_export = self.receiver.expects_more(self.roster.news(now()).any(|it| it.session.is_live()));
        let has_work = next_alert.is_some() || self.courier.is_busy() || self.roster.needs_watching() || awaits_export;
        (has_work, next_alert.map_or(next_look, |wait| wait.min(next_look)))
    }

    /// A file with an error changes nothing: the last good one stays in force.
    fn follow_config(&mut self) {
        let version = Some(config_file().ok().and_then(|file| version_of(&file)));
        if std::mem::replace(&mut self.config_version, version) == version {
            return;
        }
        let config = Routes::load_and_keep().or_else(|error| {
            log_fault(&self.survey.store, "config.toml has an error, which `donewatch status` shows", None);
            (self.say)(&format!("the last good settings stay in force: {error:#}"));
            Routes::last_good()
        });
        if let Ok(config) = config {
            self.routes = config.in_force(has_desktop());
            self.survey.leases = config.settings.leases();
            self.settings = config.settings;
            self.roster.touch_all();
        }
    }

    fn sleep(&mut self, patience: Duration) {
        let Ok(first) = self.wakes.recv_timeout(patience) else { return };
        if !matches!(first, Wake::Done(_)) {
            thread::sleep(REST);
        }
        for wake in [first].into_iter().chain(self.wakes.try_iter()).collect::<Vec<_>>() {
            match wake {
                Wake::Journal(id) => self.roster.touch(id),
                Wake::StatusFile(pid) => self.roster.touch_process(pid),
                Wake::Done(done) => self.courier.finish(done, &mut self.roster).iter().for_each(|it| (self.say)(it)),
            }
        }
    }

    /// A hook that found the lock taken has started nobody, so its event must be found once the lock is free.
    fn finds_work_on_leaving(&mut self, post: &Post) -> Result<bool> {
        self.receiver.close();
        post.release()?;
        self.scan();
        Ok(self.roster.has_stale() && post.retake())
    }

    fn give_way(&mut self, post: &Post) -> Result<()> {
        while self.courier.is_busy() {
            self.sleep(TICK);
        }
        match (post.is_lost(), post.leaves_when_idle()) {
            (true, true) => Ok(()),
            (true, false) => bail!("the state folder was removed: start the watcher again"),
            (false, _) => bail!("donewatch was removed or replaced, and cannot start again: {}", post.hand_over()),
        }
    }
}
