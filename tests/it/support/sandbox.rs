//! A throwaway machine: its own home, state folder, client folder and project, and nothing of the real one.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const DONEWATCH: &str = env!("CARGO_BIN_EXE_donewatch");
pub const HOOK: &str = env!("CARGO_BIN_EXE_donewatch-hook");

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

pub struct Sandbox {
    _folder: TempDir,
    pub root: PathBuf,
    /// Where commands run, and sessions work.
    pub project: PathBuf,
    pub state: PathBuf,
    pub claude: PathBuf,
    pub config: PathBuf,
    /// Added to the environment of every command.
    pub variables: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let found = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(found, "no {text:?} in\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// Runs the command to its end with `input` on its standard input. One that hangs fails its test.
pub fn feed(command: &mut Command, input: &[u8]) -> Ran {
    let command = std::mem::replace(command, Command::new(command.get_program()));
    assert_cmd::Command::from_std(command).write_stdin(input).timeout(5 * PATIENCE).output().unwrap().into()
}

/// Asks until there is an answer.
#[track_caller]
pub fn eventually<T>(what: &str, mut ask: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

impl Sandbox {
    /// The project is an empty folder, and no watcher starts by itself.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let sandbox = Self {
            project: root.join("project"),
            state: root.join("state"),
            claude: root.join("claude"),
            config: root.join("config/config.toml"),
            variables: vec![("DONEWATCH_WATCH".into(), "off".into())],
            root,
            _folder: folder,
        };
        fs::create_dir(&sandbox.project).unwrap();
        let git_config = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n";
        write(&sandbox.root.join("home/.gitconfig"), git_config);
        sandbox.add_program("claude", "echo '2.1.358 (Claude Code)'");
        if cfg!(target_os = "macos") {
            sandbox.add_program("osascript", "true");
        }
        sandbox
    }

    /// The project is a repository with these files committed.
    pub fn with_repository(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        for (path, content) in files {
            sandbox.write(path, content);
        }
        sandbox.sh("git init -q && git add -A && git commit -q --allow-empty -m start");
        sandbox
    }

    /// A shell script that comes first on the PATH.
    pub fn add_program(&self, name: &str, script: &str) {
        let path = self.root.join("bin").join(name);
        // A child writes it: a file that this process has open for writing cannot be run by another test.
        fs::create_dir_all(self.root.join("bin")).unwrap();
        feed(
            Command::new("/bin/sh").args(["-c", "cat > \"$0\""]).arg(&path),
            format!("#!/bin/sh\n{script}\n").as_bytes(),
        );
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.project);
        command.env("PATH", format!("{}/bin:/usr/bin:/bin", self.root.display()));
        command.env("HOME", self.root.join("home")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("DONEWATCH_HOME", &self.state).env("DONEWATCH_CONFIG", &self.config);
        command.env("CLAUDE_CONFIG_DIR", &self.claude).envs(self.variables.iter().cloned());
        command
    }

    pub fn donewatch(&self, arguments: &[&str]) -> Ran {
        feed(self.command(DONEWATCH).args(arguments), b"")
    }

    #[track_caller]
    pub fn sh(&self, line: &str) -> Ran {
        feed(self.command("/bin/sh").args(["-ec", line]), b"").exits(0)
    }

    /// Writes a file of the project.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write(&self.project.join(path), content);
    }

    /// Writes a contract and approves it.
    #[track_caller]
    pub fn contract(&self, task: &str, text: &str) {
        self.write(&format!(".donewatch/{task}.toml"), text);
        self.donewatch(&["allow", task]).exits(0);
    }

    /// A client whose process lives until it is killed or dropped.
    pub fn session(&self, id: &str) -> Client<'_> {
        let process = self.command("cat").stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        Client { sandbox: self, id: id.into(), cwd: self.project.clone(), process }
    }
}

/// Stands in for the client: it fires hooks, and has a process and a status file.
pub struct Client<'a> {
    pub sandbox: &'a Sandbox,
    pub id: String,
    pub cwd: PathBuf,
    pub process: Child,
}

impl Client<'_> {
    /// The hook, with the variables that the client gives it.
    pub fn hook(&self) -> Command {
        let mut command = self.sandbox.command(HOOK);
        command.env("CLAUDE_PID", self.process.id().to_string()).env("CLAUDECODE", "1");
        command.env("CLAUDE_PROJECT_DIR", &self.sandbox.project).env("ANTHROPIC_API_KEY", "sk-test-secret");
        command
    }

    /// The hook, where nothing shows which process has started it.
    pub fn hook_of_no_process(&self) -> Command {
        self.sandbox.command(HOOK)
    }

    pub fn payload(&self, event: &str, fields: Value) -> Vec<u8> {
        let mut payload = json!({"session_id": self.id, "cwd": self.cwd, "hook_event_name": event});
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        serde_json::to_vec(&payload).unwrap()
    }

    #[track_caller]
    pub fn fire(&self, event: &str, fields: Value) -> Ran {
        feed(&mut self.hook(), &self.payload(event, fields)).exits(0)
    }

    pub fn prompt(&self, text: &str) -> Ran {
        self.fire("UserPromptSubmit", json!({"prompt": text}))
    }

    pub fn stop(&self) -> Ran {
        self.fire("Stop", json!({"stop_hook_active": false, "background_tasks": [], "session_crons": []}))
    }

    /// Writes the client's status file.
    pub fn report(&self, status: &str, waiting_for: Option<&str>) {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
        let pid = self.process.id();
        let file = json!({
            "pid": pid, "sessionId": self.id, "cwd": self.cwd,
            "status": status, "waitingFor": waiting_for, "statusUpdatedAt": now,
        });
        let staged = self.sandbox.claude.join(format!("sessions/{pid}.tmp"));
        write(&staged, file.to_string());
        fs::rename(&staged, staged.with_extension("json")).unwrap();
    }

    /// Adds a name to the status file. `source` is `user` after `/rename`.
    pub fn entitle(&self, name: &str, source: &str) {
        let path = self.sandbox.claude.join(format!("sessions/{}.json", self.process.id()));
        let mut file: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        (file["name"], file["nameSource"]) = (json!(name), json!(source));
        write(&path, file.to_string());
    }

    /// As `/exit` does.
    pub fn leave(&self) {
        self.fire("SessionEnd", json!({}));
        let _ = fs::remove_file(self.sandbox.claude.join(format!("sessions/{}.json", self.process.id())));
    }

    pub fn kill(&mut self) {
        let _ = self.process.kill();
        self.process.wait().unwrap();
    }

    /// Its entry in `status --json`.
    #[track_caller]
    pub fn status(&self) -> Value {
        self.sandbox.donewatch(&["status", &self.id, "--json"]).exits(0).json()[0].take()
    }

    /// As in `failed/crashed`.
    #[track_caller]
    pub fn state(&self) -> String {
        state_of(&self.status())
    }

    /// The state once the checks have run.
    #[track_caller]
    pub fn verdict(&self) -> String {
        eventually("the checks have run", || Some(self.state()).filter(|state| state != "working/verifying"))
    }
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        self.kill();
    }
}

pub fn state_of(entry: &Value) -> String {
    let words = [&entry["state"], &entry["reason"]];
    words.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join("/")
}
