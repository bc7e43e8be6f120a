//! Decides whether a confined process may change a file.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustix::io::Errno;

use super::caller::Caller;
use super::calls::{Action, Link, Operand};
use super::seccomp::Answer;
use crate::platform::confine::Refusal;

/// The devices that a confined process may open for writing, since that stores nothing.
pub const DEVICES: [&str; 8] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// The C library keeps semaphores and shared memory here, and no variable can move them.
pub const SHARED_MEMORY: &str = "/dev/shm";

/// The files in `SHARED_MEMORY` that the command has made. It may change those, and no other.
#[derive(Clone, Default)]
pub struct SharedMemory(Arc<Mutex<BTreeSet<PathBuf>>>);

impl SharedMemory {
    fn claim(&self, file: &Path, is_being_made: bool) -> bool {
        let claim = |own: &mut BTreeSet<PathBuf>| own.contains(file) || (is_being_made && own.insert(file.into()));
        file.parent() == Some(SHARED_MEMORY.as_ref()) && self.0.lock().is_ok_and(|mut own| claim(&mut own))
    }

    pub fn remove(&self) {
        for file in self.0.lock().iter().flat_map(|own| own.iter()) {
            let _ = std::fs::remove_file(file);
        }
    }
}

pub struct FileRules {
    pub writable: Vec<PathBuf>,
    pub shared_memory: SharedMemory,
}

/// Resolves every link in a path except its last part. The result ends at the first part that does not exist.
fn real_place(path: &Path) -> PathBuf {
    let in_real_folder = |path: &Path| match path.file_name() {
        Some(name) => Some(path.parent()?.canonicalize().ok()?.join(name)),
        None => path.canonicalize().ok(),
    };
    path.ancestors().find_map(in_real_folder).unwrap_or_default()
}

impl FileRules {
    pub fn is_writable(&self, real: &Path) -> bool {
        self.writable.iter().any(|folder| real.starts_with(folder))
    }

    pub fn answer(&self, caller: &Caller, action: Action, operand: Operand) -> io::Result<Answer> {
        let base = operand.descriptor.map_or_else(|| caller.folder().join("cwd"), |place| caller.descriptor(place));
        let path = operand.path.map(|place| caller.read_path(place)).transpose()?.unwrap_or_default();
        let text = path.as_os_str().as_encoded_bytes();
        let follows = match operand.link {
            _ if text.is_empty() || text.ends_with(b"/") || text.ends_with(b"/.") || text == b"." => true,
            Link::Followed => true,
            Link::Kept => false,
            Link::ByFlags(flags) => caller.number(flags) & libc::AT_SYMLINK_NOFOLLOW == 0,
        };
        Ok(self.answer_for_path(caller, action, &caller.locate(&base, &path), follows))
    }

    pub fn answer_for_path(&self, caller: &Caller, action: Action, path: &Path, follows: bool) -> Answer {
        let real = follows.then(|| path.canonicalize().ok()).flatten().unwrap_or_else(|| real_place(path));
        // A descriptor that leads to no path is a pipe, a socket or a file that has been removed.
        if self.is_writable(&real) || real.starts_with(caller.folder().join("fd")) {
            return Answer::Allow;
        }
        let (must_exist, must_be_new) = match action {
            Action::Open(_) if DEVICES.iter().any(|device| real.starts_with(device)) => return Answer::Allow,
            Action::Open(flags) => {
                let flags = flags.map_or(libc::O_CREAT, |place| caller.number(place));
                (flags & libc::O_CREAT == 0, flags & libc::O_EXCL != 0)
            }
            Action::Make => (false, true),
            Action::Change => (true, false),
            Action::Replace => (false, false),
        };
        match real.symlink_metadata().is_ok() {
            exists if self.shared_memory.claim(&real, !exists && !must_exist) => Answer::Allow,
            true if must_be_new => Answer::Fail(Errno::EXIST),
            false if must_exist => Answer::Fail(Errno::NOENT),
            _ => Answer::Refuse(Errno::ACCESS, Refusal::File(real.display().to_string())),
        }
    }
}
