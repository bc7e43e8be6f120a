//! A batch whose client takes each task's prompt for a script.

use std::process::Stdio;

use serde_json::Value;

use crate::support::run_double::{Running, WRITTEN, stage};
use crate::support::sandbox::{DONEWATCH, Ran, Sandbox, state_of};

/// A nudge's prompt has no line that starts with `$ `, and so does nothing.
const OBEYS: &str = r#"begin; eval "$(sed -n 's/^\$ //p' "$play/launch-$n/prompt")"; finish"#;

/// `keys` default to a check that always passes.
pub fn task(name: &str, script: &str, keys: &str) -> String {
    let check = if keys.contains("check =") || keys.contains("task =") { "" } else { "check = 'true'" };
    let prompt = Value::from(format!("$ {script}"));
    format!("[[task]]\nname = '{name}'\nprompt = {prompt}\n{check}\n{keys}\n")
}

/// The batch's file is outside the repository.
pub fn night(settings: &str, tasks: &[String]) -> Sandbox {
    let sandbox = stage(WRITTEN, &[OBEYS]);
    sandbox.write("../night.toml", format!("nudges = 0\nbackoff = '10ms'\n{settings}\n{}", tasks.concat()));
    sandbox
}

/// As in `a complete/verified`.
pub fn states(summary: &Value) -> Vec<String> {
    let tasks = summary["tasks"].as_array().unwrap();
    tasks.iter().map(|task| format!("{} {}", task["name"].as_str().unwrap(), state_of(task))).collect()
}

impl Sandbox {
    pub fn batch(&self, options: &[&str]) -> Ran {
        self.donewatch(&[&["batch", "../night.toml"], options].concat())
    }

    pub fn start_batch(&self, options: &[&str]) -> Running {
        let mut command = self.command(DONEWATCH);
        command.args(["batch", "../night.toml"]).args(options);
        Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    /// The files in which the branch differs from main.
    pub fn files_of(&self, branch: &str) -> String {
        Vec::from_iter(self.sh(&format!("git diff --name-only --no-renames main {branch} --")).stdout.lines()).join(" ")
    }
}
