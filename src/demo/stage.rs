//! The demo's scratch machine, and a stand-in for the client.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, io};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::claude::settings::hook_program;
use crate::config::files::{replace, write_json};
use crate::config::variable;
use crate::process::now;

pub struct Stage {
    folder: TempDir,
    hook: PathBuf,
}

/// `cargo run` builds only the binary that it runs.
fn build_hook_under_cargo(tell: &dyn Fn(&str)) -> Result<()> {
    let is_ours = variable("CARGO_PKG_NAME").is_some_and(|name| name == env!("CARGO_PKG_NAME"));
    let (true, Some(cargo), Some(manifest)) = (is_ours, variable("CARGO"), variable("CARGO_MANIFEST_PATH")) else {
        return Ok(());
    };
    let program = env::current_exe()?;
    let output = program.parent().context("the binary is in no folder")?;
    if output.join("donewatch-hook").exists() {
        return Ok(());
    }
    tell("Building donewatch-hook first.");
    let profile = output.file_name().filter(|name| *name != "debug").unwrap_or(OsStr::new("dev"));
    let mut build = Command::new(cargo);
    build.args(["build", "--bin", "donewatch-hook", "--manifest-path"]).arg(manifest);
    expect_exit(build.arg("--profile").arg(profile).arg("--target-dir").arg(output.parent().unwrap_or(output)), 0)
}

fn expect_exit(command: &mut Command, code: i32) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(
        status.code() == Some(code),
        "the demo went wrong: {} ended with {status}",
        command.get_program().display()
    );
    Ok(())
}

impl Stage {
    /// The files are committed.
    pub fn build(tell: &dyn Fn(&str), files: &[(&str, &str)]) -> Result<Self> {
        build_hook_under_cargo(tell)?;
        let stage = Self { folder: tempfile::tempdir()?, hook: hook_program()? };
        files.iter().try_for_each(|(path, text)| stage.write(path, text))?;
        let commit = "-c user.name=demo -c user.email=demo@example.com commit -qm Start";
        for words in ["-c init.defaultBranch=main init -q", "add .", commit] {
            expect_exit(stage.command("git").args(words.split(' ')), 0)?;
        }
        Ok(stage)
    }

    fn path(&self, inside: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(inside)
    }

    /// Nothing of the user's own is read or written.
    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let kept = ["PATH", "TERM", "NO_COLOR"].into_iter().filter_map(|name| Some((name, variable(name)?)));
        let mut command = Command::new(program);
        command.env_clear().envs(kept).current_dir(self.path("shop"));
        command.env("HOME", self.folder.path()).env("DONEWATCH_WATCH", "off").env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    pub fn write(&self, path: &str, text: &str) -> io::Result<()> {
        replace(&self.path("shop").join(path), text.as_bytes())
    }

    pub fn show_file(&self, path: &str) -> Result<()> {
        writeln!(io::stdout(), "$ cat {path}")?;
        expect_exit(self.command("cat").arg(path), 0)
    }

    pub fn show(&self, arguments: &[&str], code: i32) -> Result<()> {
        writeln!(io::stdout(), "$ donewatch {}", arguments.join(" "))?;
        expect_exit(self.command(env::current_exe()?).args(arguments), code)
    }

    pub fn session(&self, project: &'static str) -> Result<Client<'_>> {
        // It ends when its input closes, however the demo does.
        let process = self.command("cat").stdin(Stdio::piped()).spawn()?;
        Ok(Client { stage: self, project, process })
    }
}

pub struct Client<'a> {
    stage: &'a Stage,
    /// Also serves as the session's id.
    project: &'static str,
    process: Child,
}

impl Client<'_> {
    /// Writes the status file and fires the hook, as the client does.
    pub fn fire(&self, event: &str, mut payload: Value, status: &str) -> Result<()> {
        let (pid, cwd) = (self.process.id(), self.stage.path(self.project));
        let file = json!({"sessionId": self.project, "cwd": cwd, "status": status, "statusUpdatedAt": now().wall});
        write_json(&self.stage.path(format!(".claude/sessions/{pid}.json")), &file)?;
        (payload["hook_event_name"], payload["session_id"], payload["cwd"]) =
            (json!(event), json!(self.project), json!(cwd));
        let mut hook = self.stage.command(&self.stage.hook);
        let mut hook = hook.env("CLAUDE_PID", pid.to_string()).stdin(Stdio::piped()).spawn()?;
        serde_json::to_writer(hook.stdin.take().context("the hook has no input")?, &payload)?;
        Ok(hook.wait().map(drop)?)
    }

    pub fn prompt(&self, text: &str) -> Result<()> {
        self.fire("UserPromptSubmit", json!({"prompt": text}), "busy")
    }

    pub fn stop(&self) -> Result<()> {
        self.fire(
            "Stop",
            json!({"last_assistant_message": "Done!", "background_tasks": [], "session_crons": []}),
            "idle",
        )
    }

    pub fn await_exit(&self, code: i32) -> Result<()> {
        let mut wait = self.stage.command(env::current_exe()?);
        expect_exit(wait.args(["wait", self.project, "--timeout", "1m"]).stdout(Stdio::null()), code)
    }
}
