//! The client's settings, as a client that starts in one folder has them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::finding::{Finding, Link, quoted};
use crate::claude::plugin;
use crate::claude::settings::{Installed, Scope, SettingsFile};
use crate::config::variable;
use crate::record::Event;

pub const SETTINGS: Link = Link("settings");

pub struct Layer {
    pub file: SettingsFile,
    pub value: Value,
    pub entries: Vec<Installed>,
}

pub struct Setup {
    pub project: PathBuf,
    /// Later ones overrule earlier ones.
    pub layers: Vec<Layer>,
}

impl Setup {
    /// With a finding for each file that cannot be read.
    pub fn read(project: &Path) -> (Self, Vec<Finding>) {
        let (mut layers, mut unreadable) = (Vec::new(), Vec::new());
        for file in SettingsFile::all(project) {
            match file.value().and_then(|value| Ok((value, file.installed()?))) {
                Ok((value, entries)) => layers.push(Layer { file, value, entries }),
                Err(error) => unreadable.push(SETTINGS.broken(
                    format!("{} cannot be read: {}", file.path.display(), error.root_cause()),
                    "correct it: until then the client ignores all of it",
                )),
            }
        }
        (Self { project: project.to_owned(), layers }, unreadable)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Layer, &Installed)> {
        self.layers.iter().flat_map(|layer| layer.entries.iter().map(move |entry| (layer, entry)))
    }

    pub fn entries_for(&self, event: Event) -> impl Iterator<Item = (&Layer, &Installed)> {
        self.entries().filter(move |(_, entry)| entry.event.parse() == Ok(event))
    }

    pub fn plugin(&self) -> Option<&str> {
        plugin::enabled_as(self.layers.iter().map(|layer| &layer.value))
    }

    pub fn hears(&self, event: Event) -> bool {
        self.plugin().is_some() || self.entries_for(event).any(|(_, entry)| entry.hears_all)
    }

    /// What an `env` in the settings gives to hooks.
    pub fn own_variable(&self, name: &str) -> Option<&str> {
        self.layers.iter().rev().find_map(|layer| layer.value["env"][name].as_str())
    }

    /// As a hook has it, where the client starts from this shell.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        self.own_variable(name).map(OsString::from).or_else(|| variable(name))
    }

    /// Whether a hook's shell would miss the program. A relative path is no answer: the work may yet make it.
    pub fn lacks(&self, program: &str) -> bool {
        let mut lookup = Command::new("/bin/sh");
        lookup
            .args(["-c", "command -v \"$0\"", program])
            .env_clear()
            .envs(self.variable("PATH").map(|it| ("PATH", it)));
        (program.starts_with('/') || !program.contains('/')) && lookup.output().is_ok_and(|it| !it.status.success())
    }
}

impl Layer {
    /// As in `donewatch install --local`, for this layer's file.
    pub fn command(&self, verb: &str, setup: &Setup) -> String {
        let flag = match self.file.scope {
            Scope::User => return format!("`donewatch {verb}`"),
            scope => <&str>::from(scope),
        };
        let elsewhere = self.file.path.ancestors().nth(2).filter(|folder| *folder != setup.project);
        let place = elsewhere.map(|folder| format!(" in {}", quoted(folder))).unwrap_or_default();
        format!("`donewatch {verb} --{flag}`{place}")
    }
}
