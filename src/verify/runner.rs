//! Runs the commands of a contract: queued behind other sessions' checks, and without the client's credentials.

use std::cell::RefCell;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::claude::environment::scrub;
use crate::config::{CommandLine, Span};
use crate::contract::Arguments;
use crate::journal::{Lock, Store};
use crate::process::{Ending, Group, Job, Stream, Tail};
use crate::record::sha256_hex;

/// What a run of the checks has to do with the world around it.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub store: &'a Store,
    pub arguments: &'a Arguments,
    /// The machine-wide cap. None where a person is waiting for the answer.
    pub slots: Option<u32>,
    pub is_cancelled: &'a dyn Fn() -> bool,
    /// Told the name of each check as it begins.
    pub on_check: &'a dyn Fn(&str),
}

pub struct Launch<'a> {
    pub line: &'a CommandLine,
    pub limit: Duration,
    pub cwd: Option<&'a str>,
    pub env: Vec<(&'a String, &'a String)>,
    pub lock: Option<&'a str>,
}

impl<'a> Launch<'a> {
    pub fn new(line: &'a CommandLine, limit: Duration) -> Self {
        Self { line, limit, cwd: None, env: Vec::new(), lock: None }
    }
}

pub struct Ran {
    /// Or why it has none, as in "timed out after 10m".
    pub exit: Result<i32, String>,
    pub tail: String,
    pub digest: String,
}

pub struct Runner<'a> {
    pub(super) root: &'a Path,
    base: Option<&'a str>,
    setting: Setting<'a>,
    /// A server that one check starts lives for those below it.
    groups: RefCell<Vec<Group>>,
    slot: RefCell<Option<Lock>>,
}

impl<'a> Runner<'a> {
    pub fn new(root: &'a Path, base: Option<&'a str>, setting: Setting<'a>) -> Self {
        Self { root, base, setting, groups: RefCell::default(), slot: RefCell::default() }
    }

    pub fn has_run(&self) -> bool {
        !self.groups.borrow().is_empty()
    }

    pub fn run(&self, launch: Launch, observer: &mut dyn FnMut(Stream, &[u8])) -> Result<Ran> {
        if let (Some(slots), slot @ None) = (self.setting.slots, &mut *self.slot.borrow_mut()) {
            *slot = Some(self.queue((0..slots).map(|slot| format!("slot-{slot}")).collect())?);
        }
        let _lock =
            launch.lock.map(|name| self.queue(vec![format!("check-{}", &sha256_hex(name)[..16])])).transpose()?;

        let folder = launch.cwd.map_or_else(|| self.root.to_owned(), |cwd| self.root.join(cwd));
        ensure!(folder.is_dir(), "the folder {} does not exist", folder.display());
        let mut command = launch.line.command();
        scrub(&mut command).current_dir(&folder).env("PWD", &folder).env_remove("DONEWATCH_BASE");
        command.envs(self.base.map(|base| ("DONEWATCH_BASE", base)));
        command.envs(self.setting.arguments.iter().map(|(key, value)| (format!("DONEWATCH_ARG_{key}"), value)));
        command.envs(launch.env);
        let program = command.get_program().to_string_lossy().into_owned();

        let (mut tail, mut digest) = (Tail::default(), Sha256::new());
        let job = Job { is_cancelled: self.setting.is_cancelled, ..Job::new(command, launch.limit) };
        let ran = job.run(&mut |stream, chunk| {
            tail.push(chunk);
            digest.update(chunk);
            observer(stream, chunk);
        });
        let (ending, group) = ran.with_context(|| format!("cannot start `{program}`; is it on the PATH?"))?;
        self.groups.borrow_mut().push(group);
        let tail = tail.text();
        let exit = match ending {
            Ending::Exited(126 | 127) => {
                Err(format!("could not start: {}", tail.lines().last().unwrap_or("not found")))
            }
            // A shell reports the death of its child as 128 plus the signal: here SIGKILL or SIGTERM.
            Ending::Exited(code @ (137 | 143)) => Err(format!("was killed by signal {}", code - 128)),
            Ending::Exited(code) => Ok(code),
            Ending::Signalled(signal) => Err(format!("was killed by signal {signal}")),
            Ending::TimedOut => Err(format!("timed out after {}", Span(launch.limit))),
            Ending::Cancelled => Err("was cancelled".into()),
        };
        Ok(Ran { exit, tail, digest: const_hex::encode(digest.finalize()) })
    }

    fn queue(&self, locks: Vec<String>) -> Result<Lock> {
        self.setting.store.lock_any(&locks, self.setting.is_cancelled)?.context("it was cancelled while it queued")
    }
}
