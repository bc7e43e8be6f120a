//! The log of what went wrong where nobody was looking. It takes fixed texts and error kinds only,
//! so no payload text or path can reach it.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use super::Store;
use crate::config::files::open_for_append;

/// The log is set aside at this size, so it and its predecessor stay under twice that.
const MAX_BYTES: u64 = 64 * 1024;

impl Store {
    pub fn fault_log(&self) -> PathBuf {
        self.root().join("faults.log")
    }
}

/// The subscriber is built here and not at the start, so a healthy hook pays nothing for it.
pub fn log_fault(store: &Store, what: &'static str, cause: Option<ErrorKind>) {
    let path = store.fault_log();
    if fs::metadata(&path).is_ok_and(|log| log.len() > MAX_BYTES) {
        let _ = fs::rename(&path, path.with_extension("log.1"));
    }
    let Ok(log) = open_for_append(&path) else { return };
    let subscriber = tracing_subscriber::fmt().with_writer(log).with_target(false).log_internal_errors(false).finish();
    tracing::subscriber::with_default(subscriber, || match cause {
        Some(cause) => tracing::warn!("{what}: {}", io::Error::from(cause)),
        None => tracing::warn!("{what}"),
    });
}
