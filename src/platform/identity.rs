//! Tells which process has a pid, how it was started, and whether that same process is still alive.

use super::system;
use super::variables::Variables;
use crate::core::record::{Millis, ProcessId};

pub fn identify(pid: u32) -> Option<ProcessId> {
    Some(ProcessId { pid, start: system::start_of(pid).ok()??, ns: system::pid_namespace() })
}

/// Returns `None` if this process cannot tell, as when the other runs in another container.
pub fn is_alive(process: ProcessId, boot: u32) -> Option<bool> {
    if boot != system::boot() {
        return Some(false);
    }
    if process.ns != system::pid_namespace() {
        return None;
    }
    Some(system::start_of(process.pid).ok()? == Some(process.start))
}

/// Lists the process itself, its parent, and so on.
pub fn lineage(pid: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(pid), |&pid| system::parent_of(pid).filter(|&parent| parent > 1))
}

/// Returns when the process started, in Unix time.
pub fn started_at(process: ProcessId, boot: u32) -> Option<Millis> {
    system::start_as_wall(process.start).filter(|_| boot == system::boot())
}

pub fn parent_pid() -> u32 {
    std::os::unix::process::parent_id()
}

/// Whether a start time that another program noted fits the process. Only Linux's form is known, so elsewhere any fits.
pub fn may_have_started_at(process: ProcessId, start: u64) -> bool {
    !cfg!(target_os = "linux") || start == process.start
}

/// Returns the environment that the process started with.
pub fn variables_of(pid: u32) -> Option<Variables> {
    system::environment_of(pid).filter(|bytes| !bytes.is_empty()).map(|bytes| Variables::parse(&bytes))
}

/// Lists the processes that started with this `NAME=value` in their environment.
pub fn carrying(mark: &str) -> Vec<u32> {
    let has_mark = |variables: Vec<u8>| variables.split(|&byte| byte == 0).any(|entry| entry == mark.as_bytes());
    system::all_pids().into_iter().filter(|&pid| system::environment_of(pid).is_some_and(has_mark)).collect()
}
