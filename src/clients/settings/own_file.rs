//! Installs and inspects the hook of a client that loads a file which is all donewatch's.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::entries::HookLine;
use crate::clients::facts::Facts;
use crate::clients::interface::{Installer, require_installed};
use crate::clients::launch::ClientCommand;
use crate::clients::programs::{HOOK_PROGRAM, hook_program};
use crate::clients::setup::{
    Component, InstallMessage, InstallOptions, RegisteredHook, Scope, Setup, install_command, is_shared_hook,
};
use crate::platform::files::{if_present, rewrite};

pub struct OwnFile {
    pub facts: &'static Facts,
    pub of_the_user: fn() -> Option<PathBuf>,
    /// The file's path in a project, relative to the project's folder.
    pub of_a_project: &'static str,
    pub text: fn(&HookLine) -> Result<String>,
    pub test_event: &'static str,
    /// Takes the text of another file in the same folder, and says whether its hooks may send a turn back.
    pub is_another_stop_hook: fn(&str) -> bool,
}

/// After this many seconds the client ends the hook at a stop.
pub const STOP_TIMEOUT: u64 = 3600;

impl OwnFile {
    fn path(&self, scope: Scope, project: &Path) -> Result<PathBuf> {
        ensure!(scope != Scope::Local, "{} has no local settings: leave out --local", self.facts.title);
        match scope {
            Scope::User => (self.of_the_user)().context("there is no home folder: set HOME"),
            _ => Ok(project.join(self.of_a_project)),
        }
    }

    /// Lists the user's and the project's file, each with its text, if they exist and run donewatch's hook.
    pub fn installed(&self, project: &Path) -> impl Iterator<Item = (Scope, PathBuf, String)> {
        [Scope::User, Scope::Project].into_iter().filter_map(|scope| {
            let path = self.path(scope, project).ok()?;
            let text = std::fs::read_to_string(&path).ok().filter(|text| text.contains(HOOK_PROGRAM))?;
            Some((scope, path, text))
        })
    }

    /// Whether this hook was started by a project's file, while the user's own file gets the same event.
    pub fn is_doubled(&self) -> bool {
        is_shared_hook() && (self.of_the_user)().is_some_and(|file| file.exists())
    }

    fn wanted_text(&self, scope: Scope) -> Result<String> {
        (self.text)(&HookLine {
            program: hook_program()?,
            client: Some(self.facts.name.into()),
            is_shared: scope == Scope::Project,
        })
    }
}

impl Installer for OwnFile {
    fn install(&self, options: &InstallOptions, say: &dyn Fn(InstallMessage)) -> Result<()> {
        options.require_plain(self.facts)?;
        let (path, text) = (self.path(options.scope, &env::current_dir()?)?, self.wanted_text(options.scope)?);
        let (before, name) = (if_present(fs_err::read_to_string(&path))?, path.display());
        ensure!(
            before.as_ref().is_none_or(|before| before.contains(HOOK_PROGRAM)),
            "{name} exists, and donewatch did not write it: rename that file"
        );
        if before.as_ref() == Some(&text) {
            say(InstallMessage::Result(format!("The hook is already in {name}.")));
        } else {
            rewrite(&path, &text, &path).with_context(|| format!("cannot write {name}"))?;
            say(InstallMessage::Result(format!("Added donewatch's hook as {name}.")));
        }
        Ok(())
    }

    fn uninstall(&self, scope: Scope) -> Result<String> {
        let project = env::current_dir()?;
        let path = self.path(scope, &project)?;
        if self.installed(&project).all(|(other, ..)| other != scope) {
            return Ok(format!("The hook is not in {}.", path.display()));
        }
        fs_err::remove_file(&path)?;
        Ok(format!("Removed {}.", path.display()))
    }

    fn inspect(&self, project: &Path) -> Setup {
        let (check, mut setup) = (Component(self.facts.name), Setup::default());
        for (scope, path, text) in self.installed(project) {
            let (name, fix) = (path.display().to_string(), format!("run {} again", install_command(self.facts, scope)));
            let Some(program) =
                hook_program().ok().filter(|_| self.wanted_text(scope).is_ok_and(|wanted| wanted == text))
            else {
                let diagnose = if scope == Scope::User { Component::broken } else { Component::warning };
                setup.hooks.push(Err(diagnose(
                    check,
                    format!("{name} was changed, or written by another donewatch"),
                    fix,
                )));
                continue;
            };
            let mut command = Command::new(program);
            command.args(["--client", self.facts.name]);
            setup.diagnoses.push(check.ok(format!("the hook is registered for all events in {name}")));
            setup.hooks.push(Ok(RegisteredHook { name, command, test_event: self.test_event, fix }));
        }
        if setup.hooks.is_empty() {
            let fix = format!("run {}", install_command(self.facts, Scope::User));
            setup.diagnoses.push(check.broken(format!("no file of {} registers the hook", self.facts.title), fix));
        }
        setup
    }

    fn stop_timeout(&self, project: &Path) -> Option<u64> {
        self.installed(project).next().map(|_| STOP_TIMEOUT)
    }

    fn has_other_stop_hook(&self, project: &Path) -> bool {
        let folders = [Scope::User, Scope::Project].into_iter().flat_map(|scope| self.path(scope, project));
        let files = folders.flat_map(|own| own.with_file_name("").read_dir()).flatten().flatten();
        files
            .flat_map(|file| std::fs::read_to_string(file.path()))
            .any(|text| !text.contains(HOOK_PROGRAM) && (self.is_another_stop_hook)(&text))
    }

    fn check_ready(&self, _command: &ClientCommand, project: &Path) -> Result<()> {
        require_installed(self, self.facts, project)
    }
}
