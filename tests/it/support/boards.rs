//! A throwaway home with the sample board, and what both programs must refuse.

use std::env;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::sandbox::{Ran, eventually, feed};

// Records of `fixtures/board/sample`.
pub const UNOWNED_TASK: &str = "t-2d131eec-0c70-4431-b2a3-9596b6545484";

pub const TASK_OFFERED_TO_WEB: &str = "t-37a499b4-b856-4d45-806f-18c686729d25";

pub const TASK_CLAIMED_BY_API: &str = "t-1420f546-38ee-4983-b459-478f32e5da75";

pub const COMPLETED_TASK: &str = "t-a19f30ac-d4ed-4c6a-9f17-42e209c931ca";

pub const ASK_OPEN_TO_WEB: &str = "a-b999355a-1194-4afe-9b41-afcf5d4caed7";

pub const ASK_ANSWERED_BY_API: &str = "a-d8f7aebd-4a89-4920-a823-b35a26117a12";

pub const ASK_DECLINED_BY_WEB: &str = "a-19a4b174-b515-43be-b090-7b05145a1963";

pub const ASK_EXPIRED_FOR_LEAD: &str = "a-fcd340ac-2d93-4699-9bd9-fb52b682fe43";

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/board");

/// Serves as both `HOME` and `QWEN_HOME`. Its board is called `sample`.
pub struct Home(TempDir);

impl Home {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with_sample() -> Self {
        let home = Self::empty();
        for folder in ["tasks", "asks"] {
            fs::create_dir_all(home.board().join(folder)).unwrap();
            for entry in fs::read_dir(Path::new(FIXTURES).join("sample").join(folder)).unwrap().map(Result::unwrap) {
                fs::copy(entry.path(), home.board().join(folder).join(entry.file_name())).unwrap();
            }
        }
        home
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn board(&self) -> PathBuf {
        self.path().join("boards/sample")
    }

    pub fn file(&self, id: &str) -> PathBuf {
        self.board().join(if id.starts_with('t') { "tasks" } else { "asks" }).join(format!("{id}.json"))
    }

    pub fn lock(&self, id: &str) -> PathBuf {
        self.file(id).with_added_extension("lock")
    }

    pub fn record(&self, id: &str) -> Value {
        serde_json::from_slice(&fs::read(self.file(id)).unwrap()).unwrap()
    }

    /// `donewatch board`, with no board chosen.
    pub fn command(&self) -> Command {
        let mut command = Command::new(assert_cmd::cargo::cargo_bin!("donewatch"));
        command.env_clear().current_dir(self.path()).arg("board");
        command
            .envs(["HOME", "QWEN_HOME", "DONEWATCH_HOME", "CLAUDE_CONFIG_DIR", "PATH"].map(|key| (key, self.path())));
        command
    }

    pub fn start(&self, args: &[&str]) -> Running {
        Running::start(self.command().args(["--board", "sample"]).args(args))
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        let Ran { code, stdout, stderr } = feed(self.command().args(["--board", "sample"]).args(args), b"");
        Outcome { code, stdout, stderr }
    }

    /// The id of the board's only ask, once there is one.
    pub fn await_ask(&self) -> String {
        eventually("an ask", || {
            let shown: Value = serde_json::from_str(&self.run(&["show", "--json"]).success()).unwrap();
            shown["asks"][0]["id"].as_str().map(str::to_owned)
        })
    }

    /// Swaps a record for a pipe, so that its next reader stops, lock in hand, until the closure is called.
    pub fn stall_reader(&self, id: &str) -> impl FnOnce() + use<> {
        let path = self.file(id);
        let content = fs::read(&path).unwrap();
        fs::remove_file(&path).unwrap();
        assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
        move || File::options().write(true).open(path).unwrap().write_all(&content).unwrap()
    }
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn printed(code: i32, line: &str) -> Self {
        Self { code, stdout: format!("{line}\n"), stderr: String::new() }
    }

    pub fn error(line: &str) -> Self {
        Self { code: 1, stdout: String::new(), stderr: format!("{line}\n") }
    }

    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!((self.code, self.stderr.as_str()), (0, ""));
        self.stdout
    }

    #[track_caller]
    pub fn id(self) -> String {
        self.success().split(' ').next().unwrap().to_owned()
    }
}

