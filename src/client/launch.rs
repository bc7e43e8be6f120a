//! One unattended session of a client: how it starts, and what its output says. Nothing of that is stored.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{self, PathBuf};

use anyhow::{Result, bail};

use super::facts::Facts;
use crate::config::variable;
use crate::platform::RUN_VARIABLE;
use crate::record::{ErrorClass, Measure, Millis, Tool};

/// A longer line is a tool's output, which says nothing that is needed.
const MAX_LINE: usize = 16 << 20;

/// The program and the arguments that the user gave.
#[derive(Clone)]
pub struct ClientCommand {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
}

impl ClientCommand {
    pub fn new(facts: &Facts, program: PathBuf, arguments: Vec<OsString>) -> Result<Self> {
        let is_a_path = program.components().count() > 1;
        let command = Self { program: if is_a_path { path::absolute(program)? } else { program }, arguments };
        if let Some(flag) = facts.reserved_flags.iter().find(|flag| command.has_flag(flag)) {
            bail!("donewatch must follow and resume the session itself: take {flag} out of the client's arguments");
        }
        Ok(command)
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.arguments.iter().any(|word| word.to_string_lossy().split('=').next() == Some(flag))
    }
}

pub struct Launch {
    pub command: ClientCommand,
    pub client_id: String,
    pub folder: PathBuf,
    pub resumes: bool,
}

impl Launch {
    /// Of this run alone. The client and all that it starts have it in their environment.
    pub fn tag(&self) -> String {
        format!("{}:{}", self.client_id, std::process::id())
    }
}

/// Whether `donewatch run` launched this very session, and not one that its agent started.
pub fn is_launched_by_run(client_id: &str) -> bool {
    variable(RUN_VARIABLE).is_some_and(|tag| tag.to_string_lossy().split(':').next() == Some(client_id))
}

#[derive(Debug, Default)]
pub struct Conversation {
    line: Vec<u8>,
    /// Of the latest reply.
    pub error: Option<ErrorClass>,
    /// The API has served a request.
    pub has_reply: bool,
    /// None while a turn goes on.
    pub turn_end: Option<TurnEnd>,
    /// What the agent or the API said last.
    pub last_words: Option<String>,
    /// When the rate limit ends, in Unix time.
    pub resets_at: Option<Millis>,
    /// Of this launch alone.
    pub consumed: BTreeMap<Measure, u64>,
    /// By the id of the call.
    pub denials: BTreeMap<String, Tool>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TurnEnd {
    Finished,
    ApiError(ErrorClass),
    /// As at `--max-turns`.
    CutShort,
}

impl Conversation {
    pub fn push(&mut self, chunk: &[u8], read_line: impl Fn(&mut Self, &[u8])) {
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend(piece.iter().take(MAX_LINE - self.line.len()));
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                read_line(self, &line);
            }
        }
    }
}
