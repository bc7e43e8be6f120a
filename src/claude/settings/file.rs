//! Reads and rewrites one settings file. A link stays a link, and the mode stays the mode.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::document::value_of;
use super::entries::{self, Installed};
use crate::claude::environment::config_dir;
use crate::claude::hooks::Registration;
use crate::config::files::{if_present, stage};
use crate::record::Event;

#[derive(Debug, Clone, Copy, PartialEq, strum::VariantArray)]
pub enum Scope {
    User,
    /// Committed, for all who work on the project.
    Project,
    /// The project's, for this user alone.
    Local,
}

pub struct SettingsFile {
    pub path: PathBuf,
}

impl SettingsFile {
    pub fn of(scope: Scope, project: &Path) -> io::Result<Self> {
        let path = match scope {
            Scope::User => config_dir()?.join("settings.json"),
            Scope::Project => project.join(".claude/settings.json"),
            Scope::Local => project.join(".claude/settings.local.json"),
        };
        Ok(Self { path })
    }

    /// All that the client reads when it works in `project`.
    pub fn all(project: &Path) -> Vec<Self> {
        let scopes = <Scope as strum::VariantArray>::VARIANTS.iter();
        let mut files: Vec<_> = scopes.filter_map(|scope| Self::of(*scope, project).ok()).collect();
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
        let before = self.read()?;
        let after =
            entries::set(before.as_deref().unwrap_or_default(), program, wanted).with_context(|| self.refusal())?;
        if before.as_ref() == Some(&after) {
            return Ok(false);
        }
        let stripped = without_entries(&after)?;
        match self.original()?.filter(|original| Some(original) != stripped.as_ref()) {
            Some(original) => self.write(&self.backup(), &original)?,
            None => drop(if_present(fs_err::remove_file(self.backup()))?),
        }
        self.write(&self.target()?, &after)?;
        Ok(true)
    }

    /// Returns whether the file changed.
    pub fn uninstall(&self) -> Result<bool> {
        if self.installed()?.is_empty() {
            return Ok(false);
        }
        match self.original()? {
            Some(text) => self.write(&self.target()?, &text)?,
            None if self.path.is_symlink() => self.write(&self.target()?, "{}\n")?,
            None => fs_err::remove_file(&self.path)?,
        }
        if_present(fs_err::remove_file(self.backup()))?;
        Ok(true)
    }

    /// The text as it would be had donewatch never been installed. None for no file.
    fn original(&self) -> Result<Option<String>> {
        if self.installed()?.is_empty() {
            return self.read();
        }
        let stripped = without_entries(&self.read()?.unwrap_or_default()).with_context(|| self.refusal())?;
        let backup = if_present(fs_err::read_to_string(self.backup()))?;
        Ok(backup.filter(|backup| entries::mean_the_same(backup, stripped.as_deref().unwrap_or_default())).or(stripped))
    }

    /// The file behind any links, even one that does not exist yet.
    fn target(&self) -> io::Result<PathBuf> {
        Ok(match (if_present(fs_err::canonicalize(&self.path))?, self.path.read_link()) {
            (Some(target), _) => target,
            (None, Ok(dangling)) => self.path.with_file_name("").join(dangling),
            (None, Err(_)) => self.path.clone(),
        })
    }

    fn write(&self, path: &Path, text: &str) -> Result<()> {
        let write = || -> io::Result<()> {
            let staged = stage(path, text.as_bytes())?;
            if let Some(original) = if_present(self.path.metadata())? {
                staged.as_file().set_permissions(original.permissions())?;
            }
            staged.as_file().sync_all()?;
            staged.persist(path)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}

/// None where nothing else is left.
fn without_entries(text: &str) -> Result<Option<String>> {
    let stripped = entries::set(text, Path::new(""), &[])?;
    Ok(value_of(&stripped)?.as_object().is_some_and(|root| !root.is_empty()).then_some(stripped))
}

/// After how many seconds the client kills the Stop hook, where a settings file registers it.
pub fn stop_timeout(project: &Path) -> Option<u64> {
    let entries = SettingsFile::all(project).into_iter().flat_map(|file| file.installed().unwrap_or_default());
    entries.filter(|entry| entry.event.parse() == Ok(Event::Stop)).map(|entry| entry.timeout).min()
}
