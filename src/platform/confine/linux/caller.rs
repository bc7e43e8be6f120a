//! Inspects a thread that is waiting in a system call, through /proc.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::platform::os_text;

pub struct Caller {
    pub thread: u32,
    pub arguments: [u64; 6],
}

impl Caller {
    /// Reads an argument of the type `int`.
    pub fn number(&self, argument: usize) -> i32 {
        self.arguments[argument] as i32
    }

    pub fn folder(&self) -> PathBuf {
        format!("/proc/{}", self.thread).into()
    }

    /// Returns the link in /proc to the file that a descriptor argument has open.
    pub fn descriptor(&self, argument: usize) -> PathBuf {
        match self.number(argument) {
            libc::AT_FDCWD => self.folder().join("cwd"),
            number => self.folder().join(format!("fd/{number}")),
        }
    }

    /// Reads the caller's memory. The result is shorter than `length` if the mapped memory ends first.
    pub fn read(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let filled = File::open(self.folder().join("mem"))?.read_at(&mut bytes, address)?;
        bytes.truncate(filled);
        Ok(bytes)
    }

    /// Reads the path that an argument points to. A null pointer gives an empty path.
    pub fn read_path(&self, argument: usize) -> io::Result<PathBuf> {
        let address = self.arguments[argument];
        let bytes = if address == 0 { Vec::new() } else { self.read(address, libc::PATH_MAX as usize)? };
        Ok(os_text(bytes.split(|byte| *byte == 0).next().unwrap_or_default()).into())
    }

    /// Translates a path that the caller gave, so that it names the same file here. A relative path starts at `base`.
    pub fn locate(&self, base: &Path, path: &Path) -> PathBuf {
        const OWN: [(&str, &str); 6] = [
            ("/proc/self", ""),
            ("/proc/thread-self", ""),
            ("/dev/fd", "fd"),
            ("/dev/stdin", "fd/0"),
            ("/dev/stdout", "fd/1"),
            ("/dev/stderr", "fd/2"),
        ];
        let own = OWN.iter().find_map(|(start, place)| {
            Some(self.folder().iter().chain(Path::new(place)).chain(path.strip_prefix(start).ok()?).collect())
        });
        own.unwrap_or_else(|| if path.as_os_str().is_empty() { base.into() } else { base.join(path) })
    }
}
