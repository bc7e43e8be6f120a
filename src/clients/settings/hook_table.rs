//! Installs and inspects the hook of a client that needs only one settings entry for each event.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::document::{strict_value_of, value_of};
use super::entries::{HookLine, Installed, has_other_hook};
use super::file::{Extras, SettingsFile};
use crate::clients::facts::Facts;
use crate::clients::interface::{Installer, require_installed};
use crate::clients::launch::ClientCommand;
use crate::clients::programs::hook_program;
use crate::clients::setup::{Component, InstallMessage, InstallOptions, Scope, Setup, install_command};
use crate::core::record::Event;
use crate::core::words::listed_if_any;

const NO_EXTRAS: Extras = Extras { are_in: |_| false, remove: |text| Ok(text.into()) };
const TEST_EVENT: &str = r#"{"session_id":"doctor","hook_event_name":"SessionStart","source":"startup"}"#;

pub struct HookTable {
    pub facts: &'static Facts,
    /// The name of the settings file, which is the same in the user's folder and in a project's.
    pub file_name: &'static str,
    pub user_folder: fn() -> Option<PathBuf>,
    pub allows_comments: bool,
    /// Each event's name in the client, its meaning to donewatch, and its timeout in seconds.
    pub events: &'static [(&'static str, Event, u64)],
    /// One second, in the unit of the client's timeouts.
    pub second: u64,
    /// The JSON pointer to the setting that turns all hooks off, and the value that does so.
    pub off_switch: Option<(&'static str, bool)>,
}

impl HookTable {
    fn file(&self, scope: Scope, project: &Path) -> Result<SettingsFile> {
        ensure!(scope != Scope::Local, "{} has no local settings: leave out --local", self.facts.title);
        let folder = match scope {
            Scope::User => (self.user_folder)().context("there is no home folder: set HOME")?,
            _ => project.join(self.facts.project_folder),
        };
        let parse = if self.allows_comments { value_of } else { strict_value_of };
        Ok(SettingsFile { scope, path: folder.join(self.file_name), parse })
    }

    fn files(&self, project: &Path) -> Vec<SettingsFile> {
        let mut files = Vec::from_iter([Scope::User, Scope::Project].into_iter().flat_map(|it| self.file(it, project)));
        files.dedup_by(|a, b| a.path == b.path);
        files
    }

    fn is_ours(&self, entry: &Installed) -> bool {
        entry.hears_all && entry.client.as_deref() == Some(self.facts.name)
    }

    fn switched_off(&self, file: &SettingsFile, settings: &Value) -> Option<String> {
        let (place, off) = self.off_switch.filter(|(place, off)| settings.pointer(place) == Some(&(*off).into()))?;
        Some(format!("no hook runs while `{}` is {off} in {}", place[1..].replace('/', "."), file.name()))
    }
}

impl Installer for HookTable {
    fn install(&self, options: &InstallOptions, say: &dyn Fn(InstallMessage)) -> Result<()> {
        options.require_plain(self.facts)?;
        let scope = options.scope;
        let file = self.file(scope, &env::current_dir()?)?;
        let line = HookLine {
            program: hook_program()?,
            client: Some(self.facts.name.into()),
            is_shared: scope == Scope::Project,
        };
        let wanted = Vec::from_iter(self.events.iter().map(|&(name, _, seconds)| (name.into(), seconds * self.second)));
        say(InstallMessage::Result(file.install(&NO_EXTRAS, &line, &wanted)?));
        if let Some(cause) = self.switched_off(&file, &file.value()?) {
            say(InstallMessage::Remark(format!("warning: {cause}: remove that line")));
        }
        Ok(())
    }

    fn uninstall(&self, scope: Scope) -> Result<String> {
        self.file(scope, &env::current_dir()?)?.uninstall(&NO_EXTRAS)
    }

    fn inspect(&self, project: &Path) -> Setup {
        let (check, mut setup, mut heard) = (Component(self.facts.name), Setup::default(), Vec::new());
        for file in self.files(project) {
            let (settings, entries) = match file.value().and_then(|value| Ok((value, file.installed()?))) {
                Ok(read) => read,
                Err(error) => {
                    let found = format!("{} cannot be read: {}", file.name(), error.root_cause());
                    setup.diagnoses.push(check.broken(found, "correct it"));
                    continue;
                }
            };
            setup.diagnoses.extend(self.switched_off(&file, &settings).map(|it| check.broken(it, "remove that line")));
            let Some(first) = entries.first() else { continue };
            let (install, name) = (install_command(self.facts, file.scope), file.name());
            setup.hooks.push(first.to_try(file.scope, &install, TEST_EVENT));
            let is_whole = |&&(event, _, seconds): &&(&str, Event, u64)| {
                entries.iter().any(|it| self.is_ours(it) && it.event == event && it.timeout >= seconds * self.second)
            };
            let missing = listed_if_any(self.events.iter().filter(|it| !is_whole(it)).map(|it| it.0));
            setup.diagnoses.push(missing.map_or_else(
                || check.ok(format!("the hook is registered for {} events in {name}", self.events.len())),
                |it| {
                    check.broken(
                        format!("these events are missing or changed in {name}: {it}"),
                        format!("run {install} again"),
                    )
                },
            ));
            heard.push(name);
        }
        match &heard[..] {
            [] => setup.diagnoses.push(check.broken(
                format!("no settings file of {} registers the hook", self.facts.title),
                format!("run {}", install_command(self.facts, Scope::User)),
            )),
            [_] => {}
            _ => setup.diagnoses.push(check.warning(
                format!("events may be recorded twice: by {}", heard.join(" and by ")),
                format!("run `donewatch uninstall --client {} --project`", self.facts.name),
            )),
        }
        setup
    }

    fn stop_timeout(&self, project: &Path) -> Option<u64> {
        let (stop, ..) = self.events.iter().find(|(_, event, _)| *event == Event::Stop)?;
        let entries = self.files(project).into_iter().flat_map(|file| file.installed().unwrap_or_default());
        entries.filter(|it| self.is_ours(it) && it.event == *stop).map(|it| it.timeout / self.second).min()
    }

    fn has_other_stop_hook(&self, project: &Path) -> bool {
        let mut stops = self.events.iter().filter(|(_, event, _)| *event == Event::Stop);
        stops.any(|(stop, ..)| {
            self.files(project).iter().flat_map(SettingsFile::value).any(|settings| has_other_hook(&settings, stop))
        })
    }

    fn check_ready(&self, _command: &ClientCommand, project: &Path) -> Result<()> {
        require_installed(self, self.facts, project)
    }
}
