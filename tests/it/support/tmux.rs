//! A tmux server of the test's own.

use std::fs;
use std::path::PathBuf;

use crate::support::sandbox::{DONEWATCH, Sandbox, eventually, feed};

pub struct Tmux<'a> {
    pub sandbox: &'a Sandbox,
    pub socket: PathBuf,
}

impl<'a> Tmux<'a> {
    /// Runs the line in a shell that outlives it.
    pub fn shell(sandbox: &'a Sandbox, socket: &str, line: &str) -> Self {
        let tmux = Self { sandbox, socket: sandbox.root.join(socket) };
        tmux.run(&["new-session", "-d", "-x", "80", "-y", "24", "/bin/sh", "-c", &format!("{line}; cat")]);
        tmux
    }

    /// Runs `top`, and records the terminal's modes before and after.
    pub fn top(sandbox: &'a Sandbox, prelude: &str, arguments: &str) -> Self {
        let top = format!("sh -c 'echo $$ > pid; {prelude} exec \"$0\" top {arguments}' '{DONEWATCH}'");
        let line = format!("cd ..; stty -g > before; {top}; code=$?; stty -g > after; echo exit $code");
        let tmux = Self::shell(sandbox, "tmux", &line);
        tmux.see("q quit");
        tmux
    }

    pub fn run(&self, arguments: &[&str]) -> String {
        let mut command = self.sandbox.command("tmux");
        feed(command.args(["-u", "-f", "/dev/null", "-S"]).arg(&self.socket).args(arguments), b"").stdout
    }

    #[track_caller]
    pub fn see(&self, text: &str) -> String {
        eventually(text, || Some(self.run(&["capture-pane", "-p"])).filter(|screen| screen.contains(text)))
    }

    pub fn key(&self, key: &str) {
        self.run(&["send-keys", key]);
    }

    pub fn note(&self, name: &str) -> String {
        fs::read_to_string(self.sandbox.root.join(name)).unwrap().trim().to_owned()
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}
