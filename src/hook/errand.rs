//! What the hook asks of `donewatch` when an event concerns a contract.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use strum::{Display, EnumString};

use crate::claude::Payload;
use crate::contract::{Folders, Markup, Naming};
use crate::journal::{Flag, Store};
use crate::process::{WorkTree, detach, sibling};
use crate::record::{DEFAULT_TASK, Envelope, Event, Prompt, SessionId};
use crate::verify::note_contracts_below;

#[derive(Debug, Clone, Copy, PartialEq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Call {
    /// Bind. The tasks that the prompt names come on standard input, since their arguments may be private.
    Prompt,
    /// The client waits: for a first binding where there is no prompt hook, or for the gate.
    Stop,
    /// Check the work while the client goes on.
    Verify,
    /// Note what has changed in a work tree, since another session than this one is about to write there.
    Look,
}

pub struct Errand {
    pub call: Call,
    pub id: SessionId,
    pub cwd: PathBuf,
    pub named: Vec<Naming>,
}

impl Errand {
    /// Marks the envelope where a binding is on its way. A run has bound its session already, for good.
    pub(super) fn after(
        store: &Store,
        id: SessionId,
        payload: &Payload,
        envelope: &mut Envelope,
        is_of_a_run: bool,
    ) -> Option<Self> {
        if !matches!(envelope.event, Event::UserPromptSubmit | Event::Stop | Event::SessionEnd)
            || envelope.agent.is_some()
        {
            return None;
        }
        // With no folder, a bound session is still judged where it was bound.
        let cwd = payload.cwd().map_or_else(PathBuf::new, |cwd| cwd.into_owned().into());
        let is_bound = store.has_flag(id, Flag::Bound);
        let has_standing_contract = || {
            WorkTree::around(&cwd)
                .is_some_and(|tree| Naming::from_environment().is_some() || Folders::of(&tree).has(DEFAULT_TASK))
        };
        let mut named = Vec::new();
        let call = match envelope.event {
            Event::UserPromptSubmit if !is_of_a_run && envelope.prompt != Some(Prompt::TaskNotification) => {
                named = Naming::all_in(&payload.prompt().unwrap_or_default());
                envelope.binds = named.iter().any(|naming| naming.markup != Markup::Quotation);
                envelope.implies_task = !envelope.binds && has_standing_contract();
                (!named.is_empty() || is_bound || envelope.implies_task).then_some(Call::Prompt)?
            }
            Event::Stop if is_bound && store.has_flag(id, Flag::Gate) => Call::Stop,
            Event::Stop | Event::SessionEnd if is_bound => Call::Verify,
            Event::Stop if !is_of_a_run && has_standing_contract() => {
                envelope.binds = true;
                Call::Stop
            }
            Event::Stop if cwd.is_absolute() && !cwd.ancestors().any(|it| it.join(".git").exists()) => {
                let _ = note_contracts_below(store, id, &cwd);
                return None;
            }
            _ => return None,
        };
        Some(Self { call, id, cwd, named })
    }

    /// What the sibling prints goes straight to the client.
    pub fn send(self) -> io::Result<()> {
        let mut command = Command::new(sibling("donewatch")?);
        command.arg("errand").arg(self.call.to_string()).arg(self.id.to_string());
        command.args(std::path::absolute(&self.cwd).ok());
        if self.call == Call::Verify {
            return detach(&mut command, Stdio::null()).map(drop);
        }
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        if let (Some(mut stdin), Call::Prompt) = (child.stdin.take(), self.call) {
            stdin.write_all(&serde_json::to_vec(&self.named)?)?;
        }
        child.wait().map(drop)
    }
}
