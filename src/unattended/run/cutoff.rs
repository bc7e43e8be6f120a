//! What ends a run from outside: Ctrl-C, SIGTERM and the deadline.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, thread};

use crate::core::record::{Halt, Millis, millis};
use crate::platform::now;
use crate::platform::signals::HeldSignal;

const TICK: Duration = Duration::from_millis(50);

/// Tells a run when to stop. Its times are Unix times, like the reset time of a rate limit.
#[derive(Clone)]
pub struct Cutoff {
    signal: HeldSignal,
    /// Whether `call_off` was called. The runs of a batch share this flag.
    is_called_off: Arc<AtomicBool>,
    deadline: Millis,
}

impl Cutoff {
    pub fn after(limit: Option<Duration>) -> io::Result<Self> {
        let signal = HeldSignal::listen()?;
        Ok(Self { signal, is_called_off: Arc::default(), deadline: Millis::MAX }.within(limit))
    }

    /// Returns a cutoff for a part of the work that has a time limit of its own. The earlier deadline applies.
    pub fn within(&self, limit: Option<Duration>) -> Self {
        let own = limit.map_or(Millis::MAX, |limit| now().wall + millis(limit));
        Self { deadline: self.deadline.min(own), ..self.clone() }
    }

    /// Ends every part of the work that shares this cutoff, as a signal would.
    pub fn call_off(&self) {
        self.is_called_off.store(true, Ordering::Relaxed);
    }

    pub fn is_interrupted(&self) -> bool {
        self.signal.number().is_some()
    }

    pub fn reached(&self) -> Option<Halt> {
        (self.is_interrupted() || self.is_called_off.load(Ordering::Relaxed))
            .then_some(Halt::Signal)
            .or(self.comes_before(now().wall).then_some(Halt::Deadline))
    }

    pub(super) fn comes_before(&self, moment: Millis) -> bool {
        self.deadline <= moment
    }

    /// Sleeps until `moment` or the cutoff, and returns whether `moment` came first.
    pub(super) fn sleep_until(&self, moment: Millis) -> bool {
        while self.reached().is_none() && now().wall < moment {
            thread::sleep(TICK);
        }
        self.reached().is_none()
    }

    /// Ends this process with the signal that it received, if any.
    /// A shell or `xargs` stops its loop only if the process dies of the signal.
    pub fn pass_on(&self) -> io::Result<()> {
        self.signal.pass_on()
    }
}
