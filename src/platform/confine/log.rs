//! Logs what the sandbox refused during one command. Each line is written at once, so an interrupted run keeps its log.

use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::platform::files::open_for_append;

/// The most refusals to log. A test that walks a large folder is refused at each file, and the first ones tell enough.
#[cfg(target_os = "linux")]
const MAX_LOGGED: usize = 1_000;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Refusal {
    /// A connection to a server, whose address is spelt as `reach` takes it.
    Server(String),
    /// A DNS query, which suggests that the test wanted a server that it knows by name.
    Dns,
    /// A change to a file. The path ends at its first part that does not exist.
    File(String),
    Other(String),
}

pub type Refusals = BTreeSet<Refusal>;

impl Refusal {
    pub fn is_of_a_server(&self) -> bool {
        matches!(self, Self::Server(_) | Self::Dns)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Server(address) => write!(f, "a connection to {address}"),
            Self::Dns => f.write_str("a DNS query"),
            Self::File(path) => write!(f, "a change of {path}"),
            Self::Other(what) => f.write_str(what),
        }
    }
}

/// The reason why this system cannot confine a command.
#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize)]
#[error("{0}")]
pub struct Unconfinable(pub String);

type Line = Result<Refusal, Unconfinable>;

#[derive(Clone)]
pub struct Log(Arc<Mutex<(File, Refusals)>>);

impl Log {
    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self(Arc::new(Mutex::new((open_for_append(path)?, Refusals::new())))))
    }

    #[cfg(target_os = "linux")]
    pub fn note(&self, refusal: Refusal) {
        let is_new = self.0.lock().is_ok_and(|mut log| log.1.len() < MAX_LOGGED && log.1.insert(refusal.clone()));
        if is_new {
            self.write(&Ok(refusal));
        }
    }

    pub fn note_unconfinable(&self, cause: &str) {
        self.write(&Err(Unconfinable(cause.into())));
    }

    fn write(&self, line: &Line) {
        if let Ok(mut log) = self.0.lock() {
            let _ = log.0.write_all(format!("{}\n", serde_json::json!(line)).as_bytes());
        }
    }
}

/// Reads the refusals from a log. Fails with `Unconfinable` if the command could not be confined, and so did not run.
pub fn read_refusals(log: &Path) -> Result<Refusals> {
    fs_err::read_to_string(log)?.lines().map(|line| Ok(serde_json::from_str::<Line>(line)??)).collect()
}
