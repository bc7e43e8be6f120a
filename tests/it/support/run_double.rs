//! What the tests of `run` and `nudge` share: a scripted client that fires the real hook, and runs in the background.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::sandbox::{DONEWATCH, Ran, Sandbox, eventually, write};
use crate::support::work::has_ended;

pub const WORKS: &str = "begin; echo work > out.txt; finish";
pub const PRETENDS: &str = "begin; finish";
pub const LIMITED: &str = "begin; api_error rate_limit";
pub const WRITTEN: &str = "[[check]]\nname = 'written'\nkind = 'changed'\npaths = ['out.txt']\n";

/// A repository with the unapproved contract `job`, and a client that plays these launches, the last for ever.
pub fn stage(contract: &str, launches: &[&str]) -> Sandbox {
    let sandbox = Sandbox::with_repository(&[(".donewatch/job.toml", contract)]);
    sandbox.add_program("claude", include_str!("run_double.sh"));
    for (index, launch) in launches.iter().enumerate() {
        write(&sandbox.root.join(format!("home/play/{}", index + 1)), launch);
        write(&sandbox.root.join("home/play/rest"), launch);
    }
    sandbox
}

/// Killed when it is dropped.
pub struct Running(pub Child);

impl Running {
    /// Returns the signal that it died of.
    pub fn signal(&mut self, signal: Signal) -> Option<i32> {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
        self.0.wait().unwrap().signal()
    }

    pub fn code(&mut self) -> Option<i32> {
        eventually("the run has ended", || self.0.try_wait().unwrap()).code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        self.0.wait().unwrap();
    }
}

impl Sandbox {
    pub fn run_job(&self, options: &[&str]) -> Ran {
        self.donewatch(&[&["run", "--task", "job", "Do the job"], options].concat())
    }

    pub fn start_job(&self, options: &[&str]) -> Running {
        let mut command = self.command(DONEWATCH);
        command.args(["run", "--task", "job", "Do the job"]).args(options);
        Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    pub fn launches(&self) -> usize {
        (1..).take_while(|number| self.root.join(format!("home/play/launch-{number}")).exists()).count()
    }

    /// `part` is `prompt` or `arguments`.
    pub fn launch(&self, number: usize, part: &str) -> String {
        fs::read_to_string(self.root.join(format!("home/play/launch-{number}/{part}"))).unwrap()
    }

    pub fn release(&self, gate: &str) {
        write(&self.root.join("home").join(gate), "");
    }

    /// The pid that a script has written to that file of the home folder.
    pub fn await_pid(&self, name: &str) -> String {
        let read = || fs::read_to_string(self.root.join("home").join(name)).ok();
        eventually(name, || read().filter(|pid| pid.ends_with('\n'))).trim().to_owned()
    }

    pub fn is_running(&self, name: &str) -> bool {
        !has_ended(&self.await_pid(name))
    }

    pub fn journals(&self) -> String {
        let files = fs::read_dir(self.state.join("journal")).into_iter().flatten();
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
    }

    pub fn await_journal(&self, text: &str, count: usize) {
        eventually(text, || (self.journals().matches(text).count() >= count).then_some(()));
    }

    #[track_caller]
    pub fn only_session(&self) -> Value {
        let mut all = self.donewatch(&["status", "--all", "--json"]).exits(0).json();
        assert_eq!(all.as_array().unwrap().len(), 1, "{all}");
        all[0].take()
    }
}