/// A process that does not outlive a failed test.
pub struct Running(Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    pub fn finish(mut self) -> Outcome {
        let (mut stdout, mut stderr) = (String::new(), String::new());
        self.0.stdout.take().unwrap().read_to_string(&mut stdout).unwrap();
        self.0.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        Outcome { code: self.0.wait().unwrap().code().unwrap(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Edits that each make a record of the sample malformed: the record, the bytes to replace, and their replacement.
pub const BREAKING_EDITS: &[(&str, &str, &str)] = &[
    (UNOWNED_TASK, "{", "\u{feff}{"),
    (UNOWNED_TASK, "}", ""),
    (COMPLETED_TASK, r#""schemaVersion": 1"#, r#""schemaVersion": 2"#),
    (UNOWNED_TASK, r#""schemaVersion": 1"#, r#""schemaVersion": "1""#),
    (UNOWNED_TASK, "Write the release notes", r" \ufeff"),
    (UNOWNED_TASK, r#""lead""#, r#""nul""#),
    (UNOWNED_TASK, r#""owner": null,"#, ""),
    (UNOWNED_TASK, "pending", "Pending"),
    (UNOWNED_TASK, r#""updatedAt": 1798237630200"#, r#""updatedAt": 1798237630199.5"#),
    (UNOWNED_TASK, r#""updatedAt": 1798237630200"#, r#""updatedAt": 1e999"#),
    (UNOWNED_TASK, "[]", "[1]"),
    (COMPLETED_TASK, "Renamed; tests pass", ""),
    (ASK_OPEN_TO_WEB, r#""t-1420f546-38ee-4983-b459-478f32e5da75""#, "null"),
    (ASK_OPEN_TO_WEB, "4951837659848", "1798237659848"),
    (ASK_OPEN_TO_WEB, r#""answer": null"#, r#""answer": "early""#),
    (ASK_OPEN_TO_WEB, r#""reason": null,"#, ""),
    (ASK_OPEN_TO_WEB, r#""open""#, r#""timeout""#),
    (ASK_ANSWERED_BY_API, "Yes, an integer", ""),
    (ASK_ANSWERED_BY_API, "1798237663616", "1"),
    (ASK_DECLINED_BY_WEB, r#""declined""#, r#""answered""#),
];

pub fn edit(home: &Home, id: &str, from: &str, to: &str) {
    let content = fs::read_to_string(home.file(id)).unwrap();
    assert!(content.contains(from), "{from}");
    fs::write(home.file(id), content.replacen(from, to, 1)).unwrap();
}

/// Calls on the sample board that are refused, each with its message.
pub fn refusals() -> Vec<(Vec<&'static str>, String)> {
    let task = |verb, id, actor, why| (vec![verb, id, "--as", actor], format!("Task \"{id}\" {why}."));
    let ask = |verb, id, actor, why| (vec![verb, id, "Text", "--as", actor], format!("Ask \"{id}\" {why}."));
    let call = |args: &'static str, message: &str| (args.split(' ').collect(), message.to_owned());
    let bad_name = "Invalid actor name \"a b\". Use 1-64 characters: letters, digits, dot, dash or underscore, \
                    starting with a letter or digit.";
    vec![
        task("claim", "t-00000000-0000-4000-8000-000000000000", "web", "not found"),
        task("claim", COMPLETED_TASK, "web", "is already completed"),
        task("claim", TASK_CLAIMED_BY_API, "web", "is already claimed by \"api\""),
        task("done", TASK_CLAIMED_BY_API, "API", "is not in progress for \"API\""),
        task("done", TASK_OFFERED_TO_WEB, "web", "is not in progress for \"web\""),
        ask("answer", ASK_ANSWERED_BY_API, "web", "is addressed to \"api\""),
        ask("answer", ASK_DECLINED_BY_WEB, "web", "is already declined"),
        ask("decline", ASK_EXPIRED_FOR_LEAD, "lead", "is already timeout"),
        call("task Subject", "Pass --as <name>."),
        call("task Subject --as lead --owner a\n\tb", bad_name),
        call("task \u{feff} --as lead --json", "subject must not be empty."),
        call("claim ../t-1 --as web", "Invalid task id \"../t-1\"."),
        call("ask web Why? --as web", "An ask must target another actor."),
        call("ask web Why? --as api --ttl soon", "--ttl must be a finite number >= 0.001."),
        call("ask web Why? --as api --wait --timeout -1", "--timeout must be a finite number >= 0."),
        call("prune --as api --older-than -1", "--older-than must be a finite number >= 0."),
    ]
}

/// The real `qwen`, before any argument, with `home` as its `HOME` and its `QWEN_HOME`.
pub fn qwen(home: &Path) -> Command {
    // A version manager's shim would not work in a cleared environment.
    static NODE: LazyLock<PathBuf> = LazyLock::new(|| {
        let output = Command::new("node").args(["-p", "process.execPath"]).output().expect("node must be on PATH");
        String::from_utf8(output.stdout).unwrap().trim_end().into()
    });
    let cli = env::var_os("QWEN_CLI").and_then(|path| fs::canonicalize(path).ok());
    let cli = cli.expect("QWEN_CLI must be the path of cli.js in @qwen-code/qwen-code 0.24.4: see CONTRIBUTING.md");
    let mut command = Command::new(&*NODE);
    command.arg(cli).env_clear().envs(["HOME", "QWEN_HOME", "PATH"].map(|key| (key, home))).current_dir(home);
    command
}
