//! What the hook asks of `donewatch` when an event concerns a contract.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use strum::{Display, EnumString};

use crate::client::{Hooks, Payload};
use crate::contract::{ContractFolders, Markup, TaskRef, choose_task};
use crate::journal::{Flag, Store};
use crate::platform::{WorkTree, detach, sibling};
use crate::record::{Envelope, Event, Prompt, SessionId};
use crate::task::note_contracts_below;

#[derive(Debug, Clone, Copy, PartialEq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum RequestKind {
    /// Bind. The tasks that the prompt names come on standard input, since their arguments may be private.
    Prompt,
    /// The client waits: for a first binding where there is no prompt hook, or for the gate.
    Stop,
    /// Check the work while the client goes on.
    Verify,
    /// Note what has changed in a work tree, since another session than this one is about to write there.
    NoteWrites,
}

pub struct HookRequest {
    pub kind: RequestKind,
    pub id: SessionId,
    pub cwd: PathBuf,
    pub named: Vec<TaskRef>,
}

impl HookRequest {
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
        let has_standing_contract =
            || WorkTree::around(&cwd).is_some_and(|tree| choose_task(&[], &ContractFolders::of(&tree)).is_some());
        let mut named = Vec::new();
        let kind = match envelope.event {
            Event::UserPromptSubmit if !is_of_a_run && envelope.prompt != Some(Prompt::TaskNotification) => {
                named = TaskRef::all_in(&payload.prompt().unwrap_or_default());
                envelope.binds = named.iter().any(|task_ref| task_ref.markup != Markup::Quotation);
                envelope.implies_task = !envelope.binds && has_standing_contract();
                (!named.is_empty() || is_bound || envelope.implies_task).then_some(RequestKind::Prompt)?
            }
            Event::Stop if is_bound && store.has_flag(id, Flag::Gate) => RequestKind::Stop,
            Event::Stop | Event::SessionEnd if is_bound => RequestKind::Verify,
            Event::Stop if !is_of_a_run && has_standing_contract() => {
                envelope.binds = true;
                RequestKind::Stop
            }
            Event::Stop if cwd.is_absolute() && !cwd.ancestors().any(|it| it.join(".git").exists()) => {
                let _ = note_contracts_below(store, id, &cwd);
                return None;
            }
            _ => return None,
        };
        Some(Self { kind, id, cwd, named })
    }

    /// What the sibling prints goes straight to the client.
    pub fn send(self, client: &dyn Hooks) -> io::Result<()> {
        let mut command = Command::new(sibling("donewatch")?);
        command.args(["errand", "--client", client.facts().name]).arg(self.kind.to_string()).arg(self.id.to_string());
        command.args(std::path::absolute(&self.cwd).ok());
        if self.kind == RequestKind::Verify {
            return detach(&mut command, Stdio::null()).map(drop);
        }
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        if let (Some(mut stdin), RequestKind::Prompt) = (child.stdin.take(), self.kind) {
            stdin.write_all(&serde_json::to_vec(&self.named)?)?;
        }
        child.wait().map(drop)
    }
}
