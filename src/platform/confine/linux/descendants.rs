//! Tracks the processes of the confined command. This process adopts their orphans, so it can always find them all.

use std::io;
use std::process::Child;

use procfs::FromRead;
use procfs::process::Stat;
use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, getpid, set_child_subreaper, wait};

use crate::platform::marked::end_processes;
use crate::platform::{all_pids, lineage};

pub fn adopt_orphans() -> io::Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

fn is_confined(pid: u32) -> bool {
    lineage(pid).skip(1).any(|ancestor| ancestor == std::process::id())
}

fn stat_of(pid: u32) -> Option<Stat> {
    Stat::from_file(format!("/proc/{pid}/stat")).ok()
}

/// Whether only confined processes would get a signal that is sent to this number, as `kill` reads it.
pub fn are_confined(target: i32) -> bool {
    let own_group = rustix::process::getpgrp().as_raw_pid();
    match target {
        -1 => false,
        1.. => stat_of(target.unsigned_abs()).is_none() || is_confined(target.unsigned_abs()),
        // This process's own group holds only the confined processes and their supervisors.
        _ if target == 0 || target == -own_group => true,
        _ => {
            all_pids().into_iter().filter(|&pid| stat_of(pid).is_some_and(|stat| stat.pgrp == -target)).all(is_confined)
        }
    }
}

/// Returns the child's exit status as a shell would report it, and reaps the orphans that end meanwhile.
pub fn wait_for(child: &Child) -> io::Result<u8> {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == Pid::from_child(child) => {
                let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                return Ok(code.unwrap_or_default() as u8);
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

pub fn end_all() {
    end_processes(|| {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some(_)) => {}
                Ok(None) => return all_pids().into_iter().filter(|&pid| is_confined(pid)).collect(),
                Err(_) => return Vec::new(),
            }
        }
    });
}
