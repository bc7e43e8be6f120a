//! A socket in the file system.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

/// `patience` is for each read and write.
pub fn local_socket(path: &Path, patience: Duration) -> io::Result<impl Read + Write + use<>> {
    // An address holds about 100 bytes, so a socket with a longer path is a link to one with a short path.
    let stream = UnixStream::connect(path.canonicalize()?)?;
    stream.set_read_timeout(Some(patience))?;
    stream.set_write_timeout(Some(patience))?;
    Ok(stream)
}
