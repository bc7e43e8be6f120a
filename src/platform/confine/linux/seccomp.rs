//! Installs the seccomp filter, and carries calls and answers between the kernel and the supervisor.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter, SeccompRule};

use crate::platform::confine::Refusal;

/// The filter's rules for each system call number. A call with an empty list of rules is always stopped.
pub type Watched = BTreeMap<i64, Vec<SeccompRule>>;

/// From linux/seccomp.h: the kernel switches straight between the caller and the supervisor.
const SYNC_WAKE_UP: u64 = 1;

pub struct Listener(OwnedFd);

fn program(watched: &Watched) -> Result<BpfProgram> {
    // seccompiler has no action that notifies, so another stands in for it while the program is compiled.
    let stand_in = SeccompAction::Trace(0);
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(watched.clone(), SeccompAction::Allow, stand_in.clone(), architecture)?;
    let mut program = BpfProgram::try_from(filter)?;
    let stand_in = (libc::BPF_RET | libc::BPF_K, u32::from(stand_in));
    for step in program.iter_mut().filter(|step| (step.code.into(), step.k) == stand_in) {
        step.k = libc::SECCOMP_RET_USER_NOTIF;
    }
    Ok(program)
}

impl Listener {
    /// The filter holds for this thread and its children.
    pub fn install(watched: &Watched) -> Result<Self> {
        let mut steps = program(watched)?;
        let program = libc::sock_fprog { len: steps.len().try_into()?, filter: steps.as_mut_ptr().cast() };
        let install = |flags: libc::c_ulong| {
            let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
            // SAFETY: `program` and its steps outlive the call, which returns a new descriptor.
            match unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) }
            {
                -1 => Err(io::Error::last_os_error()),
                descriptor => Ok(Self(unsafe { OwnedFd::from_raw_fd(descriptor as RawFd) })),
            }
        };
        // With this flag, from Linux 5.19 on, a signal does not interrupt a call that is being answered.
        let listener = install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(0));
        let listener = listener.context("seccomp is forbidden here, or another sandbox is using it")?;
        // SAFETY: this request takes a number. Before Linux 6.6 it fails, which only makes answers slower.
        unsafe { libc::ioctl(listener.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        Ok(listener)
    }

    /// Waits for the next stopped call. Returns `None` once no confined process is left.
    pub fn receive(&self) -> Option<libc::seccomp_notif> {
        loop {
            let mut polled = [PollFd::new(&self.0, PollFlags::IN)];
            if poll(&mut polled, None).is_ok() && !polled[0].revents().contains(PollFlags::IN) {
                return None;
            }
            // SAFETY: the struct holds only integers, and is the one that this request fills.
            let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            if unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) } == 0 {
                return Some(call);
            }
        }
    }

    /// Lets the call go ahead, or fails it with `error` if one is given.
    pub fn answer(&self, call: &libc::seccomp_notif, error: Option<Errno>) {
        let flags = if error.is_none() { libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 } else { 0 };
        let error = error.map_or(0, |error| -error.raw_os_error());
        let answer = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
        // SAFETY: the struct is the one that this request reads.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const answer) };
    }
}

pub enum Answer {
    Allow,
    /// The call fails with an error that it could also get outside the sandbox.
    Fail(Errno),
    /// The call fails only because it is confined.
    Refuse(Errno, Refusal),
}

impl Answer {
    pub fn forbid(what: &str) -> Self {
        Self::Refuse(Errno::PERM, Refusal::Other(what.into()))
    }

    /// Returns the first answer that does not allow the call, or `Allow` if they all do.
    pub fn of_all<E>(answers: impl IntoIterator<Item = Result<Self, E>>) -> Result<Self, E> {
        answers.into_iter().find(|answer| !matches!(answer, Ok(Self::Allow))).unwrap_or(Ok(Self::Allow))
    }
}
