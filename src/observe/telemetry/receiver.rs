//! Manages the watcher's telemetry receiver: follows the settings, retries a port that is taken, and reports its state.

use std::sync::{Arc, Mutex};

use super::counts::SessionCounts;
use super::endpoint::Endpoint;
use super::exposition::Figures;
use super::reception::{Reception, lock};
use super::recorder::UsageRecorder;
use super::server::Server;
use crate::core::record::{Millis, Stamp};
use crate::observe::sessions::SessionView;
use crate::platform::{Variables, now};
use crate::storage::config::Telemetry;
use crate::storage::journal::{Store, log_fault};

/// How long to keep listening. A client sends its last export after its last hook, and a collector adds its own delay.
const LINGER: Millis = 15_000;

pub struct Receiver {
    store: Store,
    serving: Option<(Telemetry, Server)>,
    counts: SessionCounts,
    figures: Arc<Mutex<Figures>>,
    reception: Arc<Mutex<Reception>>,
    /// The last time at which there was a session that could still export.
    last_needed: Stamp,
}

impl Receiver {
    /// `earlier` is the reception that the previous watcher recorded.
    pub fn new(store: Store, earlier: Reception) -> Self {
        let reception = Arc::new(Mutex::new(Reception { address: None, trouble: None, ..earlier }));
        Self {
            store,
            serving: None,
            counts: SessionCounts::new(now()),
            figures: Arc::default(),
            reception,
            last_needed: now(),
        }
    }

    /// Listens where `wanted` says, unless it does already. Returns a message for the user if its state has changed.
    pub fn follow(&mut self, wanted: Option<&Telemetry>) -> Option<String> {
        if self.serving.as_ref().map(|(settings, _)| settings) != wanted {
            self.close();
        }
        let trouble = wanted.filter(|_| self.serving.is_none()).and_then(|wanted| self.open(wanted).err());
        let address = self.serving.as_ref().map(|(_, server)| server.address);
        let mut reception = lock(&self.reception);
        if (reception.address, &reception.trouble) == (address, &trouble) {
            return None;
        }
        if trouble.is_some() {
            log_fault(&self.store, "cannot receive telemetry; `donewatch status` says why", None);
        }
        (reception.address, reception.trouble) = (address, trouble.clone());
        trouble.or(address.map(|address| format!("receiving telemetry at http://{address}")))
    }

    fn open(&mut self, settings: &Telemetry) -> Result<(), String> {
        if settings.token.as_ref().is_some_and(|token| token.read(&Variables::of_this_process()).is_err()) {
            return Err(
                "no telemetry is received: the watcher lacks the variable or file of `[telemetry] token`".into()
            );
        }
        let endpoint = Endpoint {
            token: settings.token.clone(),
            recorder: Mutex::new(UsageRecorder::new(self.store.clone())),
            figures: self.figures.clone(),
            reception: self.reception.clone(),
        };
        let server = Server::start(settings.listen, endpoint).map_err(|error| {
            let advice = "free the port, or change `[telemetry] listen` and run `donewatch install --telemetry`";
            format!("no telemetry is received at {}: {}; {advice}", settings.listen, error.kind())
        })?;
        self.serving = Some((settings.clone(), server));
        Ok(())
    }

    /// Frees the port until the next `follow`.
    pub fn close(&mut self) {
        self.serving = None;
    }

    /// Brings `/metrics` up to date.
    pub fn count<'a>(&mut self, views: impl Iterator<Item = &'a SessionView>) {
        if self.serving.is_some() {
            let figures = self.counts.take(&self.store, views, now());
            *lock(&self.figures) = figures;
        }
    }

    /// Whether an export may still arrive. `has_sessions` says whether any session is still there to send one.
    pub fn expects_more(&mut self, has_sessions: bool) -> bool {
        let now = now();
        if has_sessions {
            self.last_needed = now;
        }
        let mut latest = lock(&self.reception).last_arrival.into_iter().chain([self.last_needed]);
        self.serving.is_some() && latest.any(|at| now.awake_since(at) < LINGER)
    }

    pub fn reception(&self) -> Reception {
        lock(&self.reception).clone()
    }
}
