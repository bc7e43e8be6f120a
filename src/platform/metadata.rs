//! What the system says of a file, and the few things about one that only it can set.

use std::ffi::OsStr;
use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use crate::core::record::Millis;

/// Seconds and nanoseconds of Unix time.
pub type ExactTime = (i64, i64);

pub fn modified_exactly(file: &Metadata) -> ExactTime {
    (file.mtime(), file.mtime_nsec())
}

/// Also moved by a rename, and by setting the time of writing.
pub fn touched_exactly(file: &Metadata) -> ExactTime {
    (file.ctime(), file.ctime_nsec())
}

pub fn modified_at(file: &Metadata) -> Millis {
    file.mtime() * 1000 + file.mtime_nsec() / 1_000_000
}

pub fn touched_at(file: &Metadata) -> Millis {
    file.ctime() * 1000 + file.ctime_nsec() / 1_000_000
}

pub fn inode(file: &Metadata) -> u64 {
    file.ino()
}

/// Of a file that is still open.
pub fn is_deleted(file: &Metadata) -> bool {
    file.nlink() == 0
}

/// The bits for its owner, its group and others, as in `0o644`.
pub fn mode(file: &Metadata) -> u32 {
    file.permissions().mode() & 0o777
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs_err::set_permissions(path, Permissions::from_mode(mode))
}

/// Returns whether the file has that owner now.
pub fn copy_owner(model: &Metadata, file: &File) -> io::Result<bool> {
    Ok(file.metadata()?.uid() == model.uid() || fchown(file, Some(model.uid()), None).is_ok())
}

pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    fs_err::os::unix::fs::symlink(target, link)
}

/// This user may write to it, and its disk is not full.
pub fn takes_writes(path: &Path) -> bool {
    let is_full = rustix::fs::statvfs(path).is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bfree == 0);
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok() && !is_full
}

/// A path or a variable, as another program printed it.
pub fn os_text(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}
