//! The signals that ask a program to end.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

/// Makes a write to a closed pipe, or past the limit on file size, return an error instead of ending the process.
pub fn survive_failed_writes() {
    for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
        // SAFETY: ignoring a signal installs no code.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}

/// Returns a function that waits for the next signal to quit each time it is called.
pub fn requests_to_quit() -> io::Result<impl FnMut() -> Option<()> + Send> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    Ok(move || signals.forever().next().map(drop))
}

/// Catches Ctrl-C and SIGTERM, to be acted on later. SIGHUP is left as it is, so that `nohup` works.
#[derive(Clone)]
pub struct HeldSignal(Arc<AtomicUsize>);

impl HeldSignal {
    pub fn listen() -> io::Result<Self> {
        let held = Arc::default();
        for number in [SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(number, Arc::clone(&held), number as usize)?;
        }
        Ok(Self(held))
    }

    pub fn number(&self) -> Option<i32> {
        i32::try_from(self.0.load(Ordering::Relaxed)).ok().filter(|&number| number != 0)
    }

    /// Ends this process with the held signal, if one came.
    pub fn pass_on(&self) -> io::Result<()> {
        self.number().map_or(Ok(()), signal_hook::low_level::emulate_default_handler)
    }
}
