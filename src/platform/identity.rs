//! Which process a pid is, how it was started, and whether that same process still lives.

use super::system;
use super::variables::Variables;
use crate::core::record::{Millis, ProcessId};

pub fn identify(pid: u32) -> Option<ProcessId> {
    Some(ProcessId { pid, start: system::start_of(pid).ok()??, ns: system::pid_namespace() })
}

/// None where this process cannot tell, as for one in another container.
pub fn is_alive(process: ProcessId, boot: u32) -> Option<bool> {
    if boot != system::boot() {
        return Some(false);
    }
    if process.ns != system::pid_namespace() {
        return None;
    }
    Some(system::start_of(process.pid).ok()? == Some(process.start))
}

/// The process itself, its parent, and so on.
pub fn lineage(pid: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(pid), |&pid| system::parent_of(pid).filter(|&parent| parent > 1))
}

/// In Unix time.
pub fn started_at(process: ProcessId, boot: u32) -> Option<Millis> {
    system::start_as_wall(process.start).filter(|_| boot == system::boot())
}

pub fn parent_pid() -> u32 {
    std::os::unix::process::parent_id()
}

/// Whether a start time that another program noted is this process's. Only on Linux is its form known.
pub fn may_have_started_at(process: ProcessId, start: u64) -> bool {
    !cfg!(target_os = "linux") || start == process.start
}

/// As it was when the process started.
pub fn variables_of(pid: u32) -> Option<Variables> {
    system::environment_of(pid).filter(|bytes| !bytes.is_empty()).map(|bytes| Variables::parse(&bytes))
}

/// The processes that started with this `NAME=value` in their environment.
pub fn carrying(mark: &str) -> Vec<u32> {
    let has_mark = |variables: Vec<u8>| variables.split(|&byte| byte == 0).any(|entry| entry == mark.as_bytes());
    system::all_pids().into_iter().filter(|&pid| system::environment_of(pid).is_some_and(has_mark)).collect()
}
