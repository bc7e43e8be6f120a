//! Makes sure that only one watcher runs: decides who starts it, and when it must give way.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, io};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tracing::debug;

use super::session_variables::{self, Sender, mailbox_path, share_variables};
use crate::clients::is_provider_variable;
use crate::core::record::{ProcessId, SessionId, Stamp};
use crate::observe::telemetry::Reception;
use crate::platform::files::{read_json, write_json};
use crate::platform::{
    ExactTime, Mailbox, become_program, identify, in_own_session, inode, is_alive, is_deleted, modified_exactly, now,
    sibling, stdin,
};
use crate::storage::config::variable;
use crate::storage::journal::{Lock, Store};

const LOCK: &str = "watcher";
/// The lock that `donewatch watch` holds. A watcher that a hook started exits when it finds this lock taken.
const FOREGROUND_LOCK: &str = "watcher-in-foreground";

/// Starts a watcher unless one is running. The child inherits the lock, so hooks that race start only one watcher.
/// It also inherits its mailbox, in which this process's variables are waiting as those of the session.
pub fn ensure_watcher(store: &Store, id: SessionId, sender: Sender) -> io::Result<()> {
    start_watcher(store, Some((id, sender)))
}

/// Starts a new watcher if the last one was killed, but not if it exited because it had nothing to do.
pub fn replace_a_killed_watcher(store: &Store) -> io::Result<()> {
    let was_killed = Heartbeat::last(store).is_some_and(|beat| !beat.has_left) && Heartbeat::read(store).is_none();
    if was_killed { start_watcher(store, None) } else { Ok(()) }
}

fn start_watcher(store: &Store, session: Option<(SessionId, Sender)>) -> io::Result<()> {
    if variable("DONEWATCH_WATCH").is_some_and(|value| value == "off") {
        debug!("no watcher is started, so no alert is sent: DONEWATCH_WATCH is off");
        return Ok(());
    }
    let Some(Lock(lock)) = store.locks().try_lock(LOCK)? else { return Ok(()) };
    let mut command = Command::new(sibling("donewatch")?);
    command.args(["watch", "--started-by-hook"]).env_clear();
    command.envs(session_variables::of_this_process(store).without(is_provider_variable).0);
    // If the mailbox cannot be opened, the watcher uses the variables of each session's client.
    let mailbox = Mailbox::open(&mailbox_path(store)).map_or(Stdio::null(), Mailbox::into_stdio);
    let _ = session.map(|(id, sender)| share_variables(store, id, sender));
    in_own_session(&mut command).current_dir("/").stdin(lock).stdout(mailbox).stderr(Stdio::null()).spawn().map(drop)
}

/// The right to be the one watcher, for as long as this is held.
pub struct WatcherLock {
    store: Store,
    lock: File,
    foreground: Option<Lock>,
    program: PathBuf,
    program_version: Option<FileVersion>,
}

/// A file's inode, length and modification time, which differ whenever it has been written or replaced.
pub(super) type FileVersion = (u64, u64, ExactTime);

pub(super) fn version_of(path: &Path) -> Option<FileVersion> {
    fs::metadata(path).ok().map(|file| (inode(&file), file.len(), modified_exactly(&file)))
}

impl WatcherLock {
    /// Takes the lock that the parent passed as standard input.
    pub fn inherit(store: &Store) -> Result<Self> {
        Self::new(store, stdin::as_file()?, None)
    }

    /// Takes over from a watcher that a hook started.
    pub fn claim(store: &Store) -> Result<Self> {
        let foreground = store.locks().lock_within(FOREGROUND_LOCK, Duration::from_millis(200))?;
        let foreground = foreground.context("`donewatch watch` is running already: one watcher is enough")?;
        let lock = store
            .locks()
            .lock_within(LOCK, Duration::from_secs(60))?
            .context("another watcher is running and will not exit: end that process")?;
        Self::new(store, lock.0, Some(foreground))
    }

    fn new(store: &Store, lock: File, foreground: Option<Lock>) -> Result<Self> {
        let program = env::current_exe()?;
        Ok(Self { store: store.clone(), lock, foreground, program_version: version_of(&program), program })
    }

    pub(super) fn mailbox(&self) -> Option<Mailbox> {
        let inherited = self.foreground.is_none().then(Mailbox::from_stdout).flatten();
        inherited.or_else(|| Mailbox::open(&mailbox_path(&self.store)).ok())
    }

    pub(super) fn leaves_when_idle(&self) -> bool {
        self.foreground.is_none()
    }

    /// Whether the watcher must exit, because the state folder was removed or `donewatch watch` wants to take over.
    pub(super) fn is_lost(&self) -> bool {
        self.lock.metadata().is_ok_and(|lock| is_deleted(&lock))
            || (self.foreground.is_none() && matches!(self.store.locks().try_lock(FOREGROUND_LOCK), Ok(None)))
    }

    pub(super) fn is_outdated(&self) -> bool {
        version_of(&self.program) != self.program_version
    }

    /// Replaces this process with the binary that is now installed at its path. Returns only if that cannot start.
    pub(super) fn hand_over(&self) -> io::Error {
        become_program(Command::new(&self.program).args(env::args_os().skip(1)))
    }

    pub(super) fn release(&self) -> io::Result<()> {
        self.lock.unlock()
    }

    pub(super) fn retake(&self) -> bool {
        self.lock.try_lock().is_ok()
    }
}

/// The watcher's sign of life.
#[derive(Debug, Serialize, Deserialize)]
pub struct Heartbeat {
    pub process: Option<ProcessId>,
    pub at: Stamp,
    #[serde(default)]
    pub telemetry: Reception,
    /// Whether the watcher exited because it had nothing left to do.
    #[serde(default)]
    has_left: bool,
}

impl Heartbeat {
    pub const PERIOD: Duration = Duration::from_secs(30);

    pub(super) fn write(store: &Store, telemetry: Reception, has_left: bool) -> io::Result<()> {
        write_json(
            &store.root().join("watcher.json"),
            &Self { process: identify(std::process::id()), at: now(), telemetry, has_left },
        )
    }

    /// Returns the last heartbeat, even if its watcher has exited.
    pub fn last(store: &Store) -> Option<Self> {
        read_json(&store.root().join("watcher.json")).ok()
    }

    /// Returns the last heartbeat, if the watcher that wrote it is still alive.
    pub fn read(store: &Store) -> Option<Self> {
        let beat = Self::last(store)?;
        (is_alive(beat.process?, beat.at.boot) != Some(false)).then_some(beat)
    }
}
