//! Named locks. The system releases one when its holder dies, so none is ever stale.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{io, thread};

use crate::core::record::SessionId;
use crate::platform::files::open_for_append;

/// A lock that is held until it is dropped. A child that inherits the file holds it too.
pub struct Lock(pub File);

/// How long to wait for a cancelled verifier, which must end its commands and note what they wrote.
pub const VERIFIER_EXIT: Duration = Duration::from_secs(5);

/// Returns the name of the lock that a process holds while it binds or judges the session.
pub fn session_lock(id: SessionId) -> String {
    format!("verify-{id}")
}

pub struct Locks(pub(super) PathBuf);

impl Locks {
    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn try_lock(&self, name: &str) -> io::Result<Option<Lock>> {
        let file = open_for_append(&self.file(name))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Takes a shared lock. Many processes can hold it at once, and `try_lock` fails while any does.
    pub fn share(&self, name: &str) -> io::Result<Lock> {
        let file = open_for_append(&self.file(name))?;
        file.lock_shared().map(|()| Lock(file))
    }

    /// Waits for any one of the locks, or returns `None` once `gives_up` returns true.
    pub fn lock_any(&self, names: &[String], gives_up: &dyn Fn() -> bool) -> io::Result<Option<Lock>> {
        let mut pause = Duration::from_millis(1);
        loop {
            for name in names {
                if let Some(lock) = self.try_lock(name)? {
                    return Ok(Some(lock));
                }
            }
            if gives_up() {
                return Ok(None);
            }
            thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(25));
        }
    }

    pub fn lock_within(&self, name: &str, patience: Duration) -> io::Result<Option<Lock>> {
        let started = Instant::now();
        self.lock_any(&[name.to_owned()], &|| started.elapsed() >= patience)
    }
}
