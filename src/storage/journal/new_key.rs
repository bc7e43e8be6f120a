//! Creates the key at the first event, and again if it has been lost.

use std::io;
use std::path::PathBuf;

use super::key::Key;
use super::log::log_fault;
use super::reader::JournalReader;
use super::store::{Flag, Store};
use crate::core::record::{Binding, BindingProblem, Body, Envelope, Event, ProcessId, SessionId};
use crate::platform::files::{if_present, open_for_append, stage};

/// If several processes race here, the first to get the lock makes the key. The file appears whole, in one step.
pub fn key_or_create(store: &Store) -> io::Result<Key> {
    if let Some(key) = store.key()? {
        return Ok(key);
    }
    let _lock = store.locks().lock_within("key", std::time::Duration::from_secs(5))?.ok_or(io::ErrorKind::TimedOut)?;
    if let Some(key) = store.key()? {
        return Ok(key);
    }
    let had_sessions = store.all_sessions().is_ok_and(|sessions| !sessions.is_empty());
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|_| io::ErrorKind::Unsupported)?;
    stage(&store.key_file(), &bytes)?.persist(store.key_file())?;
    if had_sessions {
        log_fault(store, "the key was lost, so a new one was made: open sessions go on under new hashes", None);
        end_bound_sessions(store)?;
    }
    Ok(Key::from(bytes))
}

/// Ends the open sessions that have a contract. No event will reach their journals again, so their state is unreliable.
fn end_bound_sessions(store: &Store) -> io::Result<()> {
    for id in store.index().open_sessions()? {
        let session = JournalReader::read(store, id)?.session;
        if session.is_open() && session.binding().is_some() {
            unbind_for_lost_key(store, id)?;
            store.append(id, Body::Event(Envelope::bare(Event::SessionEnd)))?;
            session.process().map(|(process, _)| open_for_append(&lost_key_marker(store, process))).transpose()?;
        }
    }
    Ok(())
}

fn lost_key_marker(store: &Store, client: ProcessId) -> PathBuf {
    store.root().join(format!("flags/{}-{}.key_lost", client.pid, client.start))
}

/// Marks a session that continues under a new hash as having lost its task with the old key.
pub fn pass_on_lost_key(store: &Store, id: SessionId, client: ProcessId) -> io::Result<()> {
    let marker = if_present(std::fs::remove_file(lost_key_marker(store, client)))?;
    marker.map_or(Ok(()), |()| unbind_for_lost_key(store, id))
}

fn unbind_for_lost_key(store: &Store, id: SessionId) -> io::Result<()> {
    store.set_flag(id, Flag::Bound, true)?;
    store.append(id, Body::Binding(Binding { problem: Some(BindingProblem::KeyLost), ..Binding::default() }))
}
