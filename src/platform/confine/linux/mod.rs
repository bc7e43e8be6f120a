//! Confines a command with Landlock and seccomp, neither of which needs a privilege or a namespace.
//!
//! Landlock forbids writes outside the writable folders. It does not cover modes and times, and cannot tell who owns a
//! server, so seccomp stops each such call until a thread of this process has answered it.
//!
//! To a confined program, `io_uring`, `openat2`, the keyrings and POSIX message queues appear to be missing. New files
//! in /dev/shm are allowed, and are removed after a run that is not interrupted. Before Linux 5.19, Landlock also
//! forbids moving a file to another folder.

mod caller;
mod calls;
mod descendants;
mod files;
mod network;
mod seccomp;
mod supervisor;

use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc::channel;
use std::{io, thread};

use anyhow::{Context, Result, ensure};
use files::{DEVICES, SHARED_MEMORY, SharedMemory};
use landlock::{ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope, path_beneath_rules};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};
use seccomp::Listener;
use supervisor::Supervisor;

use super::log::Log;
use super::policy::Policy;
use crate::platform::signals::HeldSignal;

/// The outer error says why the command cannot be confined, and the inner error why it cannot start.
pub fn run(policy: &Policy, mut command: Command, log: &Log) -> Result<io::Result<u8>> {
    descendants::adopt_orphans()?;
    // The command gets the same signals, and this process must survive them to answer the command's calls.
    let _held = HeldSignal::listen()?;
    let shared_memory = SharedMemory::default();
    let supervisor = Supervisor::new(policy, shared_memory.clone(), log.clone());
    let (sender, receiver) = channel::<Listener>();
    thread::spawn(move || receiver.recv().map(|listener| supervisor.serve(&listener)));
    // A restriction holds only for the thread that asks for it, and for that thread's children.
    let restricted = move || -> Result<_> {
        this_thread(&policy.writable)?;
        sender.send(Listener::install(&calls::watched())?).ok().context("the supervisor has ended")?;
        Ok(command.spawn().and_then(|child| descendants::wait_for(&child)))
    };
    let status = thread::scope(|scope| scope.spawn(restricted).join()).expect("the thread does not panic");
    descendants::end_all();
    shared_memory.remove();
    status
}

/// The capabilities that root keeps, so that its tests read and own files as they do in the work tree.
const KEPT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::NET_BIND_SERVICE)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID);

/// Restricts this thread. An older kernel enforces the rights that it knows, and the supervisor covers the rest.
pub fn this_thread(writable: &[PathBuf]) -> Result<()> {
    let writes = AccessFs::from_write(ABI::V3);
    let of_contents = AccessFs::WriteFile | AccessFs::Truncate;
    let status = Ruleset::default()
        .handle_access(writes)?
        .scope(Scope::Signal | Scope::AbstractUnixSocket)?
        .create()?
        .add_rules(path_beneath_rules(writable, writes))?
        .add_rules(path_beneath_rules(DEVICES, of_contents))?
        .add_rules(path_beneath_rules([SHARED_MEMORY], of_contents | AccessFs::MakeReg | AccessFs::RemoveFile))?
        .restrict_self()?;
    ensure!(
        status.ruleset != RulesetStatus::NotEnforced,
        "the kernel offers no Landlock: it needs Linux 5.13 or later, with `landlock` among its security modules"
    );
    let CapabilitySets { effective, permitted, .. } = capabilities(None)?;
    let inheritable = CapabilitySet::empty();
    Ok(set_capabilities(
        None,
        CapabilitySets { effective: effective & KEPT, permitted: permitted & KEPT, inheritable },
    )?)
}
