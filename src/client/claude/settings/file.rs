//! Reads and rewrites one settings file. A link stays a link, and the mode stays the mode.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::document::value_of;
use super::entries::{Installed, enabled_as};
use super::exporter::Exporter;
use super::{entries, exporter, status_line};
use crate::client::claude::environment::config_dir;
use crate::client::claude::hooks::{Registration, registrations};
use crate::client::setup::Scope;
use crate::platform::WorkTree;
use crate::platform::files::{if_present, rewrite};
use crate::record::Event;

pub struct SettingsFile {
    pub scope: Scope,
    pub path: PathBuf,
}

impl SettingsFile {
    pub fn of(scope: Scope, project: &Path) -> io::Result<Self> {
        let path = match scope {
            Scope::User => config_dir()?.join("settings.json"),
            Scope::Project => project.join(".claude/settings.json"),
            Scope::Local => project.join(".claude/settings.local.json"),
        };
        Ok(Self { scope, path })
    }

    /// All that the client reads when it starts in `project`. That includes the local file of the main checkout.
    pub fn all(project: &Path) -> Vec<Self> {
        let checkout = WorkTree::around(project).map_or_else(|| project.to_owned(), |tree| tree.repository);
        let places =
            [(Scope::User, project), (Scope::Project, project), (Scope::Local, &checkout), (Scope::Local, project)];
        let mut files: Vec<_> = places.into_iter().filter_map(|(scope, at)| Self::of(scope, at).ok()).collect();
        files.dedup_by(|a, b| a.path == b.path);
        files
    }

    fn read(&self) -> Result<Option<String>> {
        Ok(if_present(fs_err::read_to_string(&self.path))?)
    }

    fn refusal(&self) -> String {
        format!("{} was left alone; correct it and try again", self.path.display())
    }

    pub fn value(&self) -> Result<Value> {
        value_of(&self.read()?.unwrap_or_default()).with_context(|| self.refusal())
    }

    pub fn installed(&self) -> Result<Vec<Installed>> {
        Ok(entries::installed(&self.value()?))
    }

    /// Kept only where removing the entries would not give the same bytes back, as for an empty `"hooks"`.
    fn backup(&self) -> PathBuf {
        self.path.with_added_extension("before-donewatch")
    }

    /// Returns whether the file changed.
    pub fn install(&self, program: &Path, wanted: &[Registration]) -> Result<bool> {
        self.edit(|text| entries::set(text, program, wanted))
    }

    pub fn export_to(&self, exporter: &Exporter) -> Result<()> {
        self.edit(|text| exporter::set(text, Some(exporter))).map(drop)
    }

    pub fn show_status_line(&self, program: &Path, inherited: Option<&str>) -> Result<()> {
        self.edit(|text| status_line::set(text, program, inherited)).map(drop)
    }

    fn has_entries(&self) -> Result<bool> {
        let settings = self.value()?;
        Ok(!entries::installed(&settings).is_empty()
            || exporter::has_receipt(&settings)
            || status_line::is_ours(&settings))
    }

    fn edit(&self, change: impl Fn(&str) -> Result<String>) -> Result<bool> {
        let before = self.read()?;
        let after = change(before.as_deref().unwrap_or_default()).with_context(|| self.refusal())?;
        if before.as_ref() == Some(&after) {
            return Ok(false);
        }
        let stripped = without_entries(&after)?;
        match self.original()?.filter(|original| Some(original) != stripped.as_ref()) {
            Some(original) => self.write(&self.backup(), &original)?,
            None => drop(if_present(fs_err::remove_file(self.backup()))?),
        }
        self.write(&self.path, &after)?;
        Ok(true)
    }

    /// Returns whether the file changed.
    pub fn uninstall(&self) -> Result<bool> {
        if !self.has_entries()? {
            return Ok(false);
        }
        match self.original()? {
            Some(text) => self.write(&self.path, &text)?,
            None if self.path.is_symlink() => self.write(&self.path, "{}\n")?,
            None => fs_err::remove_file(&self.path)?,
        }
        if_present(fs_err::remove_file(self.backup()))?;
        Ok(true)
    }

    /// The text as it would be had donewatch never been installed. None for no file.
    fn original(&self) -> Result<Option<String>> {
        if !self.has_entries()? {
            return self.read();
        }
        let stripped = without_entries(&self.read()?.unwrap_or_default()).with_context(|| self.refusal())?;
        let backup = if_present(fs_err::read_to_string(self.backup()))?;
        Ok(backup.filter(|backup| entries::mean_the_same(backup, stripped.as_deref().unwrap_or_default())).or(stripped))
    }

    fn write(&self, path: &Path, text: &str) -> Result<()> {
        rewrite(path, text, &self.path).with_context(|| format!("cannot write {}", path.display()))
    }
}

/// None where nothing else is left.
fn without_entries(text: &str) -> Result<Option<String>> {
    let stripped = status_line::remove(&exporter::set(&entries::set(text, Path::new(""), &[])?, None)?)?;
    Ok(value_of(&stripped)?.as_object().is_some_and(|root| !root.is_empty()).then_some(stripped))
}

/// After how many seconds the client kills the Stop hook, where a settings file or the plugin registers it.
pub fn stop_timeout(project: &Path) -> Option<u64> {
    let settings: Vec<_> = SettingsFile::all(project).iter().filter_map(|file| file.value().ok()).collect();
    let entries = settings.iter().flat_map(entries::installed);
    entries.filter(|entry| entry.event.parse() == Ok(Event::Stop)).map(|entry| entry.timeout).min().or_else(|| {
        enabled_as(settings.iter())?;
        registrations(true, None).iter().find(|it| it.event == Event::Stop).map(|it| it.timeout)
    })
}
