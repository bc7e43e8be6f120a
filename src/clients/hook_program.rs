//! The path to the hook that goes into a settings file.

use std::env;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};

use crate::platform::{on_path, sibling};

/// The hook beside this binary. A link to it is preferred: package managers keep the link and move its target.
pub fn hook_program() -> Result<PathBuf> {
    let beside = sibling(HOOK_PROGRAM)?;
    let real = beside.canonicalize().with_context(|| {
        format!("{} is missing: install both binaries, donewatch and {HOOK_PROGRAM}, in one folder", beside.display())
    })?;
    let called_from = env::args_os().next().and_then(|name| path::absolute(Path::new(&name).parent()?).ok());
    let mut candidates = on_path(HOOK_PROGRAM).chain(called_from.map(|folder| folder.join(HOOK_PROGRAM)));
    Ok(candidates.find(|path| path.canonicalize().is_ok_and(|target| target == real)).unwrap_or(beside))
}

pub const HOOK_PROGRAM: &str = "donewatch-hook";

/// Marks the hook entries that a run brings. In its session all others stay silent, so each event is recorded once.
pub const RUN_HOOK_ARGUMENT: &str = "run";

/// Marks the hook entries in a project's settings. They stay silent where the user's own settings have the hook too.
pub const SHARED_HOOK_ARGUMENT: &str = "shared";

pub fn is_shared_hook() -> bool {
    env::args_os().any(|argument| argument == SHARED_HOOK_ARGUMENT)
}
