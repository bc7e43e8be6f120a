//! Reads processes and clocks on macOS.

use std::ffi::OsString;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{io, ptr};

use crate::core::record::Millis;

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

/// Calls `proc_pidinfo`. `T` must be the struct that belongs to `flavour`, and must hold only integers.
unsafe fn process_info<T>(pid: u32, flavour: libc::c_int) -> io::Result<T> {
    let (mut info, size) = (MaybeUninit::<T>::zeroed(), size_of::<T>() as libc::c_int);
    // SAFETY: the buffer has `size` bytes, and any integers are a valid `T`.
    unsafe {
        let filled = libc::proc_pidinfo(pid.cast_signed(), flavour, 0, info.as_mut_ptr().cast(), size);
        if filled == size { Ok(info.assume_init()) } else { Err(io::Error::last_os_error()) }
    }
}

/// Returns the process's start time in microseconds of Unix time, or `None` if it is gone or a zombie.
pub fn start_of(pid: u32) -> io::Result<Option<u64>> {
    // SAFETY: the struct matches the flavour.
    match unsafe { process_info::<libc::proc_bsdinfo>(pid, libc::PROC_PIDTBSDINFO) } {
        Ok(it) => Ok((it.pbi_status != libc::SZOMB).then_some(it.pbi_start_tvsec * 1_000_000 + it.pbi_start_tvusec)),
        Err(error) if error.raw_os_error() == Some(libc::ESRCH) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Uses the short form of the record, which anyone may read, even for the `login` that a terminal starts as root.
pub fn parent_of(pid: u32) -> Option<u32> {
    // SAFETY: the struct matches the flavour.
    unsafe { process_info::<libc::proc_bsdshortinfo>(pid, libc::PROC_PIDT_SHORTBSDINFO) }.ok().map(|it| it.pbsi_ppid)
}

pub fn start_as_wall(start: u64) -> Option<Millis> {
    Millis::try_from(start.div_ceil(1_000)).ok()
}

/// The system gives the number of arguments, the program's path, padding, the arguments and the environment.
fn arguments_and_environment(pid: u32) -> Option<(Vec<u8>, Vec<u8>)> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.cast_signed()];
    // SAFETY: the call only reads a setting.
    let mut length = usize::try_from(unsafe { libc::sysconf(libc::_SC_ARG_MAX) }).ok()?;
    let mut bytes = vec![0_u8; length];
    // SAFETY: `name` has three parts, and `length` is the size of `bytes`.
    let result =
        unsafe { libc::sysctl(name.as_mut_ptr(), 3, bytes.as_mut_ptr().cast(), &raw mut length, ptr::null_mut(), 0) };
    let (count, rest) = bytes.get(..length).filter(|_| result == 0)?.split_first_chunk()?;
    let mut words = rest.split_inclusive(|&byte| byte == 0).skip(1).skip_while(|word| word == &[0]);
    let arguments = words.by_ref().take(u32::from_ne_bytes(*count) as usize).flatten().copied().collect();
    Some((arguments, words.flatten().copied().collect()))
}

/// Returns the process's command line, as words that each end in NUL.
pub fn arguments_of(pid: u32) -> Option<Vec<u8>> {
    Some(arguments_and_environment(pid)?.0)
}

/// Returns the environment that the process started with, as entries that each end in NUL.
/// It is empty for Apple's own programs, such as `/bin/sh`.
pub fn environment_of(pid: u32) -> Option<Vec<u8>> {
    Some(arguments_and_environment(pid)?.1)
}

pub fn all_pids() -> Vec<u32> {
    // No pid on macOS is higher than this.
    let mut pids = vec![0_u32; 100_000];
    // SAFETY: the size is that of the buffer.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as libc::c_int) };
    pids.truncate(count.try_into().unwrap_or_default());
    pids
}

pub fn folder_of(pid: u32) -> Option<PathBuf> {
    // SAFETY: the struct matches the flavour.
    let info = unsafe { process_info::<libc::proc_vnodepathinfo>(pid, libc::PROC_PIDVNODEPATHINFO) }.ok()?;
    let path = info.pvi_cdir.vip_path.as_flattened().iter().map(|it| it.cast_unsigned()).take_while(|&it| it != 0);
    Some(OsString::from_vec(path.collect()).into())
}

/// Returns `file` unchanged, since macOS has no path that leads through a folder's descriptor.
pub fn short_path(_folder: &std::fs::File, file: &Path) -> PathBuf {
    file.into()
}

/// Lists the Unix sockets that the process has bound. lsof shows any other socket by its peer, as `->ADDRESS`.
pub fn listening_sockets(pid: u32) -> Vec<PathBuf> {
    let listed = Command::new("/usr/sbin/lsof").args(["-a", "-U", "-Fn", "-p", &pid.to_string()]).output();
    let listed = listed.map(|output| output.stdout).unwrap_or_default();
    let names = listed.split(|&byte| byte == b'\n').filter_map(|line| line.strip_prefix(b"n"));
    names.filter(|name| !name.starts_with(b"->")).map(|name| OsString::from_vec(name.into()).into()).collect()
}

pub fn listens_on_a_port(pid: u32) -> bool {
    let listed = Command::new("/usr/sbin/lsof")
        .args(["-a", "-nP", "-iTCP", "-sTCP:LISTEN", "-t", "-p", &pid.to_string()])
        .output();
    listed.is_ok_and(|output| !output.stdout.is_empty())
}

pub fn born_at(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().and_then(|file| file.created()).ok()
}

/// The process that listens on a TCP port, if this user may see it.
pub fn listener_on(port: u16) -> Option<u32> {
    let listed =
        Command::new("/usr/sbin/lsof").args(["-nP", &format!("-iTCP:{port}"), "-sTCP:LISTEN", "-t"]).output().ok()?;
    String::from_utf8_lossy(&listed.stdout).lines().last()?.parse().ok()
}
