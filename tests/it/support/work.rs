//! A session that works under a contract, for the tests of binding and judging.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::sandbox::{Client, Ran, Sandbox, eventually, write};

pub const VERIFIED: &str = "complete/verified";
pub const MISSING: &str = "outcome_missing/check_failed";
pub const CHECK_ERROR: &str = "uncertain/check_error";
pub const UNSTABLE: &str = "uncertain/unstable_tree";
pub const SHARED: &str = "uncertain/shared_tree";
pub const REVIEW: &str = "uncertain/needs_review";
pub const STALE: &str = "uncertain/stale_verdict";
pub const CONTRACT_CHANGED: &str = "uncertain/contract_changed";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Install {
    Full,
    /// No hook tells of a prompt, so only `DONEWATCH_TASK` can name the task.
    Minimal,
}

impl Install {
    /// Makes the project's sessions work on `task`.
    pub fn choose(self, sandbox: &mut Sandbox, task: &str) {
        if self == Self::Minimal {
            sandbox.variables.push(("DONEWATCH_TASK".into(), task.into()));
        }
    }

    /// Gives the client a request, which names `task`.
    pub fn ask(self, client: &Client, task: &str) {
        match self {
            Self::Full => drop(client.work_on(&format!("Do the work, done:{task}"))),
            Self::Minimal => let_time_pass(client.sandbox),
        }
    }
}

/// The start of a process is known to a hundredth of a second, and files are stamped by a coarser clock.
pub fn let_time_pass(sandbox: &Sandbox) {
    let (later, probe) = (SystemTime::now() + Duration::from_millis(15), sandbox.root.join("clock"));
    eventually("the clock of files has moved on", || {
        write(&probe, "tick");
        (fs::metadata(&probe).unwrap().modified().unwrap() > later).then_some(())
    });
}

/// One check, named after its kind.
pub fn check(kind: &str, keys: &str) -> String {
    named_check(kind, kind, keys)
}

pub fn named_check(name: &str, kind: &str, keys: &str) -> String {
    format!("[[check]]\nname = '{name}'\nkind = '{kind}'\n{keys}\n")
}

pub fn command(name: &str, line: &str) -> String {
    named_check(name, "command", &format!("run = '''{line} '''"))
}

/// The contract, for a session that need not change anything.
pub fn any_work(contract: &str) -> String {
    format!("needs_change = false\n{contract}")
}

/// A repository with `src/lib.txt`, and an approved contract.
pub fn project(task: &str, contract: &str) -> Sandbox {
    let sandbox = Sandbox::with_repository(&[("src/lib.txt", "old\n")]);
    sandbox.contract(task, contract);
    sandbox
}

/// The same, for tests of the checks themselves, in which the agent changes nothing.
pub fn idle_project(task: &str, contract: &str) -> Sandbox {
    project(task, &any_work(contract))
}

/// Lets its checks find the toolchains that run these tests.
pub fn with_toolchains(sandbox: &mut Sandbox) {
    let cargo_folder = Path::new(env!("CARGO")).parent().unwrap().display();
    let path = format!("{}/bin:{cargo_folder}:{}", sandbox.root.display(), std::env::var("PATH").unwrap());
    let go_cache = format!("{}/go", env!("CARGO_TARGET_TMPDIR"));
    let variables = [("PATH", path), ("GOCACHE", go_cache), ("NPM_CONFIG_UPDATE_NOTIFIER", "false".into())];
    sandbox.variables.extend(variables.map(|(name, value)| (name.into(), value)));
}

/// The contract that asks only for a change in `src`.
pub fn src_changed() -> String {
    check("changed", "paths = 'src/**'")
}

