//! Reads processes and clocks on Linux.

use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use procfs::FromRead;
use procfs::process::Stat;
use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
use rustix::time::{ClockId, clock_gettime};

use super::files::read_head;
use crate::core::record::Millis;

/// The state of a listening TCP socket in /proc/net/tcp.
const LISTENS: &str = "0A";

fn read_clock(clock: ClockId) -> Millis {
    let time = clock_gettime(clock);
    time.tv_sec * 1_000 + time.tv_nsec / 1_000_000
}

/// This clock stands still while the machine is suspended.
pub fn awake() -> Millis {
    read_clock(ClockId::Monotonic)
}

pub fn boot() -> u32 {
    static BOOT: LazyLock<Option<u32>> = LazyLock::new(|| {
        let id = read_head::<8>("/proc/sys/kernel/random/boot_id").ok()?;
        u32::from_str_radix(str::from_utf8(&id).ok()?, 16).ok()
    });
    BOOT.unwrap_or_default()
}

pub fn pid_namespace() -> u64 {
    // The link reads as `pid:[4026531836]`. Following it would cost far more than reading it.
    static NAMESPACE: LazyLock<Option<u64>> = LazyLock::new(|| {
        fs::read_link("/proc/self/ns/pid").ok()?.to_str()?.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok()
    });
    NAMESPACE.unwrap_or_default()
}

/// Returns the process's start time in ticks since boot, or `None` if it is gone or a zombie.
pub fn start_of(pid: u32) -> io::Result<Option<u64>> {
    match read_head::<2048>(format!("/proc/{pid}/stat")) {
        Ok(line) => {
            let stat = Stat::from_read(line.as_slice()).map_err(|_| io::ErrorKind::InvalidData)?;
            Ok((!matches!(stat.state, 'Z' | 'X')).then_some(stat.starttime))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

pub fn parent_of(pid: u32) -> Option<u32> {
    Stat::from_file(format!("/proc/{pid}/stat")).ok()?.ppid.try_into().ok()
}

/// Converts a start time to Unix time. It rounds up a tick, so that nothing written before the start seems later.
pub fn start_as_wall(start: u64) -> Option<Millis> {
    let after_boot = Millis::try_from((start + 1) * 1_000 / rustix::param::clock_ticks_per_second()).ok()?;
    // In this order, a pause between the two readings can only make the result later.
    // The smallest of three tries should have no pause in it.
    let booted = || {
        let uptime = read_clock(ClockId::Boottime);
        read_clock(ClockId::Realtime) - uptime
    };
    Some(booted().min(booted()).min(booted()) + after_boot)
}

/// Returns the process's command line, as words that each end in NUL.
pub fn arguments_of(pid: u32) -> Option<Vec<u8>> {
    fs::read(format!("/proc/{pid}/cmdline")).ok()
}

/// Returns the environment that the process started with, as entries that each end in NUL.
pub fn environment_of(pid: u32) -> Option<Vec<u8>> {
    fs::read(format!("/proc/{pid}/environ")).ok()
}

pub fn all_pids() -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn folder_of(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

/// Returns a path to `file` through the descriptor of its `folder`, which is short however long the real path is.
pub fn short_path(folder: &fs::File, file: &Path) -> PathBuf {
    Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(file.file_name().unwrap_or_default())
}

/// Returns the rows of a kernel socket table whose sockets the process has open. `inode_column` identifies the socket.
fn open_sockets(pid: u32, table: &str, inode_column: usize) -> Vec<Vec<String>> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    let open = Vec::from_iter(descriptors.filter_map(|descriptor| descriptor.path().read_link().ok()));
    let is_open = |row: &Vec<String>| {
        row.get(inode_column).is_some_and(|inode| open.contains(&format!("socket:[{inode}]").into()))
    };
    let table = fs::read(format!("/proc/{pid}/net/{table}")).unwrap_or_default();
    String::from_utf8_lossy(&table)
        .lines()
        .map(|row| row.split_whitespace().map(String::from).collect())
        .filter(is_open)
        .collect()
}

/// Lists the Unix sockets that the process listens on, as it named them. An abstract name starts with `@`.
pub fn listening_sockets(pid: u32) -> Vec<PathBuf> {
    const ACCEPTS_CONNECTIONS: &str = "00010000";
    let listening = open_sockets(pid, "unix", 6).into_iter().filter(|row| row[3] == ACCEPTS_CONNECTIONS);
    listening.map(|row| row[7..].join(" ").into()).collect()
}

pub fn listens_on_a_port(pid: u32) -> bool {
    ["tcp", "tcp6"].iter().flat_map(|table| open_sockets(pid, table, 9)).any(|row| row[3] == LISTENS)
}

/// Returns when a file was created, if the file system records that. With musl, the standard library does not ask.
pub fn born_at(path: &Path) -> Option<SystemTime> {
    let file = statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::BTIME).ok()?;
    let since_epoch = Duration::new(file.stx_btime.tv_sec.try_into().ok()?, file.stx_btime.tv_nsec);
    (file.stx_mask & StatxFlags::BTIME.bits() != 0).then(|| SystemTime::UNIX_EPOCH + since_epoch)
}

/// The process that listens on a TCP port, if this user may see it.
pub fn listener_on(port: u16) -> Option<u32> {
    let tables =
        ["tcp", "tcp6"].map(|table| fs::read_to_string(format!("/proc/net/{table}")).unwrap_or_default()).concat();
    let rows = tables.lines().map(|row| Vec::from_iter(row.split_whitespace()));
    let sockets = Vec::from_iter(
        rows.filter(|row| row.len() > 9 && row[3] == LISTENS && row[1].ends_with(&format!(":{port:04X}")))
            .map(|row| PathBuf::from(format!("socket:[{}]", row[9]))),
    );
    let has_it = |pid: &u32| {
        fs::read_dir(format!("/proc/{pid}/fd"))
            .into_iter()
            .flatten()
            .flatten()
            .any(|descriptor| descriptor.path().read_link().is_ok_and(|target| sockets.contains(&target)))
    };
    // A reloader shares its socket with the worker, which is the later process.
    all_pids().into_iter().filter(|pid| !sockets.is_empty() && has_it(pid)).max_by_key(|pid| start_of(*pid).ok())
}
