//! A socket at which one process receives short messages from others. No message touches the disk, and no sender waits.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketType, connect, socket, sockopt};

use super::files::if_present;
use super::metadata::set_mode;
use super::system::short_path;

const MAX_MESSAGE: u64 = 4 << 20;
/// How long to wait for a message's bytes. A sender writes as soon as it has connected, unless it has been stopped.
const PATIENCE: Duration = Duration::from_millis(500);

pub struct Mailbox(UnixListener);

/// Calls `act` with a path to the socket that fits in a socket address, which holds only about 100 bytes.
fn at_short_path<T>(path: &Path, act: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    match SocketAddrUnix::new(path) {
        Ok(_) => act(path),
        Err(_) => act(&short_path(&File::open(path.with_file_name(""))?, path)),
    }
}

impl Mailbox {
    /// Listens at `path`, replacing any earlier socket there.
    pub fn open(path: &Path) -> io::Result<Self> {
        if_present(std::fs::remove_file(path))?;
        let listener = at_short_path(path, |short| UnixListener::bind(short))?;
        set_mode(path, 0o600)?;
        Ok(Self(listener))
    }

    /// Takes the mailbox that the parent passed on with `into_stdio`, if it passed one.
    pub fn from_stdout() -> Option<Self> {
        let listener = UnixListener::from(io::stdout().as_fd().try_clone_to_owned().ok()?);
        listener.local_addr().is_ok_and(|address| address.as_pathname().is_some()).then_some(Self(listener))
    }

    pub fn into_stdio(self) -> Stdio {
        OwnedFd::from(self.0).into()
    }

    pub fn wait(&self) {
        let _ = poll(&mut [PollFd::new(&self.0, PollFlags::IN)], None);
    }

    /// Returns the messages that have arrived. A message that was cut short is dropped.
    pub fn take_all(&self) -> Vec<Vec<u8>> {
        let read = |stream: UnixStream| {
            let mut bytes = Vec::new();
            // On macOS a connection inherits its listener's non-blocking mode.
            // It also refuses a timeout once its sender has gone.
            let _ = stream.set_nonblocking(false).and(stream.set_read_timeout(Some(PATIENCE)));
            stream.take(MAX_MESSAGE).read_to_end(&mut bytes).ok()?;
            let (length, message) = bytes.split_first_chunk()?;
            (u64::from_le_bytes(*length) == message.len() as u64).then(|| message.to_vec())
        };
        let _ = self.0.set_nonblocking(true);
        self.0.incoming().map_while(Result::ok).filter_map(read).collect()
    }

    pub fn send(path: &Path, message: &[u8]) -> io::Result<()> {
        let mut stream = UnixStream::from(socket(AddressFamily::UNIX, SocketType::STREAM, None)?);
        stream.set_nonblocking(true)?;
        let _ = sockopt::set_socket_send_buffer_size(&stream, 1 << 20);
        at_short_path(path, |short| Ok(connect(&stream, &SocketAddrUnix::new(short)?)?))?;
        stream.write_all(&[&(message.len() as u64).to_le_bytes(), message].concat())
    }
}

/// Connects to a Unix socket. `patience` is the time limit for each read and each write.
pub fn local_socket(path: &Path, patience: Duration) -> io::Result<impl Read + Write + use<>> {
    // An address holds about 100 bytes, so a longer path is a link to a socket with a short path.
    let stream = UnixStream::connect(path.canonicalize()?)?;
    stream.set_read_timeout(Some(patience))?;
    stream.set_write_timeout(Some(patience))?;
    Ok(stream)
}
