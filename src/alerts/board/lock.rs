//! Locks one record with an empty folder beside it, as npm's proper-lockfile does.
//! Creating the folder takes the lock. A lock that is left untouched for five seconds may be taken over.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use super::error::{Error, Result};

const STALE_AFTER: Duration = Duration::from_secs(5);
const RETRIES: u32 = 30;
const FIRST_WAIT: Duration = Duration::from_millis(5);
const LONGEST_WAIT: Duration = Duration::from_millis(100);

pub struct RecordLock {
    folder: PathBuf,
    /// The folder's mtime. Another value means that someone has taken the lock over.
    stamp: SystemTime,
}

impl RecordLock {
    /// Takes the lock, waiting about 2.7 s at most. `record` must have its symlinks resolved.
    pub fn acquire(record: &Path) -> Result<Self> {
        let folder = record.with_added_extension("lock");
        for attempt in 0..=RETRIES {
            match take(&folder) {
                Ok(Some(stamp)) => return Ok(Self { folder, stamp }),
                Ok(None) if attempt < RETRIES => thread::sleep(backoff(attempt)),
                Ok(None) => break,
                Err(error) => return Err(error.into()),
            }
        }
        Err(Error::LockBusy)
    }

    /// Refreshes the lock. Fails if the lock was lost, which can happen on a slow disk or after a suspend.
    pub fn renew(&mut self) -> Result<()> {
        if !self.is_held() {
            return Err(Error::LockBusy);
        }
        File::open(&self.folder)?.set_modified(SystemTime::now())?;
        self.stamp = modified(&self.folder)?;
        Ok(())
    }

    fn is_held(&self) -> bool {
        modified(&self.folder).is_ok_and(|stamp| stamp == self.stamp)
    }
}

impl Drop for RecordLock {
    fn drop(&mut self) {
        if self.is_held() {
            // If the folder cannot be removed, the lock goes stale and the next writer takes it over.
            let _ = fs_err::remove_dir(&self.folder);
        }
    }
}

/// Tries once to take the lock. Returns the new folder's mtime, or `None` if someone else holds the lock.
fn take(folder: &Path) -> io::Result<Option<SystemTime>> {
    if is_stale(folder) {
        clear_stale(folder)?;
    }
    match fs_err::create_dir(folder) {
        Ok(()) => modified(folder).map(Some),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(None),
        Err(error) => Err(error),
    }
}

/// Removes a stale lock. If two waiters see it, the slower could remove the fresh lock of the faster,
/// so each checks again under an `flock`. Where the file system has no `flock`, they go ahead, as `qwen` does.
fn clear_stale(folder: &Path) -> io::Result<()> {
    let turn = File::open(folder.parent().unwrap_or(folder))?;
    if matches!(turn.try_lock(), Err(TryLockError::WouldBlock)) || !is_stale(folder) {
        return Ok(());
    }
    match fs_err::remove_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

/// Whether the lock may be taken over. An mtime in the future is fresh, since `qwen` dates locks up to a second ahead.
fn is_stale(folder: &Path) -> bool {
    modified(folder).is_ok_and(|stamp| stamp.elapsed().is_ok_and(|age| age > STALE_AFTER))
}

fn modified(folder: &Path) -> io::Result<SystemTime> {
    fs_err::metadata(folder)?.modified()
}

/// Returns the pause before the next attempt. It doubles each time, with jitter so that waiters do not retry together.
fn backoff(attempt: u32) -> Duration {
    let jitter = 1.0 + f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
    (FIRST_WAIT * 2_u32.pow(attempt)).mul_f64(jitter).min(LONGEST_WAIT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_holder_that_lost_its_lock_neither_writes_nor_releases() {
        let home = tempfile::tempdir().unwrap();
        let record = home.path().join("record.json");
        let mut slow = RecordLock::acquire(&record).unwrap();
        File::open(&slow.folder).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        slow.stamp = SystemTime::UNIX_EPOCH;

        let mut successor = RecordLock::acquire(&record).unwrap();
        assert!(matches!(slow.renew(), Err(Error::LockBusy)));
        drop(slow);
        successor.renew().unwrap();
        drop(successor);
        assert!(!home.path().join("record.json.lock").exists());
    }
}
