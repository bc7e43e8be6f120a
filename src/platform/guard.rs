//! Cleans up after this process if it is killed or interrupted.

use std::fs::File;
use std::io::{self, Write};
use std::process::{Child, Command, Stdio};

use super::detach::in_own_session;

/// Its input closes with no line when this process dies.
const SCRIPT: &str = r#"read -r line || exec "$@""#;

/// A waiting shell, which runs a command unless this is dropped first.
pub struct KillGuard(Child);

impl KillGuard {
    /// A `lock` stays held until the command has ended.
    pub fn new(cleanup: &Command, lock: Option<File>) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "sh"]).arg(cleanup.get_program()).args(cleanup.get_args()).env_clear();
        shell.stdin(Stdio::piped()).stdout(lock.map_or(Stdio::null(), Stdio::from)).stderr(Stdio::null());
        Ok(Self(in_own_session(&mut shell).current_dir("/").spawn()?))
    }
}

impl Drop for KillGuard {
    fn drop(&mut self) {
        let _ = self.0.stdin.take().map(|mut input| input.write_all(b"\n"));
        let _ = self.0.wait();
    }
}
