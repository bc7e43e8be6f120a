//! The layout of the state folder, and the append.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::config::{files, state_dir};
use crate::process::now;
use crate::record::{Body, Record, SessionId};

#[derive(Debug, Clone)]
pub struct Store {
    root: PathBuf,
}

/// An empty file that tells the hook something about a session for the price of one `stat`.
#[derive(Debug, Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Flag {
    /// Its prompts and Stops concern a contract.
    Bound,
    /// The client must wait for the checks.
    Gate,
    /// An event could not be written. A full disk often still has room for an empty file.
    Gap,
}

impl Store {
    pub fn locate() -> io::Result<Self> {
        state_dir().map(Self::at)
    }

    pub fn at(root: PathBuf) -> Self {
        Self { root }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn journal_folder(&self) -> PathBuf {
        self.root.join("journal")
    }

    pub fn journal(&self, id: SessionId) -> PathBuf {
        self.journal_folder().join(format!("{id}.jsonl"))
    }

    pub fn task_folder(&self, id: SessionId) -> PathBuf {
        self.root.join(format!("tasks/{id}"))
    }

    fn flag(&self, id: SessionId, flag: Flag) -> PathBuf {
        self.root.join(format!("flags/{id}.{flag}"))
    }

    pub fn has_flag(&self, id: SessionId, flag: Flag) -> bool {
        self.flag(id, flag).exists()
    }

    pub fn flagged(&self, flag: Flag) -> io::Result<Vec<SessionId>> {
        let (names, suffix) = (files::names_in(&self.root.join("flags"))?, format!(".{flag}"));
        Ok(names.iter().filter_map(|name| name.strip_suffix(&suffix)?.parse().ok()).collect())
    }

    pub fn set_flag(&self, id: SessionId, flag: Flag, is_set: bool) -> io::Result<()> {
        let path = self.flag(id, flag);
        if is_set {
            files::open_for_append(&path).map(drop)
        } else {
            files::if_present(fs::remove_file(path)).map(drop)
        }
    }

    pub fn append(&self, id: SessionId, body: Body) -> io::Result<()> {
        self.append_line(id, &serde_json::to_vec(&Record::new(now(), body))?)
    }

    /// One `write` and no lock. The newline in front ends whatever a torn write left behind.
    fn append_line(&self, id: SessionId, line: &[u8]) -> io::Result<()> {
        let framed = [b"\n", line, b"\n"].concat();
        let written = files::open_for_append(&self.journal(id))?.write(&framed)?;
        if written == framed.len() { Ok(()) } else { Err(io::ErrorKind::StorageFull.into()) }
    }

    /// Whether the hook could append to the journal now.
    pub fn can_append(&self, id: SessionId) -> bool {
        let journal = self.journal(id);
        let is_full = rustix::fs::statvfs(&journal).is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bfree == 0);
        rustix::fs::access(&journal, rustix::fs::Access::WRITE_OK).is_ok() && !is_full
    }

    /// Moves the knowledge of a lost event into the journal, where later verdicts can outdate it.
    pub fn journal_gap(&self, id: SessionId) -> io::Result<()> {
        if self.has_flag(id, Flag::Gap) {
            self.append_line(id, b"lost")?;
            self.set_flag(id, Flag::Gap, false)?;
        }
        Ok(())
    }
}
