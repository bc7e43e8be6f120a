//! What only macOS answers this way.

use std::mem::MaybeUninit;
use std::{io, ptr};

use crate::record::Millis;

/// Unlike `CLOCK_MONOTONIC` here, this clock stands still while the machine sleeps.
pub fn awake() -> Millis {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the answer.
    unsafe { libc::clock_gettime(libc::CLOCK_UPTIME_RAW, &raw mut time) };
    time.tv_sec * 1_000 + time.tv_nsec / 1_000_000
}

pub fn boot() -> u32 {
    let mut id = [0_u8; 40];
    let mut length = id.len();
    // SAFETY: the name ends in NUL, and `length` is the size of `id`.
    unsafe {
        libc::sysctlbyname(
            c"kern.bootsessionuuid".as_ptr(),
            id.as_mut_ptr().cast(),
            &raw mut length,
            ptr::null_mut(),
            0,
        )
    };
    const_hex::decode_to_array(&id[..8]).map_or(0, u32::from_be_bytes)
}

pub fn pid_namespace() -> u64 {
    0
}

/// None for a process that is gone, or a zombie.
pub fn start_of(pid: u32) -> io::Result<Option<u64>> {
    let mut info = MaybeUninit::<libc::proc_bsdinfo>::zeroed();
    let size = size_of::<libc::proc_bsdinfo>() as libc::c_int;
    // SAFETY: the buffer has `size` bytes.
    let filled =
        unsafe { libc::proc_pidinfo(pid.cast_signed(), libc::PROC_PIDTBSDINFO, 0, info.as_mut_ptr().cast(), size) };
    if filled != size {
        let error = io::Error::last_os_error();
        return if error.raw_os_error() == Some(libc::ESRCH) { Ok(None) } else { Err(error) };
    }
    // SAFETY: the struct holds only integers, and the call filled it.
    let info = unsafe { info.assume_init() };
    Ok((info.pbi_status != libc::SZOMB).then_some(info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec))
}

/// The short form of the record is open to all, also for the `login` that a terminal starts as root.
pub fn parent_of(pid: u32) -> Option<u32> {
    let mut info = MaybeUninit::<libc::proc_bsdshortinfo>::zeroed();
    let size = size_of::<libc::proc_bsdshortinfo>() as libc::c_int;
    // SAFETY: the buffer has `size` bytes.
    let filled = unsafe {
        libc::proc_pidinfo(pid.cast_signed(), libc::PROC_PIDT_SHORTBSDINFO, 0, info.as_mut_ptr().cast(), size)
    };
    // SAFETY: the struct holds only integers, and the call filled it.
    (filled == size).then(|| unsafe { info.assume_init() }.pbsi_ppid)
}

pub fn start_as_wall(start: u64) -> Option<Millis> {
    Millis::try_from(start.div_ceil(1_000)).ok()
}

/// Its command line, as words that each end in NUL. A count comes before them, and its environment after.
pub fn arguments_of(pid: u32) -> Option<Vec<u8>> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.cast_signed()];
    // The system's own limit on a command line.
    let mut bytes = vec![0_u8; 1 << 20];
    let mut length = bytes.len();
    // SAFETY: `name` has three parts, and `length` is the size of `bytes`.
    let result =
        unsafe { libc::sysctl(name.as_mut_ptr(), 3, bytes.as_mut_ptr().cast(), &raw mut length, ptr::null_mut(), 0) };
    bytes.truncate(length);
    (result == 0).then_some(bytes)
}

/// The processes that started with this `NAME=value` in their environment, which `ps -E` shows after the arguments.
pub fn carrying(mark: &str) -> Vec<i32> {
    let listing = std::process::Command::new("/bin/ps").args(["-xEww", "-o", "pid=,command="]).output();
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    let marked = |line: &str| {
        let mut words = line.split_whitespace();
        words.next()?.parse().ok().filter(|_| words.any(|word| word == mark))
    };
    String::from_utf8_lossy(&listing).lines().filter_map(marked).collect()
}

/// As it was when the process started, up to its first space.
pub fn variable_of(pid: u32, name: &str) -> Option<String> {
    let listing =
        std::process::Command::new("/bin/ps").args(["-Eww", "-o", "command=", "-p", &pid.to_string()]).output();
    let line = String::from_utf8(listing.ok()?.stdout).ok()?;
    line.split_whitespace().rev().find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.into()))
}

pub fn folder_of(pid: u32) -> Option<std::path::PathBuf> {
    variable_of(pid, "PWD").map(Into::into)
}
