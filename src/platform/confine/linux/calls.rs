//! The system calls that can change something outside the sandbox, and what their arguments mean.

use libc::c_long;
use seccompiler::{SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompRule};

use super::seccomp::Watched;

/// What a system call does. Each `usize` is the index of an argument.
#[derive(Clone, Copy)]
pub enum Call {
    File(Action, Operand),
    Rename(Operand, Operand),
    /// Changes the flags of an open file, if the request is one of `SETS_FLAGS`.
    Ioctl,
    Bind,
    Listen,
    /// Contacts the address in this argument. The next argument is the address's length.
    Contact(usize),
    /// Sends messages. If the call can send several, this argument holds their number.
    SendMessages(Option<usize>),
    Kill,
    KillByDescriptor,
    /// Changes the limits or the scheduling of the process in the first argument, where 0 is the caller.
    Schedule,
    /// Changes the priority of the target in the second argument, which is one process if the first has this value.
    Priority(i32),
    /// Uses the System V object that the first argument names. The text names the object's table in /proc/sysvipc.
    SystemV(&'static str),
    /// The call cannot be inspected, so the caller must do without it, as on an older kernel.
    Unsupported,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    /// Opens the file, with the flags in this argument if the call takes any.
    Open(Option<usize>),
    /// The call fails if the file exists.
    Make,
    /// The call fails unless the file exists.
    Change,
    /// The file may exist or not.
    Replace,
}

/// How a call names a file.
#[derive(Clone, Copy)]
pub struct Operand {
    pub descriptor: Option<usize>,
    pub path: Option<usize>,
    pub link: Link,
}

/// What a call does when the last part of its path is a symbolic link.
#[derive(Clone, Copy)]
pub enum Link {
    Followed,
    Kept,
    /// The link is followed unless the flags in this argument include `AT_SYMLINK_NOFOLLOW`.
    ByFlags(usize),
}

const fn path(path: usize, link: Link) -> Operand {
    Operand { descriptor: None, path: Some(path), link }
}

/// Describes a file that is named by a folder's descriptor and a path in the next argument.
const fn at(descriptor: usize, link: Link) -> Operand {
    Operand { descriptor: Some(descriptor), path: Some(descriptor + 1), link }
}

pub const OPEN_FILE: Operand = Operand { descriptor: Some(0), path: None, link: Link::Followed };

/// `FS_IOC_SETFLAGS` and `FS_IOC_FSSETXATTR`.
const SETS_FLAGS: [u64; 2] = [0x4008_6602, 0x401c_5820];

/// From linux/ioprio.h.
const IOPRIO_WHO_PROCESS: i32 = 1;

// These have the same number on every processor, and the libc crate does not have all of them yet.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const FILE_SETATTR: c_long = 469;

use Action::{Change, Make, Open};
use Call::{File, Rename, SystemV};
use Link::{ByFlags, Followed, Kept};

const CALLS: &[(c_long, Call)] = &[
    (libc::SYS_openat, File(Open(Some(2)), at(0, Followed))),
    (libc::SYS_truncate, File(Change, path(0, Followed))),
    (libc::SYS_mkdirat, File(Make, at(0, Kept))),
    (libc::SYS_mknodat, File(Make, at(0, Kept))),
    (libc::SYS_symlinkat, File(Make, at(1, Kept))),
    (libc::SYS_linkat, File(Make, at(2, Kept))),
    (libc::SYS_unlinkat, File(Change, at(0, Kept))),
    (libc::SYS_renameat, Rename(at(0, Kept), at(2, Kept))),
    (libc::SYS_renameat2, Rename(at(0, Kept), at(2, Kept))),
    (libc::SYS_fchmod, File(Change, OPEN_FILE)),
    (libc::SYS_fchmodat, File(Change, at(0, Followed))),
    (FCHMODAT2, File(Change, at(0, ByFlags(3)))),
    (libc::SYS_fchown, File(Change, OPEN_FILE)),
    (libc::SYS_fchownat, File(Change, at(0, ByFlags(4)))),
    (libc::SYS_utimensat, File(Change, at(0, ByFlags(3)))),
    (libc::SYS_setxattr, File(Change, path(0, Followed))),
    (libc::SYS_lsetxattr, File(Change, path(0, Kept))),
    (libc::SYS_fsetxattr, File(Change, OPEN_FILE)),
    (SETXATTRAT, File(Change, at(0, ByFlags(2)))),
    (libc::SYS_removexattr, File(Change, path(0, Followed))),
    (libc::SYS_lremovexattr, File(Change, path(0, Kept))),
    (libc::SYS_fremovexattr, File(Change, OPEN_FILE)),
    (REMOVEXATTRAT, File(Change, at(0, ByFlags(2)))),
    (FILE_SETATTR, File(Change, at(0, ByFlags(4)))),
    (libc::SYS_ioctl, Call::Ioctl),
    (libc::SYS_bind, Call::Bind),
    (libc::SYS_listen, Call::Listen),
    (libc::SYS_connect, Call::Contact(1)),
    (libc::SYS_sendto, Call::Contact(4)),
    (libc::SYS_sendmsg, Call::SendMessages(None)),
    (libc::SYS_sendmmsg, Call::SendMessages(Some(2))),
    (libc::SYS_kill, Call::Kill),
    (libc::SYS_rt_sigqueueinfo, Call::Kill),
    (libc::SYS_pidfd_send_signal, Call::KillByDescriptor),
    (libc::SYS_prlimit64, Call::Schedule),
    (libc::SYS_sched_setaffinity, Call::Schedule),
    (libc::SYS_sched_setattr, Call::Schedule),
    (libc::SYS_sched_setparam, Call::Schedule),
    (libc::SYS_sched_setscheduler, Call::Schedule),
    (libc::SYS_setpriority, Call::Priority(libc::PRIO_PROCESS as i32)),
    (libc::SYS_ioprio_set, Call::Priority(IOPRIO_WHO_PROCESS)),
    (libc::SYS_shmat, SystemV("shm")),
    (libc::SYS_shmctl, SystemV("shm")),
    (libc::SYS_semctl, SystemV("sem")),
    (libc::SYS_semop, SystemV("sem")),
    (libc::SYS_semtimedop, SystemV("sem")),
    (libc::SYS_msgctl, SystemV("msg")),
    (libc::SYS_msgsnd, SystemV("msg")),
    (libc::SYS_msgrcv, SystemV("msg")),
    (libc::SYS_openat2, Call::Unsupported),
    (libc::SYS_io_uring_setup, Call::Unsupported),
    (libc::SYS_mq_open, Call::Unsupported),
    (libc::SYS_mq_unlink, Call::Unsupported),
    (libc::SYS_add_key, Call::Unsupported),
    (libc::SYS_keyctl, Call::Unsupported),
];

/// The calls that take a plain path. Newer processors have only the forms that take a folder's descriptor.
#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[(c_long, Call)] = &[
    (libc::SYS_open, File(Open(Some(1)), path(0, Followed))),
    (libc::SYS_creat, File(Open(None), path(0, Followed))),
    (libc::SYS_mkdir, File(Make, path(0, Kept))),
    (libc::SYS_mknod, File(Make, path(0, Kept))),
    (libc::SYS_symlink, File(Make, path(1, Kept))),
    (libc::SYS_link, File(Make, path(1, Kept))),
    (libc::SYS_unlink, File(Change, path(0, Kept))),
    (libc::SYS_rmdir, File(Change, path(0, Kept))),
    (libc::SYS_rename, Rename(path(0, Kept), path(1, Kept))),
    (libc::SYS_chmod, File(Change, path(0, Followed))),
    (libc::SYS_chown, File(Change, path(0, Followed))),
    (libc::SYS_lchown, File(Change, path(0, Kept))),
    (libc::SYS_utime, File(Change, path(0, Followed))),
    (libc::SYS_utimes, File(Change, path(0, Followed))),
    (libc::SYS_futimesat, File(Change, at(0, Followed))),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(c_long, Call)] = &[];

pub fn call_numbered(number: c_long) -> Option<Call> {
    CALLS.iter().chain(OLDER_CALLS).find(|(known, _)| *known == number).map(|(_, call)| *call)
}

/// Lists the calls that the filter stops. A frequent call is stopped only if its arguments make it change something.
pub fn watched() -> Watched {
    let rule = |argument: usize, length, test, value| {
        let condition = SeccompCondition::new(argument as u8, length, test, value).expect("the argument exists");
        SeccompRule::new(vec![condition]).expect("the rule has a condition")
    };
    let rules = |call: Call| match call {
        File(Open(Some(flags)), _) => [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC]
            .map(|flag| rule(flags, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(flag as u64), flag as u64))
            .into(),
        Call::Ioctl => SETS_FLAGS.map(|request| rule(1, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, request)).into(),
        Call::Contact(address) => vec![rule(address, SeccompCmpArgLen::Qword, SeccompCmpOp::Ne, 0)],
        Call::Schedule => vec![rule(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, 0)],
        _ => Vec::new(),
    };
    CALLS.iter().chain(OLDER_CALLS).map(|(number, call)| (*number, rules(*call))).collect()
}
