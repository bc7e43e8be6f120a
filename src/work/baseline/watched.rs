//! The folder that is checked, and what a contract's checks need a baseline to remember of it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::platform::{Git, relative, top_of};
use crate::storage::config::{Patterns, StoredPath};
use crate::work::author::Author;
use crate::work::tree::{Change, WatchList, is_prose};

/// The folder to judge.
pub struct CheckedFolder {
    pub root: PathBuf,
    /// A private folder, for what git needs where `root` is no repository.
    pub scratch: PathBuf,
}

impl CheckedFolder {
    /// Returns git at the top of the work tree, even if `root` is a package below it.
    pub fn git(&self) -> Result<Git> {
        Git::at_any_folder(top_of(&self.root), &self.scratch)
    }

    /// Whether the change is the session's own, and is more than a log file or a change of white space in prose.
    pub fn is_work(&self, path: &Path, change: &Change) -> bool {
        let has_the_same_words = || {
            let old = change.before.as_ref().map(|file| file.read(&self.kept())).transpose().ok()?.unwrap_or_default();
            let new = if change.now.is_some() { std::fs::read(self.root.join(path)).ok()? } else { Vec::new() };
            let [old, new] = [&old, &new].map(|bytes| String::from_utf8_lossy(bytes));
            Some(old.split_whitespace().eq(new.split_whitespace()))
        };
        let is_a_log = change.is_untracked && path.extension().is_some_and(|ending| ending == "log");
        let is_only_white_space = || is_prose(path) && has_the_same_words() == Some(true);
        change.author() == Author::Session
            && !change.clues.is_rewritten_by_checks
            && !is_a_log
            && !is_only_white_space()
    }

    /// Returns the folder that holds copies of the files that were dirty at the start.
    pub fn kept(&self) -> PathBuf {
        self.scratch.join("kept")
    }
}

/// The files that a contract's checks look at. All paths start at the checked folder.
#[derive(Default)]
pub struct WatchedFiles<'a> {
    /// The paths and globs of what the work must deliver.
    pub outputs: Vec<String>,
    /// Files whose changes are judged.
    pub judged: Vec<&'a Patterns>,
    /// The judged files that count even if git ignores them.
    pub even_if_ignored: Vec<&'a Patterns>,
    /// The judged files whose lines are compared.
    pub by_line: Vec<&'a Patterns>,
    pub needs_the_old_files: bool,
}

impl WatchedFiles<'_> {
    /// Returns the judged paths that have no wildcard.
    pub(super) fn named(&self) -> Vec<StoredPath> {
        let globs = self.judged.iter().flat_map(|patterns| &patterns.included);
        globs.filter(|glob| glob.is_literal()).map(|glob| StoredPath(glob.text.clone().into())).collect()
    }

    /// Calls `take` with these files as a `WatchList`, whose paths start at the top of the work tree, as git needs.
    pub(super) fn with_list<T>(&self, place: &CheckedFolder, take: impl FnOnce(&WatchList) -> T) -> T {
        let top = top_of(&place.root);
        let package = relative(top, &place.root);
        let named = self.named().iter().map(|path| StoredPath(package.join(path))).collect();
        let needs_lines =
            |path: &Path| self.by_line.iter().any(|it| it.matches(&relative(&place.root, &top.join(path))));
        // A glob that starts with a wildcard is left out, since it would match node_modules too.
        let globs = self.even_if_ignored.iter().flat_map(|patterns| &patterns.included);
        let globs = globs.filter(|glob| !glob.literal_start().is_empty());
        let globs = globs.map(|glob| package.join(&glob.text).display().to_string()).collect();
        let kept = self.needs_the_old_files.then(|| place.kept());
        take(&WatchList { named, globs, needs_lines: &needs_lines, kept, later: Some(place.scratch.clone()) })
    }
}
