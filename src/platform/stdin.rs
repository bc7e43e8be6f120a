//! Standard input, without the standard library's buffer.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

pub fn is_ready(patience: Duration) -> bool {
    let stdin = io::stdin();
    poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Timespec::try_from(patience).ok().as_ref()) != Ok(0)
}

/// Reads once into the spare capacity. Returns false at the end of the input.
pub fn read_more(bytes: &mut Vec<u8>) -> io::Result<bool> {
    match rustix::io::read(io::stdin(), spare_capacity(bytes)) {
        Err(Errno::INTR | Errno::AGAIN) => Ok(true),
        read => Ok(read? > 0),
    }
}

pub fn as_file() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}
