//! Ends the processes that have left their parent's group, as the client's tools do.
//! They are known by the value of one variable that they inherit.

use std::io::{self, Write};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::detach::{detach, sibling};
use super::group::GRACE;
use super::identity::carrying;

pub const RUN_VARIABLE: &str = "DONEWATCH_RUN";

/// Its input closes with no line when this process is killed.
const GUARD: &str = r#"read -r line || exec "$0" reap "$1""#;

/// They end when this is dropped, and even when this process is killed.
pub struct MarkedProcesses {
    tag: String,
    guard: Child,
}

impl MarkedProcesses {
    pub fn marked(tag: String) -> io::Result<Self> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD]).arg(sibling("donewatch")?).arg(&tag).env_clear();
        Ok(Self { tag, guard: detach(&mut guard, Stdio::piped())? })
    }

    pub fn mark(&self, command: &mut Command) {
        command.env(RUN_VARIABLE, &self.tag);
    }

    pub fn end(&self) {
        reap_marked(&self.tag);
    }
}

impl Drop for MarkedProcesses {
    fn drop(&mut self) {
        self.end();
        let _ = self.guard.stdin.take().map(|mut input| input.write_all(b"\n"));
        let _ = self.guard.wait();
    }
}

/// Asks each once, and kills those that stay. One that even a kill does not end is left to the system.
pub fn reap_marked(tag: &str) {
    let (started, mut asked) = (Instant::now(), Vec::new());
    while let found @ [_, ..] = &carrying(&format!("{RUN_VARIABLE}={tag}"))[..]
        && started.elapsed() < 3 * GRACE
    {
        for pid in found.iter().filter_map(|&pid| Pid::from_raw(pid.cast_signed())) {
            if started.elapsed() >= GRACE {
                let _ = kill_process(pid, Signal::KILL);
            } else if !asked.contains(&pid) {
                let _ = kill_process(pid, Signal::TERM);
                asked.push(pid);
            }
        }
        thread::sleep(Duration::from_millis(5));
    }
}
