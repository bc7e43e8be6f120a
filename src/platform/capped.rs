//! Runs work that bad input could make endless in a second `donewatch`, which the system kills at a memory or time cap.
//! The child reads one line of setup, and then answers each further line with one line.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};

use super::detach::sibling;

/// The processor time that each line may take. A long line gets more time and memory, in proportion to its length.
const SECONDS: u64 = 3;
const BYTES_IN_A_SECOND: u64 = 256 << 10;
const MEMORY: u64 = 256 << 20;
const MEMORY_FOR_A_BYTE: u64 = 128;

pub struct CappedProcess {
    command: &'static str,
    first_line: String,
    running: Option<(Child, ChildStdin, BufReader<ChildStdout>)>,
}

impl CappedProcess {
    /// The process does not start until the first call to `ask`.
    pub fn new(command: &'static str, first_line: String) -> Self {
        Self { command, first_line, running: None }
    }

    fn start(&self) -> Result<(Child, ChildStdin, BufReader<ChildStdout>)> {
        let mut command = Command::new(sibling("donewatch")?);
        command.arg(self.command).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let (mut input, output) = child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;
        writeln!(input, "{}", self.first_line)?;
        Ok((child, input, BufReader::new(output)))
    }

    /// Sends a line and returns the answer, or `None` if the process died at a cap.
    pub fn ask(&mut self, line: &str) -> Result<Option<String>> {
        let (running, mut answer) = (self.running.take().map_or_else(|| self.start(), Ok)?, String::new());
        let (_, input, output) = self.running.insert(running);
        let _ = input.write_all(format!("{line}\n").as_bytes()).and_then(|()| output.read_line(&mut answer));
        if !answer.ends_with('\n') {
            self.end();
        }
        Ok(self.running.as_ref().map(|_| answer))
    }

    fn end(&mut self) {
        if let Some((mut child, ..)) = self.running.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

impl Drop for CappedProcess {
    fn drop(&mut self) {
        self.end();
    }
}

/// Sets the soft limit on a resource. macOS does not enforce a cap on memory.
fn cap(resource: Resource, most: u64) {
    let maximum = getrlimit(resource).maximum;
    let _ = setrlimit(resource, Rlimit { current: Some(most.min(maximum.unwrap_or(most))), maximum });
}

pub fn serve_capped<T>(prepare: impl Fn(&str) -> Result<T>, answer: impl Fn(&T, &str) -> Result<String>) -> Result<()> {
    cap(Resource::Core, 0);
    let (mut lines, mut longest) = (io::stdin().lines(), 0);
    let prepared = prepare(&lines.next().context("there is no first line")??)?;
    loop {
        cap(Resource::Data, u64::MAX);
        let Some(line) = lines.next().transpose()? else { return Ok(()) };
        // The memory cap follows the longest line so far, whose memory may not have gone back to the system.
        longest = longest.max(line.len() as u64);
        let used = clock_gettime(ClockId::ProcessCPUTime).tv_sec.unsigned_abs();
        cap(Resource::Cpu, used + SECONDS + line.len() as u64 / BYTES_IN_A_SECOND);
        cap(Resource::Data, MEMORY + longest * MEMORY_FOR_A_BYTE);
        writeln!(io::stdout(), "{}", answer(&prepared, &line)?)?;
    }
}
