//! Writes two logs: one of faults, always, and one of each decision, if `DONEWATCH_LOG` is set.
//! They hold only fixed texts, hashed ids and what a journal may hold, so no payload text or path reaches them.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::writer::OptionalWriter;

use super::store::Store;
use crate::platform::files::open_for_append;
use crate::storage::config::variable;

/// The size at which a log is rotated. A log and its predecessor together stay near twice this size at most.
const MAX_FAULT_BYTES: u64 = 64 << 10;
const MAX_DEBUG_BYTES: u64 = 1 << 20;

fn open(path: &Path, limit: u64) -> io::Result<File> {
    if fs::metadata(path).is_ok_and(|log| log.len() > limit) {
        let _ = fs::rename(path, path.with_extension("log.1"));
    }
    open_for_append(path)
}

/// The log is a file, since nobody sees the standard error of a hook, a verifier or a watcher.
pub fn start_log() {
    let Some(wanted) = variable("DONEWATCH_LOG") else { return };
    // `tracing` would read 1 as the level `error`.
    let level = wanted.to_str().filter(|it| *it != "1").and_then(|it| it.parse().ok()).unwrap_or(LevelFilter::DEBUG);
    let Ok(path) = Store::locate().map(|store| store.root().join("debug.log")) else { return };
    let writer = move || OptionalWriter::from(open(&path, MAX_DEBUG_BYTES).ok());
    let log = tracing_subscriber::fmt().with_max_level(level).with_writer(writer).with_target(false);
    let _ = tracing::subscriber::set_global_default(log.log_internal_errors(false).finish());
}

/// The subscriber is built here and not at the start, so a healthy hook pays nothing for it.
pub fn log_fault(store: &Store, what: &'static str, cause: Option<ErrorKind>) {
    let warn = || match cause {
        Some(cause) => tracing::warn!("{what}: {}", io::Error::from(cause)),
        None => tracing::warn!("{what}"),
    };
    warn();
    let Ok(log) = open(&store.fault_log(), MAX_FAULT_BYTES) else { return };
    let subscriber = tracing_subscriber::fmt().with_writer(log).with_target(false).log_internal_errors(false).finish();
    tracing::subscriber::with_default(subscriber, warn);
}