impl Client<'_> {
    /// A prompt, and a shell call that lasts until the turn ends. What the test writes meanwhile is the agent's.
    pub fn work_on(&self, prompt: &str) -> Ran {
        let answer = self.prompt(prompt);
        self.open_a_shell();
        answer
    }

    pub fn open_a_shell(&self) {
        self.fire("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": "work"}}));
    }

    /// The turn ends, and the checks run.
    #[track_caller]
    pub fn finish(&self) -> String {
        self.stop();
        self.verdict()
    }

    /// One tool call, during which `effect` happens.
    pub fn call(&self, tool: &str, input: Value, effect: impl FnOnce()) {
        let fields = json!({"tool_name": tool, "tool_input": input});
        self.fire("PreToolUse", fields.clone());
        effect();
        self.fire("PostToolUse", fields);
    }

    /// Adds a line to a file with the Edit tool.
    pub fn edit(&self, path: &str, line: &str) {
        let append = || drop(self.sandbox.sh(&format!("echo '{line}' >> {path}")));
        self.call("Edit", json!({"file_path": self.sandbox.project.join(path)}), append);
    }

    pub fn bash(&self, line: &str) {
        self.call("Bash", json!({"command": line}), || drop(self.sandbox.sh(line)));
    }

    /// The Stop that follows one that was blocked.
    pub fn stop_again(&self) -> Ran {
        self.fire("Stop", json!({"stop_hook_active": true, "background_tasks": [], "session_crons": []}))
    }

    /// A Stop whose hook is left running.
    pub fn begin_to_stop(&self) -> Child {
        let payload = self.sandbox.root.join("stop.json");
        write(&payload, self.payload("Stop", json!({"background_tasks": [], "session_crons": []})));
        self.hook().stdin(fs::File::open(payload).unwrap()).stdout(Stdio::piped()).spawn().unwrap()
    }

    /// Runs its checks once more, for all that they have to say.
    #[track_caller]
    pub fn details(&self) -> Value {
        self.sandbox.donewatch(&["verify", "--session", &self.id, "--json"]).json()["checks"].take()
    }

    /// As in `tests=passed`.
    #[track_caller]
    pub fn results(&self) -> Vec<String> {
        let shown = |check: &Value| format!("{}={}", text(&check["name"]), text(&check["result"]));
        self.status()["checks"].as_array().unwrap().iter().map(shown).collect()
    }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

/// A line that a check wrote to the home folder, once it is whole.
pub fn await_note(sandbox: &Sandbox, name: &str) -> String {
    eventually(&format!("a check has written {name}"), || note(sandbox, name).strip_suffix('\n').map(str::to_owned))
}

pub fn note(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.root.join("home").join(name)).unwrap_or_default()
}

/// A shell line that goes on once `~/go` exists, or the test is over.
pub const HOLD: &str = "while [ -d ~ ] && [ ! -e ~/go ]; do sleep 0.02; done";

pub fn has_ended(pid: &str) -> bool {
    // A small Linux has no `ps`.
    let ask = if cfg!(target_os = "linux") { "sed 's/.*) //' /proc/$0/stat" } else { "ps -o stat= -p $0" };
    let state = Command::new("/bin/sh").args(["-c", ask, pid]).output().unwrap().stdout;
    matches!(state.trim_ascii().first(), None | Some(b'Z'))
}

pub fn await_end_of(pid: &str) {
    eventually(&format!("process {pid} has ended"), || has_ended(pid).then_some(()));
}

/// Every file and folder, with `folder` itself.
pub fn all_in(folder: &Path) -> Vec<PathBuf> {
    walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path()).collect()
}

/// The files whose name or content holds the text.
pub fn holding(folder: &Path, text: &str) -> Vec<PathBuf> {
    let holds = |path: &PathBuf| {
        let content = fs::read(path).unwrap_or_default();
        path.strip_prefix(folder).unwrap().to_string_lossy().contains(text)
            || String::from_utf8_lossy(&content).contains(text)
    };
    all_in(folder).into_iter().filter(holds).collect()
}

/// Makes two tests of each named case: one for each kind of install.
macro_rules! under_both_installs {
    ($($name:ident: $case:expr;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn full() {
                $case.play($crate::support::work::Install::Full);
            }

            #[test]
            fn minimal() {
                $case.play($crate::support::work::Install::Minimal);
            }
        }
    )*};
}
pub(crate) use under_both_installs;
