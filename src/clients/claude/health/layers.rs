//! Reads the settings files that the client would load if it started in a given folder.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::clients::claude::settings::{enabled_as, settings_files};
use crate::clients::settings::{Installed, SettingsFile};
use crate::clients::setup::{Component, Diagnosis, Scope};
use crate::core::record::Event;
use crate::core::words::quoted;

pub const SETTINGS: Component = Component("settings");

pub struct Layer {
    pub file: SettingsFile,
    pub value: Value,
    pub entries: Vec<Installed>,
}

pub struct Layers {
    pub project: PathBuf,
    /// The settings files in order. A later one overrules an earlier one.
    pub all: Vec<Layer>,
}

impl Layers {
    /// Reads the project's layers, and returns a diagnosis for each file that cannot be read.
    pub fn read(project: &Path) -> (Self, Vec<Diagnosis>) {
        let (mut layers, mut unreadable) = (Vec::new(), Vec::new());
        for file in settings_files(project) {
            match file.value().and_then(|value| Ok((value, file.installed()?))) {
                Ok((value, entries)) => layers.push(Layer { file, value, entries }),
                Err(error) => unreadable.push(SETTINGS.broken(
                    format!("{} cannot be read: {}", file.path.display(), error.root_cause()),
                    "correct it: until then the client ignores all of it",
                )),
            }
        }
        (Self { project: project.to_owned(), all: layers }, unreadable)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Layer, &Installed)> {
        self.all.iter().flat_map(|layer| layer.entries.iter().map(move |entry| (layer, entry)))
    }

    pub fn entries_for(&self, event: Event) -> impl Iterator<Item = (&Layer, &Installed)> {
        self.entries().filter(move |(_, entry)| entry.event.parse() == Ok(event))
    }

    pub fn plugin(&self) -> Option<&str> {
        enabled_as(self.all.iter().map(|layer| &layer.value))
    }

    pub fn hears(&self, event: Event) -> bool {
        self.plugin().is_some() || self.entries_for(event).any(|(_, entry)| entry.hears_all)
    }
}

impl Layer {
    /// Returns the command that applies `verb` to this layer's file, as in `donewatch install --local`.
    pub fn command(&self, verb: &str, layers: &Layers) -> String {
        let flag = match self.file.scope {
            Scope::User => return format!("`donewatch {verb}`"),
            scope => <&str>::from(scope),
        };
        let elsewhere = self.file.path.ancestors().nth(2).filter(|folder| *folder != layers.project);
        let place = elsewhere.map(|folder| format!(" in {}", quoted(folder))).unwrap_or_default();
        format!("`donewatch {verb} --{flag}`{place}")
    }
}
