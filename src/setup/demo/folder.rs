//! The demo's temporary home folder and repository, and a stand-in for the client.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, io};

use anyhow::{Context, Result, ensure};

use crate::clients::{hook_program, play_event};
use crate::core::record::Event;
use crate::platform::TemporaryFolder;
use crate::platform::files::replace;
use crate::storage::config::variable;

pub struct DemoFolder {
    folder: TemporaryFolder,
    hook: PathBuf,
}

/// Builds the hook binary if the demo was started by `cargo run`, which builds only the binary that it runs.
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

impl DemoFolder {
    /// Creates a temporary repository, and commits `files` to it.
    pub fn build(tell: &dyn Fn(&str), files: &[(&str, &str)]) -> Result<Self> {
        build_hook_under_cargo(tell)?;
        let demo = Self { folder: TemporaryFolder::new()?, hook: hook_program()? };
        files.iter().try_for_each(|(path, text)| demo.write(path, text))?;
        let commit = "-c user.name=demo -c user.email=demo@example.com commit -qm Start";
        for words in ["-c init.defaultBranch=main init -q", "add .", commit] {
            expect_exit(demo.command("git").args(words.split(' ')), 0)?;
        }
        Ok(demo)
    }

    fn path(&self, inside: impl AsRef<Path>) -> PathBuf {
        self.folder.path.join(inside)
    }

    /// Prepares a command with the demo's own home and environment, so that it reads and writes nothing of the user's.
    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let kept = ["PATH", "TERM", "NO_COLOR"].into_iter().filter_map(|name| Some((name, variable(name)?)));
        let mut command = Command::new(program);
        command.env_clear().envs(kept).current_dir(self.path("shop"));
        command.env("HOME", &self.folder.path).env("DONEWATCH_WATCH", "off").env("GIT_CONFIG_NOSYSTEM", "1");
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

    pub fn session(&self, project: &'static str) -> Result<StandIn<'_>> {
        // `cat` exits when its input closes, so it ends however the demo does.
        let process = self.command("cat").stdin(Stdio::piped()).spawn()?;
        Ok(StandIn { demo: self, project, process })
    }
}

pub struct StandIn<'a> {
    demo: &'a DemoFolder,
    /// The project's name, which also serves as the session's id.
    project: &'static str,
    process: Child,
}

impl StandIn<'_> {
    pub fn fire(&self, event: Event, prompt: &str) -> Result<()> {
        let (hook, cwd) = (self.demo.command(&self.demo.hook), self.demo.path(self.project));
        Ok(play_event(hook, &self.demo.folder.path, self.process.id(), &cwd, event, prompt)?)
    }

    pub fn await_exit(&self, code: i32) -> Result<()> {
        let mut wait = self.demo.command(env::current_exe()?);
        expect_exit(wait.args(["wait", self.project, "--timeout", "1m"]).stdout(Stdio::null()), code)
    }
}
