//! What ends a run from outside: Ctrl-C, SIGTERM and the deadline.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{io, thread};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::process::now;
use crate::record::{Halt, Millis, millis};

const TICK: Duration = Duration::from_millis(50);

/// Its times are Unix times, as a rate limit's are.
pub struct Cutoff {
    signal: Arc<AtomicUsize>,
    deadline: Millis,
}

impl Cutoff {
    /// SIGHUP is left as it is, so that `nohup` works.
    pub fn after(limit: Option<Duration>) -> io::Result<Self> {
        let signal = Arc::default();
        for number in [SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(number, Arc::clone(&signal), number as usize)?;
        }
        Ok(Self { signal, deadline: limit.map_or(Millis::MAX, |limit| now().wall + millis(limit)) })
    }

    fn signal(&self) -> Option<i32> {
        i32::try_from(self.signal.load(Ordering::Relaxed)).ok().filter(|&number| number != 0)
    }

    pub(super) fn reached(&self) -> Option<Halt> {
        self.signal().map(|_| Halt::Signal).or(self.comes_before(now().wall).then_some(Halt::Deadline))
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
        self.signal().map_or(Ok(()), signal_hook::low_level::emulate_default_handler)
    }
}
