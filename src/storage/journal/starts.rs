//! Finds the latest start of a task with one read. `starts/<task>` holds the seed of that session's id.
//! `starts/alias-<hash>` names the run's session, for a client that has given it an id of its own.

use std::io;
use std::path::PathBuf;

use crate::core::record::SessionId;
use crate::platform::files::{if_present, replace};

pub struct Starts(pub PathBuf);

impl Starts {
    pub fn last_start(&self, task: &str) -> io::Result<Option<String>> {
        if_present(fs_err::read_to_string(self.0.join(task)))
    }

    pub fn alias_of(&self, own: SessionId) -> Option<SessionId> {
        std::fs::read_to_string(self.0.join(format!("alias-{own}"))).ok()?.parse().ok()
    }

    pub fn note_alias(&self, own: SessionId, of_the_run: SessionId) -> io::Result<()> {
        replace(&self.0.join(format!("alias-{own}")), of_the_run.to_string().as_bytes())
    }

    pub fn note_start(&self, task: &str, seed: &str) -> io::Result<()> {
        replace(&self.0.join(task), seed.as_bytes())
    }
}
