//! What the hook asks of `donewatch` when an event concerns a contract.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::clients::{Hooks, Payload};
use crate::core::record::{Envelope, Event, Prompt, SessionId, StartSource};
use crate::platform::{WorkTree, detach, sibling};
use crate::storage::journal::{Flag, Store};
use crate::verify::contract::{ContractFolders, Markup, TaskChoice, TaskRef, choose_task, is_known};
use crate::verify::task::{TaskFolder, note_contracts_below};

#[derive(Debug, Clone, Copy, PartialEq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum RequestKind {
    /// Bind.
    Prompt,
    /// Bind to the task of a skill that the agent has chosen.
    Skill,
    /// Take over the task of the session that this one goes on from.
    Continue,
    /// The client waits: for a first binding where there is no prompt hook, or for the gate.
    Stop,
    /// Check the work while the client goes on.
    Verify,
    /// Note what has changed in a work tree, since another session than this one is about to write there.
    NoteWrites,
}

impl RequestKind {
    pub fn has_input(self) -> bool {
        matches!(self, Self::Prompt | Self::Skill | Self::Continue)
    }
}

pub struct HookRequest {
    pub kind: RequestKind,
    pub id: SessionId,
    pub cwd: PathBuf,
    pub input: RequestInput,
}

/// What may be private goes by standard input.
#[derive(Default, Serialize, Deserialize)]
pub struct RequestInput {
    pub named: Vec<TaskRef>,
    /// The client's id of a session that starts, and how it starts.
    pub start: Option<(String, StartSource)>,
}

impl HookRequest {
    pub fn new(kind: RequestKind, id: SessionId, cwd: PathBuf) -> Self {
        Self { kind, id, cwd, input: RequestInput::default() }
    }

    /// Marks the envelope where a binding is on its way. A run has bound its session already, for good.
    pub(super) fn after(
        client: &dyn Hooks,
        store: &Store,
        id: SessionId,
        payload: &Payload,
        envelope: &mut Envelope,
        is_of_a_run: bool,
    ) -> Option<Self> {
        if envelope.agent.is_some() {
            return None;
        }
        // With no folder, a bound session is still judged where it was bound.
        let cwd = payload.cwd().map_or_else(PathBuf::new, |cwd| cwd.into_owned().into());
        let is_bound = || store.has_flag(id, Flag::Bound);
        let nested = envelope.process.filter(|_| envelope.unattended && !envelope.detached);
        let has_standing_contract = || {
            let Some(tree) = WorkTree::around(&cwd).filter(|_| !store.has_flag(id, Flag::NoTask)) else { return false };
            let parent = || store.key().ok()?.zip(client.parent_session(nested?.pid)).map(|(key, id)| key.session(&id));
            choose_task(&[], &ContractFolders::of(&tree))
                .is_some_and(|choice| !parent().is_some_and(|parent| is_task_of(store, parent, &choice, &tree)))
        };
        let in_invoked_text = || client.invoked_text(payload).map(|text| TaskRef::all_in(&text)).unwrap_or_default();
        let mut input = RequestInput::default();
        let kind = match envelope.event {
            Event::UserPromptSubmit if !is_of_a_run && envelope.prompt != Some(Prompt::TaskNotification) => {
                input.named = TaskRef::all_in(&payload.prompt().unwrap_or_default());
                // What the user types wins, even a slip.
                if input.named.iter().all(|task_ref| task_ref.markup == Markup::Quotation) {
                    input.named.extend(of_invoked_text(in_invoked_text(), &cwd, is_known));
                }
                envelope.binds = input.named.iter().any(|task_ref| task_ref.markup != Markup::Quotation);
                envelope.implies_task = !envelope.binds && has_standing_contract();
                (!input.named.is_empty() || envelope.implies_task || is_bound()).then_some(RequestKind::Prompt)?
            }
            Event::PreToolUse if !is_of_a_run => {
                // The agent may not choose its own check, nor drop one.
                input.named = of_invoked_text(in_invoked_text(), &cwd, |it, all| all.spelling(&it.task).is_some());
                (!input.named.is_empty()).then_some(RequestKind::Skill)?
            }
            Event::SessionStart => {
                let source = envelope.source.filter(|it| matches!(it, StartSource::Fork | StartSource::Clear))?;
                input.start = Some((payload.session_id()?.into_owned(), source));
                RequestKind::Continue
            }
            Event::Stop if !envelope.planning && is_bound() && store.has_flag(id, Flag::Gate) => RequestKind::Stop,
            Event::Stop | Event::SessionEnd if is_bound() => RequestKind::Verify,
            Event::Stop if !is_of_a_run && has_standing_contract() => {
                envelope.binds = true;
                RequestKind::Stop
            }
            Event::Stop if cwd.is_absolute() && !cwd.ancestors().any(|it| it.join(".git").exists()) => {
                let _ = note_contracts_below(store, id, &cwd);
                return None;
            }
            // The verifier sees whether the last pass still tells of the files.
            Event::Stop if store.has_flag(id, Flag::Passed) => RequestKind::Verify,
            _ => return None,
        };
        Some(Self { kind, id, cwd, input })
    }

    /// What the sibling prints goes straight to the client.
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

/// A command of the user's serves many repositories, and may hold a `done:` that is only prose.
fn of_invoked_text(
    mut named: Vec<TaskRef>,
    cwd: &Path,
    counts: fn(&TaskRef, &ContractFolders) -> bool,
) -> Vec<TaskRef> {
    let folders = named.first().and_then(|_| WorkTree::around(cwd)).map(|tree| ContractFolders::of(&tree));
    named.retain(|it| it.markup != Markup::Quotation && folders.as_ref().is_some_and(|all| counts(it, all)));
    named
}

/// A client that a session's tool has started inherits `DONEWATCH_TASK`, and works for that session.
fn is_task_of(store: &Store, parent: SessionId, choice: &TaskChoice, tree: &WorkTree) -> bool {
    let task = TaskFolder::of(store, parent).latest_task().filter(|_| store.has_flag(parent, Flag::Bound));
    task.is_some_and(|it| match choice.is_default {
        true => *it.root == tree.root,
        false => it.frozen.task.eq_ignore_ascii_case(&choice.task.task),
    })
}
