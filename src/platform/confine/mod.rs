//! Runs a command so that it can read anything, and can change nothing outside a few folders.
//! A second `donewatch` starts it under the system's own sandbox, and logs what that refuses.

mod log;
mod policy;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use log::Log;
pub use log::{Refusal, Refusals, Unconfinable, read_refusals};
pub use policy::{Policy, Service};

use super::detach::sibling;

/// Whether the sandbox reports what it has refused. Only Linux's does.
pub const REPORTS_REFUSALS: bool = cfg!(target_os = "linux");

/// The exit status of a shell that cannot start a program.
const CANNOT_START: u8 = 127;

/// Wraps the program and arguments of `command`. After the run, `read_refusals` reads `log`.
pub fn confined(command: &Command, policy: &Policy, log: &Path) -> io::Result<Command> {
    let mut wrapper = Command::new(sibling("donewatch")?);
    wrapper.arg("confine").arg("--log").arg(log);
    for folder in &policy.writable {
        wrapper.arg("--writable").arg(folder);
    }
    wrapper.args(policy.reach.iter().map(|service| format!("--reach={service}")));
    wrapper.arg("--").arg(command.get_program()).args(command.get_args());
    Ok(wrapper)
}

/// Serves `donewatch confine`, and returns the command's exit status. A command that cannot be confined is not run.
pub fn run_confined(policy: &Policy, log: &Path, words: &[OsString]) -> Result<u8> {
    let (program, arguments) = words.split_first().context("no command was given")?;
    let mut command = Command::new(program);
    command.args(arguments);
    let log = Log::create(log)?;
    match system::run(policy, command, &log) {
        Ok(Ok(status)) => return Ok(status),
        Ok(Err(error)) => eprintln!("{}: {error}", program.display()),
        Err(cause) => log.note_unconfinable(&format!("{cause:#}")),
    }
    Ok(CANNOT_START)
}
