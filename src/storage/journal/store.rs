//! Defines the layout of the state folder, and appends records to journals.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use strum::VariantArray;

use super::index::{Index, Starts};
use super::key::Key;
use super::lock::{Locks, session_lock};
use super::snapshot::Snapshots;
use super::writers::Writers;
use crate::core::record::{Body, Millis, Record, SessionId};
use crate::platform::files::{if_present, names_in, open_for_append, read_head};
use crate::platform::{now, takes_writes};
use crate::storage::config::state_dir;

#[derive(Debug, Clone)]
pub struct Store {
    root: PathBuf,
}

/// An empty file that tells the hook something about a session for the price of one `stat`.
#[derive(Debug, Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Flag {
    /// The session's prompts and Stops concern a contract.
    Bound,
    /// The client must wait for the checks.
    Gate,
    /// Earlier work has passed, and no file is known to have changed since.
    Passed,
    /// A prompt said `done:none`, so not even the default contract applies.
    NoTask,
    /// An event could not be written to the journal. A full disk often still has room for an empty file like this.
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

    pub fn index(&self) -> Index {
        Index(self.root.clone())
    }

    pub fn locks(&self) -> Locks {
        Locks(self.root.join("locks"))
    }

    pub fn writers(&self) -> Writers {
        Writers(self.root.join("trees"))
    }

    pub(super) fn snapshots(&self) -> Snapshots {
        Snapshots(self.root.join("snapshots"))
    }

    pub fn starts(&self) -> Starts {
        Starts(self.root.join("starts"))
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
        let (names, suffix) = (names_in(&self.root.join("flags"))?, format!(".{flag}"));
        Ok(names.iter().filter_map(|name| name.strip_suffix(&suffix)?.parse().ok()).collect())
    }

    pub fn set_flag(&self, id: SessionId, flag: Flag, is_set: bool) -> io::Result<()> {
        let path = self.flag(id, flag);
        if is_set { open_for_append(&path).map(drop) } else { if_present(fs::remove_file(path)).map(drop) }
    }

    pub fn append(&self, id: SessionId, body: Body) -> io::Result<()> {
        self.append_line(id, &serde_json::to_vec(&Record::new(now(), body))?)
    }

    /// Appends with one `write` and no lock. The leading newline ends whatever a torn write left behind.
    fn append_line(&self, id: SessionId, line: &[u8]) -> io::Result<()> {
        let framed = [b"\n", line, b"\n"].concat();
        let written = open_for_append(&self.journal(id))?.write(&framed)?;
        if written == framed.len() { Ok(()) } else { Err(io::ErrorKind::StorageFull.into()) }
    }

    /// Whether the hook could append to the journal now.
    pub fn can_append(&self, id: SessionId) -> bool {
        takes_writes(&self.journal(id))
    }

    /// Turns a `Gap` flag into a torn line in the journal, so that a later verdict can supersede the loss.
    pub fn journal_gap(&self, id: SessionId) -> io::Result<()> {
        if self.has_flag(id, Flag::Gap) {
            self.append_line(id, b"lost")?;
            self.set_flag(id, Flag::Gap, false)?;
        }
        Ok(())
    }

    /// Lists the session as ended, unless its journal has grown past `length` since the caller read it.
    pub fn retire(&self, id: SessionId, at: Millis, length: u64) -> io::Result<()> {
        self.index().mark_ended(id, at)?;
        if fs::metadata(self.journal(id)).is_ok_and(|journal| journal.len() > length) {
            self.index().mark_open(id)?;
        }
        self.index().ended_sessions().map(drop)
    }

    /// Removes all that is stored of the session. The journal goes last, so that an interrupted removal is tried again.
    pub fn forget(&self, id: SessionId) -> io::Result<()> {
        if_present(fs_err::remove_dir_all(self.task_folder(id)))?;
        Flag::VARIANTS.iter().try_for_each(|flag| self.set_flag(id, *flag, false))?;
        self.index().forget(id)?;
        self.snapshots().forget(id)?;
        let own = [self.locks().file(&session_lock(id)), self.journal(id)];
        own.into_iter().try_for_each(|file| if_present(fs_err::remove_file(file)).map(drop))
    }

    pub fn all_sessions(&self) -> io::Result<Vec<SessionId>> {
        let names = names_in(&self.journal_folder())?;
        Ok(names.iter().filter_map(|name| name.strip_suffix(".jsonl")?.parse().ok()).collect())
    }

    pub fn key_file(&self) -> PathBuf {
        self.root().join("key")
    }

    /// Returns `None` before the first event, and if the key file is damaged.
    pub fn key(&self) -> io::Result<Option<Key>> {
        Ok(if_present(read_head::<64>(self.key_file()))?
            .and_then(|bytes| <[u8; 32]>::try_from(bytes).ok())
            .map(Key::from))
    }

    pub fn fault_log(&self) -> PathBuf {
        self.root().join("faults.log")
    }
}
