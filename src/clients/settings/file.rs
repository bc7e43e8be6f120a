//! Reads and rewrites one settings file. A symbolic link stays a link, and the file keeps its mode.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::document::strict_value_of;
use super::entries::{self, HookLine, Installed, Wanted};
use crate::clients::setup::Scope;
use crate::platform::files::{if_present, rewrite};

/// What donewatch may have put in a file besides its hook entries.
pub struct Extras {
    pub are_in: fn(&Value) -> bool,
    pub remove: fn(&str) -> Result<String>,
}

pub struct SettingsFile {
    pub scope: Scope,
    pub path: PathBuf,
    /// Parses the file as strictly as the client does.
    pub parse: fn(&str) -> Result<Value>,
}

impl SettingsFile {
    fn read(&self) -> Result<Option<String>> {
        Ok(if_present(fs_err::read_to_string(&self.path))?)
    }

    fn refusal(&self) -> String {
        format!("donewatch will not edit {} until you correct it", self.path.display())
    }

    pub fn value(&self) -> Result<Value> {
        (self.parse)(&self.read()?.unwrap_or_default()).with_context(|| self.refusal())
    }

    pub fn installed(&self) -> Result<Vec<Installed>> {
        Ok(entries::installed(&self.value()?))
    }

    /// Returns the backup's path.
    /// A backup is kept only if removing the entries would not restore the same bytes, as with an empty `"hooks"`.
    fn backup(&self) -> PathBuf {
        self.path.with_added_extension("before-donewatch")
    }

    /// Adds the hook's entries, and returns what to tell the user.
    pub fn install(&self, extras: &Extras, line: &HookLine, wanted: &[Wanted]) -> Result<String> {
        let (count, name) = (wanted.len(), self.name());
        Ok(match self.edit(extras, |text| entries::set(text, line, wanted))? {
            true => format!("Added donewatch's hook to {name}, for {count} events."),
            false => format!("The hook is already in {name}."),
        })
    }

    /// Returns the path on one line, for messages.
    pub fn name(&self) -> String {
        self.path.to_string_lossy().replace('\n', " ")
    }

    fn has_entries(&self, extras: &Extras) -> Result<bool> {
        let settings = self.value()?;
        Ok(!entries::installed(&settings).is_empty() || (extras.are_in)(&settings))
    }

    /// Applies `change` to the file's text, and returns whether the file changed.
    pub fn edit(&self, extras: &Extras, change: impl Fn(&str) -> Result<String>) -> Result<bool> {
        let before = self.value().and_then(|_| self.read())?;
        let after = change(before.as_deref().unwrap_or_default()).with_context(|| self.refusal())?;
        if before.as_ref() == Some(&after) {
            return Ok(false);
        }
        let stripped = without_entries(extras, &after)?;
        match self.original(extras)?.filter(|original| Some(original) != stripped.as_ref()) {
            Some(original) => self.write(&self.backup(), &original)?,
            None => drop(if_present(fs_err::remove_file(self.backup()))?),
        }
        self.write(&self.path, &after)?;
        Ok(true)
    }

    /// Removes all that donewatch put in the file, and returns what to tell the user.
    pub fn uninstall(&self, extras: &Extras) -> Result<String> {
        if !self.has_entries(extras)? {
            return Ok(format!("The hook is not in {}.", self.name()));
        }
        match self.original(extras)? {
            Some(text) => self.write(&self.path, &text)?,
            None if self.path.is_symlink() => self.write(&self.path, "{}\n")?,
            None => fs_err::remove_file(&self.path)?,
        }
        if_present(fs_err::remove_file(self.backup()))?;
        Ok(format!("Removed the hook from {}.", self.name()))
    }

    /// Returns the text as it would be had donewatch never been installed, or `None` if there would be no file.
    fn original(&self, extras: &Extras) -> Result<Option<String>> {
        if !self.has_entries(extras)? {
            return self.read();
        }
        let stripped = without_entries(extras, &self.read()?.unwrap_or_default()).with_context(|| self.refusal())?;
        let backup = if_present(fs_err::read_to_string(self.backup()))?;
        Ok(backup.filter(|backup| entries::mean_the_same(backup, stripped.as_deref().unwrap_or_default())).or(stripped))
    }

    fn write(&self, path: &Path, text: &str) -> Result<()> {
        rewrite(path, text, &self.path).with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Returns the text without donewatch's parts, or `None` if nothing else is left, not even a comment.
fn without_entries(extras: &Extras, text: &str) -> Result<Option<String>> {
    let stripped = (extras.remove)(&entries::set(text, &HookLine::default(), &[])?)?;
    let is_empty = strict_value_of(&stripped).is_ok_and(|it| it.as_object().is_some_and(|root| root.is_empty()));
    Ok((!is_empty).then_some(stripped))
}
