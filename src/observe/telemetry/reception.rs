//! How telemetry is arriving.

use std::net::SocketAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use crate::core::record::Stamp;
use crate::platform::now;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reception {
    /// The address at which the receiver listens, if it does.
    pub address: Option<SocketAddr>,
    /// Why the receiver is not listening although it should be, and what to do about that.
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
