//! Runs a child in a process group of its own. The whole group ends at the time limit, when the job is cancelled, when
//! the `Group` is dropped, and even when this process is killed.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group};

/// The time between SIGTERM and SIGKILL.
pub(super) const GRACE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(20);
const CHUNK: usize = 64 * 1024;

/// The script of the group's leader. It kills the group when its input closes, as it does however this process dies.
const SENTINEL: &str = "trap '' TERM INT HUP; read -r line; kill -s KILL 0";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    Cancelled,
}

pub struct Job<'a> {
    pub command: Command,
    pub input: Vec<u8>,
    pub limit: Duration,
    /// Polled every few hundredths of a second while the child runs.
    pub is_cancelled: &'a dyn Fn() -> bool,
}

/// A child's process group. Whatever the child left running lives until this is dropped.
pub struct Group {
    sentinel: Child,
    child: Option<Child>,
    drains: Vec<JoinHandle<()>>,
}

impl Job<'_> {
    pub fn new(command: Command, limit: Duration) -> Self {
        Self { command, input: Vec::new(), limit, is_cancelled: &|| false }
    }

    /// Returns when the child itself ends, even if its own children keep its output open.
    pub fn run(mut self, output: &mut dyn FnMut(Stream, &[u8])) -> io::Result<(Ending, Group)> {
        let mut group = Group::new()?;
        let stdin = if self.input.is_empty() { Stdio::null() } else { Stdio::piped() };
        self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
        self.command.process_group(group.id().as_raw_pid());
        let child = group.child.insert(self.command.spawn()?);
        if let Some(mut stdin) = child.stdin.take() {
            let input = std::mem::take(&mut self.input);
            thread::spawn(move || stdin.write_all(&input));
        }
        let streams = [
            (Stream::Out, child.stdout.take().map(OwnedFd::from)),
            (Stream::Err, child.stderr.take().map(OwnedFd::from)),
        ];
        let mut pipes = Pipes(streams.into_iter().filter_map(|(stream, fd)| Some((stream, fd?.into()))).collect());

        let ending = self.supervise(child, &mut pipes, output)?;
        // A pipe holds at most 1 MiB, so this takes all that the child wrote and then stops.
        for _ in 0..(1 << 20) / CHUNK {
            if !pipes.pump(Duration::ZERO, output)? {
                break;
            }
        }
        let discard = |(_, mut pipe): (Stream, File)| thread::spawn(move || drop(io::copy(&mut pipe, &mut io::sink())));
        group.drains = pipes.0.into_iter().map(discard).collect();
        if matches!(ending, Ending::TimedOut | Ending::Cancelled) {
            group.end();
        }
        Ok((ending, group))
    }

    fn supervise(
        &self,
        child: &mut Child,
        pipes: &mut Pipes,
        output: &mut dyn FnMut(Stream, &[u8]),
    ) -> io::Result<Ending> {
        let started = Instant::now();
        let mut asked = started;
        // Closed pipes nearly always mean that the exit is an instant away.
        let mut pause = Duration::from_micros(50);
        loop {
            if pipes.0.is_empty() {
                thread::sleep(pause);
                pause = TICK.min(pause * 2);
            } else {
                pipes.pump(TICK, output)?;
            }
            if let Some(status) = child.try_wait()? {
                return Ok(status
                    .code()
                    .map_or_else(|| Ending::Signalled(status.signal().unwrap_or(0)), Ending::Exited));
            }
            if started.elapsed() >= self.limit {
                return Ok(Ending::TimedOut);
            }
            if asked.elapsed() >= TICK {
                asked = Instant::now();
                if (self.is_cancelled)() {
                    return Ok(Ending::Cancelled);
                }
            }
        }
    }
}

struct Pipes(Vec<(Stream, File)>);

impl Pipes {
    /// Reads once from each pipe that is ready within `patience`. Returns whether any pipe was ready.
    fn pump(&mut self, patience: Duration, output: &mut dyn FnMut(Stream, &[u8])) -> io::Result<bool> {
        let mut polled: Vec<_> = self.0.iter().map(|(_, pipe)| PollFd::new(pipe, PollFlags::IN)).collect();
        match poll(&mut polled, Timespec::try_from(patience).ok().as_ref()) {
            Err(Errno::INTR) => return Ok(true),
            result => result?,
        };
        let ready: Vec<_> = (0..polled.len()).filter(|&index| !polled[index].revents().is_empty()).collect();
        let mut chunk = [0; CHUNK];
        for &index in ready.iter().rev() {
            let (stream, pipe) = &mut self.0[index];
            match pipe.read(&mut chunk)? {
                0 => drop(self.0.remove(index)),
                length => output(*stream, &chunk[..length]),
            }
        }
        Ok(!ready.is_empty())
    }
}

impl Group {
    fn new() -> io::Result<Self> {
        let mut sentinel = Command::new("/bin/sh");
        sentinel.args(["-c", SENTINEL]).env_clear().process_group(0);
        sentinel.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { sentinel: sentinel.spawn()?, child: None, drains: Vec::new() })
    }

    /// Returns the group's id. The sentinel is reaped last, so the number cannot have passed to another process.
    fn id(&self) -> Pid {
        Pid::from_child(&self.sentinel)
    }

    fn end(&mut self) {
        let id = self.id();
        let Some(mut child) = self.child.take() else { return };
        let _ = kill_process_group(id, Signal::TERM);
        let asked = Instant::now();
        let mut is_over = || !matches!(child.try_wait(), Ok(None)) && self.drains.iter().all(JoinHandle::is_finished);
        while !is_over() && asked.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(2));
        }
        let _ = kill_process_group(id, Signal::KILL);
        // The child may have moved to another group.
        let _ = child.kill();
        let _ = child.wait();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.end();
        let _ = self.sentinel.wait();
    }
}

#[derive(Debug, Default)]
pub struct Tail {
    bytes: Vec<u8>,
}

impl Tail {
    const KEPT: usize = 4_000;

    pub fn push(&mut self, chunk: &[u8]) {
        self.bytes.extend_from_slice(&chunk[chunk.len().saturating_sub(Self::KEPT)..]);
        self.bytes.drain(..self.bytes.len().saturating_sub(Self::KEPT));
    }

    /// Returns the kept text, without colour codes or a partial character at its start.
    pub fn text(&self) -> String {
        let text = String::from_utf8_lossy(&self.bytes);
        let plain = anstream::adapter::strip_str(text.trim_start_matches(char::REPLACEMENT_CHARACTER)).to_string();
        plain.trim_end().to_owned()
    }
}
