//! What the hook asks of `donewatch` when an event concerns a contract.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::clients::Hooks;
use crate::core::record::{SessionId, StartSource};
use crate::platform::{detach, sibling};
use crate::verify::contract::TaskRef;

#[derive(Debug, Clone, Copy, PartialEq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum RequestKind {
    /// Bind the work that a prompt asks for.
    Prompt,
    /// Bind to the task of a skill that the agent has chosen.
    Skill,
    /// Take over the task of the session that this one continues.
    Continue,
    /// Handle a Stop while the client waits: make the first binding where there is no prompt hook, or run the gate.
    Stop,
    /// Check the work while the client goes on.
    Verify,
    /// Note what this session has changed in a work tree, since another session is about to write there.
    NoteWrites,
    /// A person has typed `done:accept`.
    Accept,
}

impl RequestKind {
    pub fn has_input(self) -> bool {
        matches!(self, Self::Prompt | Self::Skill | Self::Continue | Self::Accept)
    }
}

pub struct HookRequest {
    pub kind: RequestKind,
    pub id: SessionId,
    pub cwd: PathBuf,
    pub input: RequestInput,
}

/// The parts of a request that may be private, and so go by standard input.
#[derive(Default, Serialize, Deserialize)]
pub struct RequestInput {
    pub named: Vec<TaskRef>,
    /// The client's id for a session that is starting, and how it starts.
    pub start: Option<(String, StartSource)>,
    /// What followed `done:accept`.
    pub why: String,
}

impl HookRequest {
    pub fn new(kind: RequestKind, id: SessionId, cwd: PathBuf) -> Self {
        Self { kind, id, cwd, input: RequestInput::default() }
    }

    /// Starts `donewatch` with the request. Except for `Verify`, the hook waits, and the output goes to the client.
    pub fn send(self, client: &dyn Hooks) -> io::Result<()> {
        let mut command = Command::new(sibling("donewatch")?);
        command
            .args(["hook-request", "--client", client.facts().name])
            .arg(self.kind.to_string())
            .arg(self.id.to_string());
        command.args(std::path::absolute(&self.cwd).ok());
        if self.kind == RequestKind::Verify {
            return detach(&mut command, Stdio::null()).map(drop);
        }
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        if let Some(mut stdin) = child.stdin.take().filter(|_| self.kind.has_input()) {
            stdin.write_all(&serde_json::to_vec(&self.input)?)?;
        }
        child.wait().map(drop)
    }
}
