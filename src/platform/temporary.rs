//! A folder that only its owner can enter, and that does not outlast this process.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{io, thread};

use super::detach::{KillGuard, sibling};
use super::files::{create_folder, remove_all};

pub struct TemporaryFolder {
    /// The folder's path, with all links resolved.
    pub path: PathBuf,
    _guard: KillGuard,
}

impl TemporaryFolder {
    /// Makes a folder among the system's temporary files.
    /// Its name is short, since the path of a socket in it may have only 104 bytes.
    pub fn new() -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("dw-").permissions(Permissions::from_mode(0o700)).tempdir()?;
        Self::guarded(&folder.keep(), None)
    }

    /// Makes a folder at `path`, replacing whatever is there.
    /// The `lock` that allows this is held until the folder is gone.
    pub fn at(path: &Path, lock: File) -> io::Result<Self> {
        remove_all(path)?;
        create_folder(path)?;
        Self::guarded(path, Some(lock))
    }

    fn guarded(path: &Path, lock: Option<File>) -> io::Result<Self> {
        let (path, mut remove) = (path.canonicalize()?, Command::new(sibling("donewatch")?));
        Ok(Self { _guard: KillGuard::new(remove.arg("remove-temporary").arg(&path), lock)?, path })
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        let _ = remove_all(&self.path);
    }
}

/// Removes the folder of a killed process. It retries, since that process's dying commands may still write there.
pub fn remove_abandoned_folder(path: &Path) {
    for _ in (0..20).take_while(|_| remove_all(path).is_err()) {
        thread::sleep(Duration::from_millis(100));
    }
}
