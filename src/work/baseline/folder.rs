//! The folder that is checked.

use std::path::PathBuf;

use anyhow::Result;

use crate::platform::{Git, top_of};

/// The folder to judge.
pub struct CheckedFolder {
    pub root: PathBuf,
    /// A private folder, for what git needs where `root` is no repository.
    pub scratch: PathBuf,
}

impl CheckedFolder {
    /// It works from the top, also where the root is a package.
    pub fn git(&self) -> Result<Git> {
        Git::at_any_folder(top_of(&self.root), &self.scratch)
    }

    /// The folder with the start's content of files that were dirty then.
    pub fn kept(&self) -> PathBuf {
        self.scratch.join("kept")
    }
}
