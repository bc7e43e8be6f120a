//! Finds the latest start of a task with one read. `starts/<task>` holds the seed of that session's id.

use std::io;
use std::path::PathBuf;

use crate::platform::files::{if_present, replace};

pub struct Starts(pub PathBuf);

impl Starts {
    pub fn last_start(&self, task: &str) -> io::Result<Option<String>> {
        if_present(fs_err::read_to_string(self.0.join(task)))
    }

    pub fn note_start(&self, task: &str, seed: &str) -> io::Result<()> {
        replace(&self.0.join(task), seed.as_bytes())
    }
}
