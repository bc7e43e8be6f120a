//! Finds the hook program that a client should run, at a path that will last. An npm or Python package lives in a
//! cache, or in the folder of one version of Node or Python, so its programs are copied.

use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use crate::platform::files::{copy_program, if_present, replace};
use crate::platform::{on_path, sibling};
use crate::storage::config::data_dir;

pub const HOOK_PROGRAM: &str = "donewatch-hook";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const VERSION_FILE: &str = "version";

/// The lasting copy of a package's hook, or else the hook beside this program.
pub fn hook_program() -> Result<PathBuf> {
    let beside = sibling(HOOK_PROGRAM)?;
    let real = beside.canonicalize().with_context(|| {
        format!("{} is missing: install both programs, donewatch and {HOOK_PROGRAM}, in one folder", beside.display())
    })?;
    if let Some(copy) = folder_for_copies()?.map(|folder| folder.join(HOOK_PROGRAM)).filter(|copy| copy.exists()) {
        return Ok(copy);
    }
    // A link is preferred, since a package manager such as Homebrew keeps the link and moves its target.
    let called_from = env::args_os().next().and_then(|name| path::absolute(Path::new(&name).parent()?).ok());
    let mut candidates = on_path(HOOK_PROGRAM).chain(called_from.map(|folder| folder.join(HOOK_PROGRAM)));
    Ok(candidates.find(|path| path.canonicalize().is_ok_and(|target| target == real)).unwrap_or(beside))
}

/// Returns the folder for the lasting copies, or `None` unless this program belongs to an npm or Python package.
fn folder_for_copies() -> Result<Option<PathBuf>> {
    let python = sibling("python3")?;
    let is_of_a_package = python.symlink_metadata().is_ok() || python.iter().any(|part| part == "node_modules");
    Ok(is_of_a_package.then(data_dir).transpose()?.map(|folder| folder.join("bin")))
}

/// Makes the lasting copies, where this program belongs to a package.
pub fn copy_packaged_programs() -> Result<()> {
    let Some(folder) = folder_for_copies()? else { return Ok(()) };
    for name in ["donewatch", HOOK_PROGRAM] {
        copy_program(&sibling(name)?, &folder.join(name))?;
    }
    Ok(replace(&folder.join(VERSION_FILE), VERSION.as_bytes())?)
}

/// Brings the copies up to date after an upgrade. An older package, such as one project's own, leaves them alone.
pub fn upgrade_copied_programs() -> Result<()> {
    let Some(folder) = folder_for_copies()? else { return Ok(()) };
    let numbers = |version: &str| Vec::from_iter(version.split('.').map(|part| part.parse::<u32>().ok()));
    let copied = if_present(fs::read_to_string(folder.join(VERSION_FILE)))?;
    if copied.is_some_and(|copied| numbers(&copied) < numbers(VERSION)) { copy_packaged_programs() } else { Ok(()) }
}
