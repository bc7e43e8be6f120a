//! Finds the latest start of a task with one read. `starts/<task>` holds the seed of that session's id.

use std::io;
use std::path::PathBuf;

use super::Store;
use crate::config::files::{if_present, replace};

impl Store {
    pub fn starts_folder(&self) -> PathBuf {
        self.root().join("starts")
    }

    pub fn last_start(&self, task: &str) -> io::Result<Option<String>> {
        if_present(fs_err::read_to_string(self.starts_folder().join(task)))
    }

    pub fn note_start(&self, task: &str, seed: &str) -> io::Result<()> {
        replace(&self.starts_folder().join(task), seed.as_bytes())
    }
}
