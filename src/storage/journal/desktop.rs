//! Remembers the desktop that a session could reach, for a watcher that was started without one.

use std::io;
use std::path::PathBuf;

use super::store::Store;
use crate::platform::Desktop;
use crate::platform::files::{read_json, write_json};

fn file(store: &Store) -> PathBuf {
    store.root().join("desktop.json")
}

fn noted(store: &Store) -> Option<Desktop> {
    read_json(&file(store)).ok()
}

pub fn note_desktop(store: &Store) -> io::Result<()> {
    let best = Desktop::here().and_then(|here| Desktop::better(noted(store), Some(here)));
    if best.is_none() || best == noted(store) { Ok(()) } else { write_json(&file(store), &best) }
}

pub fn reachable_desktop() -> Option<Desktop> {
    Desktop::better(Desktop::here(), Store::locate().ok().as_ref().and_then(noted))
}

pub fn has_desktop() -> bool {
    reachable_desktop().is_some()
}
