//! What ends a run from outside: Ctrl-C, SIGTERM and the deadline.

use std::time::Duration;
use std::{io, thread};

use crate::platform::now;
use crate::platform::signals::HeldSignal;
use crate::record::{Halt, Millis, millis};

const TICK: Duration = Duration::from_millis(50);

/// Its times are Unix times, as a rate limit's are.
pub struct Cutoff {
    signal: HeldSignal,
    deadline: Millis,
}

impl Cutoff {
    pub fn after(limit: Option<Duration>) -> io::Result<Self> {
        let signal = HeldSignal::listen()?;
        Ok(Self { signal, deadline: limit.map_or(Millis::MAX, |limit| now().wall + millis(limit)) })
    }

    pub(super) fn reached(&self) -> Option<Halt> {
        self.signal.number().map(|_| Halt::Signal).or(self.comes_before(now().wall).then_some(Halt::Deadline))
    }

    pub(super) fn comes_before(&self, moment: Millis) -> bool {
        self.deadline <= moment
    }

    /// Returns whether the moment came first.
    pub(super) fn sleep_until(&self, moment: Millis) -> bool {
        while self.reached().is_none() && now().wall < moment {
            thread::sleep(TICK);
        }
        self.reached().is_none()
    }

    /// Dies of the signal that came, if one did: only then does a shell or `xargs` stop its batch.
    pub fn pass_on(&self) -> io::Result<()> {
        self.signal.pass_on()
    }
}
