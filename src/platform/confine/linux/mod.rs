//! Confines a command with Landlock and seccomp, neither of which needs a privilege or a namespace.
//!
//! Landlock forbids writes outside the writable folders. It does not cover modes and times, and cannot tell whose a
//! server is, so seccomp stops each such call until a thread of this process has answered it.

mod answer;
mod caller;
mod calls;
mod descendants;
mod files;
mod network;
mod restrict;
mod seccomp;
mod supervisor;

use std::process::Command;
use std::sync::mpsc::channel;
use std::{io, thread};

use anyhow::{Context, Result};

use super::log::Log;
use super::policy::Policy;
use crate::platform::signals::HeldSignal;
use files::SharedMemory;
use seccomp::Listener;
use supervisor::Supervisor;

/// The outer error says why it cannot be confined, and the inner one why it cannot start.
pub fn run(policy: &Policy, mut command: Command, log: &Log) -> Result<io::Result<u8>> {
    descendants::adopt_orphans()?;
    // The command gets the same signals, and this process must stay to answer its calls.
    let _held = HeldSignal::listen()?;
    let shared_memory = SharedMemory::default();
    let supervisor = Supervisor::new(policy, shared_memory.clone(), log.clone());
    let (sender, receiver) = channel::<Listener>();
    thread::spawn(move || receiver.recv().map(|listener| supervisor.serve(&listener)));
    // A restriction holds only for the thread that asks for it, and for that thread's children.
    let restricted = move || -> Result<_> {
        restrict::this_thread(&policy.writable)?;
        sender.send(Listener::install(&calls::watched())?).ok().context("the supervisor has ended")?;
        Ok(command.spawn().and_then(|child| descendants::wait_for(&child)))
    };
    let status = thread::scope(|scope| scope.spawn(restricted).join()).expect("the thread does not panic");
    descendants::end_all();
    shared_memory.remove();
    status
}
