//! Answers the system calls that the filter has stopped.
//! A caller could change its arguments after the answer, but only on purpose, and the sandbox guards against accidents.

use std::collections::HashSet;
use std::io;
use std::mem::offset_of;

use rustix::io::Errno;

use super::caller::Caller;
use super::calls::{Action, Call, OPEN_FILE, call_numbered};
use super::descendants;
use super::files::{FileRules, SharedMemory};
use super::network::{Address, NetworkRules};
use super::seccomp::{Answer, Listener};
use crate::platform::confine::log::Log;
use crate::platform::confine::{Policy, Refusal};

/// The most messages that the kernel sends in one call.
const MAX_MESSAGES: u64 = 1024;

pub struct Supervisor {
    files: FileRules,
    network: NetworkRules,
    /// The System V objects that were there before the command, by table and id.
    others_objects: HashSet<(&'static str, i32)>,
    log: Log,
}

fn system_v_objects(table: &'static str) -> Vec<(&'static str, i32)> {
    let rows = std::fs::read_to_string(format!("/proc/sysvipc/{table}")).unwrap_or_default();
    rows.lines().filter_map(|row| Some((table, row.split_whitespace().nth(1)?.parse().ok()?))).collect()
}

/// Reads the destination of each `msghdr` in a call. `sendmmsg` takes a list of them.
fn addresses_of_messages(caller: &Caller, count: u64) -> io::Result<Vec<Address>> {
    let address = |index: u64| {
        let header = caller.read(caller.arguments[1] + index * size_of::<libc::mmsghdr>() as u64, 16)?;
        let pointer = header.first_chunk().map(|bytes| u64::from_ne_bytes(*bytes));
        let length = header.get(offset_of!(libc::msghdr, msg_namelen)..).and_then(|bytes| bytes.first_chunk());
        let (pointer, length) = pointer.zip(length).ok_or(Errno::FAULT)?;
        Address::read(caller, pointer, u32::from_ne_bytes(*length) as usize)
    };
    (0..count.min(MAX_MESSAGES)).map(address).collect()
}

fn answer_signal(target: i32, signal: i32) -> Answer {
    // Signal 0 only asks whether the process exists.
    if signal == 0 || descendants::are_confined(target) {
        Answer::Allow
    } else {
        Answer::forbid("a signal to a process that it had not started")
    }
}

impl Supervisor {
    pub fn new(policy: &Policy, shared_memory: SharedMemory, log: Log) -> Self {
        Self {
            files: FileRules { writable: policy.writable.clone(), shared_memory },
            network: NetworkRules::new(&policy.reach),
            others_objects: ["shm", "sem", "msg"].into_iter().flat_map(system_v_objects).collect(),
            log,
        }
    }

    pub fn serve(mut self, listener: &Listener) {
        while let Some(stopped) = listener.receive() {
            let caller = Caller { thread: stopped.pid, arguments: stopped.data.args };
            let call = call_numbered(stopped.data.nr.into()).unwrap_or(Call::Unsupported);
            let error = match self.answer(&caller, call) {
                Ok(Answer::Allow) => None,
                Ok(Answer::Fail(error)) => Some(error),
                Ok(Answer::Refuse(error, refusal)) => {
                    self.log.note(refusal);
                    Some(error)
                }
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    self.log.note(Refusal::Other("a call of a process that cannot be inspected".into()));
                    Some(Errno::PERM)
                }
                // The caller has gone, or gave a bad pointer or descriptor.
                Err(_) => Some(Errno::FAULT),
            };
            listener.answer(&stopped, error);
        }
    }

    fn answer(&mut self, caller: &Caller, call: Call) -> io::Result<Answer> {
        let Self { files, network, .. } = self;
        let address_at =
            |place: usize| Address::read(caller, caller.arguments[place], caller.number(place + 1) as usize);
        Ok(match call {
            Call::File(action, operand) => files.answer(caller, action, operand)?,
            Call::Ioctl => files.answer(caller, Action::Change, OPEN_FILE)?,
            Call::Rename(from, to) => {
                let both = [(Action::Change, from), (Action::Replace, to)].into_iter();
                Answer::of_all(both.map(|(action, operand)| files.answer(caller, action, operand)))?
            }
            Call::Bind => network.answer_bind(caller, address_at(1)?, files),
            Call::Listen => {
                network.note_own_socket(caller);
                Answer::Allow
            }
            Call::Contact(place) => network.answer_contact(caller, address_at(place)?, files)?,
            Call::SendMessages(count) => {
                let addresses = addresses_of_messages(caller, count.map_or(1, |place| caller.arguments[place]))?;
                Answer::of_all(addresses.into_iter().map(|address| network.answer_contact(caller, address, files)))?
            }
            Call::Kill => answer_signal(caller.number(0), caller.number(1)),
            Call::KillByDescriptor => {
                let facts = std::fs::read_to_string(caller.folder().join(format!("fdinfo/{}", caller.number(0))))?;
                match facts.lines().find_map(|line| line.strip_prefix("Pid:")?.trim().parse().ok()) {
                    // The process has ended.
                    Some(-1) => Answer::Allow,
                    Some(pid @ 1..) => answer_signal(pid, caller.number(1)),
                    _ => Answer::Fail(Errno::NOSYS),
                }
            }
            Call::Schedule if descendants::are_confined(caller.number(0)) => Answer::Allow,
            Call::Priority(one) if caller.number(0) == one && descendants::are_confined(caller.number(1)) => {
                Answer::Allow
            }
            Call::Schedule | Call::Priority(_) => Answer::forbid("a change to a process that it had not started"),
            Call::SystemV(table) if self.others_objects.contains(&(table, caller.number(0))) => {
                Answer::forbid("the use of another program's shared memory, semaphore or queue")
            }
            Call::SystemV(_) => Answer::Allow,
            Call::Unsupported => Answer::Fail(Errno::NOSYS),
        })
    }
}
