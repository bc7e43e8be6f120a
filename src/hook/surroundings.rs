//! Looks up what the dispatch of an event asks about, and makes the request that it decides on.

use std::path::PathBuf;

use super::dispatch::{Dispatch, Surroundings, dispatch};
use super::request::{HookRequest, RequestInput, RequestKind};
use crate::clients::{Hooks, Payload};
use crate::core::record::{Envelope, Event, ProcessId, SessionId};
use crate::platform::WorkTree;
use crate::storage::journal::{Flag, Store};
use crate::verify::contract::{ContractFolders, TaskChoice, TaskRef, choose_task, has_approved_a_package, is_known};
use crate::verify::task::{TaskFolder, note_contracts_below};

const ACCEPT: &str = "accept";

pub struct Received<'a> {
    pub client: &'a dyn Hooks,
    pub store: &'a Store,
    pub id: SessionId,
    pub payload: &'a Payload<'a>,
    pub is_of_a_run: bool,
    /// The client's process, if another session's tool may have started it.
    pub nested: Option<ProcessId>,
}

impl Received<'_> {
    /// Returns the request that the event calls for, if any, and marks the envelope if a binding is on its way.
    pub fn request(&self, envelope: &mut Envelope) -> Option<HookRequest> {
        let Dispatch { request, named, binds, implies_task, looks_below } = dispatch(envelope, self);
        (envelope.binds, envelope.implies_task) = (binds, implies_task);
        if looks_below {
            let _ = note_contracts_below(self.store, self.id, &self.cwd());
        }
        let kind = request?;
        let start = self.payload.session_id().filter(|_| kind == RequestKind::Continue).map(String::from);
        let input = RequestInput { named, start: start.zip(envelope.source), ..RequestInput::default() };
        Some(HookRequest { kind, id: self.id, cwd: self.cwd(), input })
    }

    /// Returns the request for a prompt that begins with `done:accept`.
    /// Such a prompt starts no turn, so it is not journaled.
    pub fn acceptance(&self, envelope: &Envelope) -> Option<HookRequest> {
        let is_of_a_person = !envelope.unattended
            && envelope.agent.is_none()
            && !self.is_of_a_run
            && self.client.can_take_an_acceptance();
        let prompt = (envelope.event == Event::UserPromptSubmit && is_of_a_person)
            .then(|| self.client.prompt(self.payload))??;
        let (word, why) = prompt.trim().split_once(char::is_whitespace).unwrap_or((prompt.trim(), ""));

        let input = RequestInput { why: why.into(), ..RequestInput::default() };
        (word.eq_ignore_ascii_case("done:accept") && !self.has_a_contract_called_accept())
            .then(|| HookRequest { input, ..HookRequest::new(RequestKind::Accept, self.id, self.cwd()) })
    }

    fn has_a_contract_called_accept(&self) -> bool {
        WorkTree::around(&self.cwd()).is_some_and(|tree| ContractFolders::of(&tree).has(ACCEPT))
    }

    /// Returns the payload's folder, or an empty path.
    /// Without a folder, a bound session is still judged where it was bound.
    fn cwd(&self) -> PathBuf {
        self.payload.cwd().map_or_else(PathBuf::new, |cwd| cwd.into_owned().into())
    }

    /// Lists the tasks in the invoked command or skill that `counts` accepts.
    /// A user's command serves many repositories, and may hold a `done:` that is only prose.
    fn tasks_in_invoked_text(&self, counts: fn(&TaskRef, &ContractFolders) -> bool) -> Vec<TaskRef> {
        let mut named = self.client.invoked_text(self.payload).map(|text| TaskRef::all_in(&text)).unwrap_or_default();
        let folders = named.first().and_then(|_| WorkTree::around(&self.cwd())).map(|tree| ContractFolders::of(&tree));
        named.retain(|task| task.markup.can_bind() && folders.as_ref().is_some_and(|all| counts(task, all)));
        named
    }

    /// Whether the task belongs to the session whose tool started this client.
    /// Such a client inherits `DONEWATCH_TASK`, but works for that session.
    fn is_the_parents_task(&self, choice: &TaskChoice, tree: &WorkTree) -> bool {
        let parents_task = || {
            let client_id = self.client.parent_session(self.nested?.pid)?;
            let parent = self.store.key().ok()??.session(&client_id);
            TaskFolder::of(self.store, parent).latest_task().filter(|_| self.store.has_flag(parent, Flag::Bound))
        };
        parents_task().is_some_and(|task| match choice.is_default {
            true => *task.root == tree.root,
            false => task.frozen.task.eq_ignore_ascii_case(&choice.task.task),
        })
    }
}

impl Surroundings for Received<'_> {
    fn is_of_a_run(&self) -> bool {
        self.is_of_a_run
    }

    fn has_flag(&self, flag: Flag) -> bool {
        self.store.has_flag(self.id, flag)
    }

    fn has_standing_contract(&self) -> bool {
        let Some(tree) = WorkTree::around(&self.cwd()).filter(|_| !self.has_flag(Flag::NoTask)) else { return false };
        choose_task(&[], &ContractFolders::of(&tree)).is_some_and(|choice| !self.is_the_parents_task(&choice, &tree))
    }

    fn has_packages_with_contracts(&self) -> bool {
        !self.has_flag(Flag::NoTask)
            && self.nested.is_none()
            && WorkTree::around(&self.cwd()).is_some_and(|tree| has_approved_a_package(self.store, &tree))
    }

    fn is_outside_any_repository(&self) -> bool {
        let cwd = self.cwd();
        cwd.is_absolute() && !cwd.ancestors().any(|folder| folder.join(".git").exists())
    }

    fn named_tasks(&self, event: Event) -> Vec<TaskRef> {
        if event != Event::UserPromptSubmit {
            // A skill may only name a contract: the agent may not choose its own check, nor drop one.
            return self.tasks_in_invoked_text(|task, all| all.spelling(&task.task).is_some());
        }
        let mut named = TaskRef::all_in(&self.client.prompt(self.payload).unwrap_or_default());
        // A `done:accept` that was not taken as an acceptance is prose, and must not replace the task.
        named.retain(|task| !task.task.eq_ignore_ascii_case(ACCEPT) || self.has_a_contract_called_accept());
        // A task that the user types wins over one in the command's text, even if it is mistyped.
        if named.iter().all(|task| !task.markup.can_bind()) {
            named.extend(self.tasks_in_invoked_text(is_known));
        }
        named
    }
}
