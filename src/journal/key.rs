//! The random local key that every stored id is hashed with.

use std::io;
use std::path::{Path, PathBuf};

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::{Flag, Follower, Store, log_fault};
use crate::config::files::{if_present, open_for_append, read_head, stage};
use crate::record::{Binding, BindingProblem, Body, Envelope, Event, ProcessId, SessionId, Tag};

#[derive(Clone)]
pub struct Key([u8; 32]);

impl Key {
    /// For a replay, which stores nothing.
    pub const BLANK: Self = Self([0; 32]);

    fn hash<const N: usize>(&self, raw: &str) -> [u8; N] {
        let mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes a key of any length");
        let digest = mac.chain_update(raw).finalize().into_bytes();
        std::array::from_fn(|index| digest[index])
    }

    pub fn session(&self, raw: &str) -> SessionId {
        SessionId(u64::from_be_bytes(self.hash(raw)))
    }

    pub fn digest(&self, raw: &str) -> [u8; 16] {
        self.hash(raw)
    }

    pub fn tag(&self, raw: &str) -> Tag {
        Tag(u32::from_be_bytes(self.hash(raw)))
    }

    pub fn tag_of_path(&self, path: &Path) -> Tag {
        self.tag(&path.to_string_lossy())
    }
}

impl Store {
    pub fn key_file(&self) -> PathBuf {
        self.root().join("key")
    }

    /// None until the first event, and where the file is damaged.
    pub fn key(&self) -> io::Result<Option<Key>> {
        Ok(if_present(read_head::<64>(self.key_file()))?.and_then(|bytes| bytes.try_into().ok()).map(Key))
    }

    /// Of many that race here, the first to get the lock makes the key, and it appears whole.
    pub fn key_or_create(&self) -> io::Result<Key> {
        if let Some(key) = self.key()? {
            return Ok(key);
        }
        let _lock = self.lock_within("key", std::time::Duration::from_secs(5))?.ok_or(io::ErrorKind::TimedOut)?;
        if let Some(key) = self.key()? {
            return Ok(key);
        }
        let had_sessions = self.all_sessions().is_ok_and(|sessions| !sessions.is_empty());
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(|_| io::ErrorKind::Unsupported)?;
        stage(&self.key_file(), &bytes)?.persist(self.key_file())?;
        if had_sessions {
            log_fault(self, "the key was lost, so a new one was made: open sessions go on under new hashes", None);
            self.end_bound_sessions()?;
        }
        Ok(Key(bytes))
    }

    /// No event will reach their journals again, so what those say must not stand.
    fn end_bound_sessions(&self) -> io::Result<()> {
        for id in self.open_sessions()? {
            let session = Follower::read(self, id)?.session;
            if session.is_open() && session.binding().is_some() {
                self.unbind_for_lost_key(id)?;
                self.append(id, Body::Event(Envelope::bare(Event::SessionEnd)))?;
                session.process().map(|(process, _)| open_for_append(&self.lost_key_marker(process))).transpose()?;
            }
        }
        Ok(())
    }

    fn lost_key_marker(&self, client: ProcessId) -> PathBuf {
        self.root().join(format!("flags/{}-{}.key_lost", client.pid, client.start))
    }

    /// Tells the session that goes on under a new hash that its task stayed behind.
    pub fn pass_on_lost_key(&self, id: SessionId, client: ProcessId) -> io::Result<()> {
        let marker = if_present(std::fs::remove_file(self.lost_key_marker(client)))?;
        marker.map_or(Ok(()), |()| self.unbind_for_lost_key(id))
    }

    fn unbind_for_lost_key(&self, id: SessionId) -> io::Result<()> {
        self.set_flag(id, Flag::Bound, true)?;
        self.append(id, Body::Binding(Binding { problem: Some(BindingProblem::KeyLost), ..Binding::default() }))
    }
}
