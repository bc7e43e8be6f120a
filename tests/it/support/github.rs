//! The real `gh`, which reaches nothing but a mock of GitHub on a socket in the home folder.

use std::process::Stdio;

use serde_json::Value;

use crate::support::run_double::Running;
use crate::support::sandbox::{Sandbox, eventually, write};

impl Sandbox {
    /// `state` holds the comments and the writers.
    pub fn with_github(&mut self, state: Value) -> Running {
        let (home, path) = (self.root.join("home"), std::env::var("PATH").unwrap());
        let gh = std::env::split_paths(&path)
            .map(|folder| folder.join("gh"))
            .find(|file| file.exists())
            .expect("gh is on the PATH");
        self.add_program("gh", &format!("exec '{}' \"$@\"", gh.display()));
        write(&home.join("github.json"), state.to_string());
        write(
            &home.join(".config/gh/config.yml"),
            format!("version: \"1\"\nhttp_unix_socket: {}/github.sock\n", home.display()),
        );
        let variables = [
            ("GH_HOST", "github.localhost"),
            ("GH_REPO", "team/shop"),
            ("GH_TOKEN", "dummy"),
            ("GH_NO_UPDATE_NOTIFIER", "1"),
            ("GH_TELEMETRY", "0"),
        ];
        self.variables.extend(variables.map(|(name, value)| (name.into(), value.into())));
        let mut server = self.command("python3");
        let server = Running(
            server.args(["-c", include_str!("github.py")]).current_dir(&home).stdout(Stdio::null()).spawn().unwrap(),
        );
        eventually("the mock listens", || std::os::unix::net::UnixStream::connect(home.join("github.sock")).ok());
        server
    }

    pub fn pull_requests(&self) -> Value {
        serde_json::from_slice::<Value>(&std::fs::read(self.root.join("home/github.json")).unwrap()).unwrap()["pulls"]
            .take()
    }
}
