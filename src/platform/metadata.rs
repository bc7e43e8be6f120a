//! Reads a file's metadata, and sets the few properties that need a Unix call.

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

/// Returns the file's `ctime`. Besides a write, a rename changes it, and so does setting the modification time.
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

/// Whether a file that is still open has been deleted.
pub fn is_deleted(file: &Metadata) -> bool {
    file.nlink() == 0
}

/// Returns the permission bits for the file's owner, its group and others, as in `0o644`.
pub fn mode(file: &Metadata) -> u32 {
    file.permissions().mode() & 0o777
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs_err::set_permissions(path, Permissions::from_mode(mode))
}

/// Gives `file` the owner of `model`, and returns whether it has that owner afterwards.
pub fn copy_owner(model: &Metadata, file: &File) -> io::Result<bool> {
    Ok(file.metadata()?.uid() == model.uid() || fchown(file, Some(model.uid()), None).is_ok())
}

pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    fs_err::os::unix::fs::symlink(target, link)
}

/// Whether this user may write to the path, and its disk is not full.
pub fn takes_writes(path: &Path) -> bool {
    let is_full = rustix::fs::statvfs(path).is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bfree == 0);
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok() && !is_full
}

/// Converts the bytes of a path or a variable that another program printed.
pub fn os_text(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}
