//! Keeps the scripts in .donewatch/ that a command names, as they were approved.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::storage::config::{CommandLine, SourceFile};
use crate::verify::contract::ReadFile;

#[derive(Default)]
pub struct FrozenScripts(Vec<(String, SourceFile)>);

impl FrozenScripts {
    pub fn of(line: &CommandLine, cwd: Option<&str>, read: &mut ReadFile) -> Self {
        let paths = line.words().into_iter().map(|word| path_of(cwd, word.trim_end_matches(';')));
        // A folder or a binary cannot be frozen, and is no more trusted than the rest of the tree.
        let frozen = |path: String| read(&path).ok().flatten().map(|script| (path, script));
        Self(paths.filter(|path| path.starts_with(".donewatch/")).filter_map(frozen).collect())
    }

    pub fn require_intact(&self, root: &Path) -> Result<()> {
        for (path, approved) in &self.0 {
            let is_intact = SourceFile::read(&root.join(path))?.is_none_or(|now| now.text == approved.text);
            ensure!(is_intact, "{path} has changed since the contract was approved, so it was not run");
        }
        Ok(())
    }
}

/// Resolves a word of the command as a path from the work tree's root.
fn path_of(cwd: Option<&str>, word: &str) -> String {
    let mut parts = Vec::new();
    for part in cwd.iter().flat_map(|cwd| cwd.split('/')).chain(word.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    parts.join("/")
}
