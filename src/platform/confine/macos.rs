//! Confines a command with `sandbox-exec`.

use std::io;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::log::Log;
use super::policy::Policy;
use super::seatbelt;
use crate::platform::become_program;

/// The outer error says why the command cannot be confined, and the inner error why it cannot start.
pub fn run(policy: &Policy, command: Command, _log: &Log) -> Result<io::Result<u8>> {
    let netstat = Command::new("/usr/sbin/netstat").arg("-an").output().context("netstat cannot start")?;
    ensure!(netstat.status.success() && !netstat.stdout.is_empty(), "netstat does not say which ports are in use");
    let arguments = seatbelt::arguments(policy, &seatbelt::ports_in_use(&String::from_utf8_lossy(&netstat.stdout)));
    let sandboxed = || {
        let mut sandbox = Command::new("/usr/bin/sandbox-exec");
        sandbox.args(&arguments);
        sandbox
    };
    // Tries `sandbox-exec` first, since inside another sandbox it fails with a status that a test could give too.
    let trial = sandboxed().arg("/usr/bin/true").output().context("sandbox-exec cannot start")?;
    ensure!(trial.status.success(), "sandbox-exec fails here: {}", String::from_utf8_lossy(&trial.stderr).trim());
    Ok(Err(become_program(sandboxed().arg(command.get_program()).args(command.get_args()))))
}
