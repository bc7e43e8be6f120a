//! How telemetry is arriving.

use std::net::SocketAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use crate::core::record::Stamp;
use crate::platform::now;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reception {
    /// None unless it listens.
    pub address: Option<SocketAddr>,
    /// Why it does not listen although it should, and what to do.
    pub trouble: Option<String>,
    pub last_arrival: Option<Stamp>,
    /// When an export last held a prompt, a reply or a tool's arguments, which were dropped.
    pub last_content: Option<Stamp>,
}

impl Reception {
    pub(super) fn note_arrival(&mut self, has_content: bool) {
        self.last_arrival = Some(now());
        self.last_content = self.last_arrival.filter(|_| has_content).or(self.last_content);
    }
}

pub(super) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
