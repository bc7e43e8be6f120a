//! Decides which contract a session's work answers to, and where that work begins.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::baseline::Baseline;
use super::task::{Edit, Task, TaskFolder};
use super::unannounced::taken_at_delivery;
use super::{Contract, gate};
use crate::config::StoredPath;
use crate::contract::{Arguments, Folders, Markup, Naming, OnMissing, approved_at, load};
use crate::journal::{Flag, Follower, Store, session_lock};
use crate::process::{WorkTree, now};
use crate::record::{Binding, BindingProblem, Body, DEFAULT_TASK, Millis, SessionId};
use crate::state::Session;

/// A cancelled verifier needs a moment to end its commands and to note what they wrote.
const HANDOVER: Duration = Duration::from_secs(5);

const STILL_UNCHECKED: &str = "donewatch: this work is still not checked. Name its task again, as in done:TASK.";

const TASK_FOLDER_LOST: &str = "donewatch: the baseline of this work is lost. Name its task again, as in done:TASK.";

/// Something that the user must hear at once.
pub type Notice = Option<String>;

/// When the work began.
#[derive(Clone, Copy)]
pub(super) enum Beginning {
    Now,
    /// No prompt hook saw it. None where the time is unknown.
    Earlier(Option<Millis>),
}

pub(super) struct Binder<'a> {
    pub store: &'a Store,
    pub id: SessionId,
    pub session: &'a Session,
    pub tree: WorkTree,
    pub beginning: Beginning,
    /// The client has stopped waiting, so the agent may be at work already.
    pub is_too_late: &'a dyn Fn() -> bool,
}

/// Called once the prompt is in the journal.
pub fn bind_at_prompt(
    store: &Store,
    id: SessionId,
    cwd: &Path,
    named: &[Naming],
    is_too_late: &dyn Fn() -> bool,
) -> Result<Notice> {
    let _lock = store.lock_within(&session_lock(id), HANDOVER)?;
    let session = Follower::read(store, id)?.session;
    if !session.prompt_was_typed() && session.binding().is_some() {
        return Ok(None);
    }
    let tree = WorkTree::around(cwd).context("the session's folder is gone")?;
    let binder = Binder { is_too_late, ..Binder::new(store, id, &session, tree) };
    let (shelf, under_way) = (Folders::of(&binder.tree), binder.named_task_under_way());
    let in_prompt = Naming::meant(named, &shelf);
    let meant = match under_way {
        Some(task) if in_prompt.is_some_and(|it| it.markup == Markup::Backticks) => Some(task),
        _ => in_prompt.cloned(),
    };
    let is_other_task = |it: &&Naming| {
        shelf
            .spelling(&it.task)
            .is_some_and(|task| meant.as_ref().is_none_or(|it| !it.task.eq_ignore_ascii_case(&task)))
    };
    let passed_over = named.iter().filter(|it| it.markup != Markup::Plain).find(is_other_task).map(|it| {
        format!("donewatch: done:{} is quoted, so it names no task here. To name one, write it as plain text.", it.task)
    });
    let notice = binder.bind(meant.as_ref(), session.binding())?;
    Ok(notice.into_iter().chain(passed_over).reduce(|one, other| format!("{one}\n{other}")))
}

/// Binds to a contract that the user gave on the command line, which needs no approval.
pub fn bind_to(
    store: &Store,
    id: SessionId,
    tree: WorkTree,
    contract: &Contract,
    arguments: Arguments,
    is_shelved: bool,
) -> Result<()> {
    let session = Follower::read(store, id)?.session;
    Binder::new(store, id, &session, tree).begin(contract, arguments, is_shelved)
}

impl<'a> Binder<'a> {
    pub fn new(store: &'a Store, id: SessionId, session: &'a Session, tree: WorkTree) -> Self {
        Self { store, id, session, tree, beginning: Beginning::Now, is_too_late: &|| false }
    }

    fn named_task_under_way(&self) -> Option<Naming> {
        let task = self.folder().task(self.unfinished().filter(|binding| !binding.is_default())?)?;
        Some(Naming { arguments: task.arguments, ..Naming::of(&task.frozen.task) }).filter(|it| it.task != DEFAULT_TASK)
    }

    fn folder(&self) -> TaskFolder {
        TaskFolder::of(self.store, self.id)
    }

    fn unfinished(&self) -> Option<&Binding> {
        self.session.unfinished_binding().filter(|_| !self.session.binding_is_spent())
    }

    /// `standing` is the binding of work that goes on.
    pub fn bind(&self, named: Option<&Naming>, standing: Option<&Binding>) -> Result<Notice> {
        if let Some(naming) = named {
            // Set first, so that the next prompt tells of a binder that was killed.
            self.store.set_flag(self.id, Flag::Bound, true)?;
            return self.bind_named(naming);
        }
        match standing {
            None if self.session.owes_a_named_task() => Ok(Some(STILL_UNCHECKED.into())),
            Some(binding) if binding.problem.is_none() => self.follow_approved_edit(binding),
            // Its problem may have been put right. Arguments were never stored, so such a task must be named again.
            Some(Binding { task: Some(task), has_arguments: false, .. }) => {
                self.bind_named(&Naming::of(task)).map(|_| None)
            }
            _ => self.bind_implied(&Folders::of(&self.tree), standing),
        }
    }

    /// A word that only looked like a task must not end the checks of every turn, nor drop those of a named one.
    fn bind_implied(&self, shelf: &Folders, refused: Option<&Binding>) -> Result<Notice> {
        let implied = Naming::from_environment().or(shelf.has(DEFAULT_TASK).then(|| Naming::of(DEFAULT_TASK)));
        let gives_way = |refused: &Binding, naming: &Naming| {
            refused.task.is_none() && self.folder().task(refused).is_none_or(|work| work.frozen.task == naming.task)
        };
        match (implied, refused) {
            (Some(naming), _) if refused.is_none_or(|refused| gives_way(refused, &naming)) => self.bind_named(&naming),
            (_, Some(_)) => Ok(self.session.hears_prompts().then(|| STILL_UNCHECKED.into())),
            (_, None) => self.set_flags(false, false).map(|()| None),
        }
    }

    fn bind_named(&self, naming: &Naming) -> Result<Notice> {
        let shelf = Folders::of(&self.tree);
        let task = match shelf.resolve(&naming.task) {
            Ok(task) => task,
            Err(unknown) => {
                self.refuse(None, naming, BindingProblem::BadContract)?;
                return Ok(Some(format!("donewatch: this work will not be checked, since {unknown}")));
            }
        };
        let unfinished = self.unfinished().and_then(|binding| self.folder().task(binding));
        let unfinished = unfinished.filter(|task| self.folder().baselines(task.binding).is_ok());
        if let Some(same) = unfinished.filter(|it| it.frozen.task == task && it.arguments == naming.arguments) {
            let contract = match same.edit(self.store) {
                Edit::Approved(contract) => contract,
                Edit::None | Edit::Unapproved => same.contract()?,
            };
            return self.freeze(same, &contract).map(|()| None);
        }
        let (problem, complaint) = match load(&shelf, &task).and_then(|it| it.context("its file is gone")) {
            Ok(contract) if approved_at(self.store, &self.tree, &contract.frozen.hash()).is_some() => {
                self.begin(&contract, naming.arguments.clone(), true)?;
                return Ok(gate::timeout_mismatch(&contract, &self.tree.root).map(|it| format!("donewatch: {it}")));
            }
            Ok(_) => (
                BindingProblem::NotApproved,
                format!(
                    "is not approved, so this work will not be checked. Read it, run `donewatch allow {task}` in a terminal, and prompt again."
                ),
            ),
            Err(error) => {
                (BindingProblem::BadContract, format!("has an error, so this work will not be checked.\n{error:#}"))
            }
        };
        self.refuse(Some(&task), naming, problem)?;
        Ok(Some(format!("donewatch: the contract \"{task}\" {complaint}")))
    }

    /// Keeps the id of unfinished work, so that a slip in a prompt does not cost that work its baseline.
    fn refuse(&self, task: Option<&str>, naming: &Naming, problem: BindingProblem) -> Result<()> {
        let binding = Binding {
            id: self.unfinished().map_or_else(|| self.new_id(), |binding| binding.id),
            task: task.map(str::to_owned),
            problem: Some(problem),
            has_arguments: !naming.arguments.is_empty(),
            ..Binding::default()
        };
        self.set_flags(true, false)?;
        Ok(self.store.append(self.id, Body::Binding(binding))?)
    }

    pub fn follow_approved_edit(&self, binding: &Binding) -> Result<Notice> {
        let Some(task) = self.folder().task(binding).filter(|task| self.folder().has_baselines(task.binding)) else {
            return Ok(Some(TASK_FOLDER_LOST.into()));
        };
        if let Edit::Approved(contract) = task.edit(self.store) {
            self.freeze(task, &contract)?;
        }
        Ok(None)
    }

    /// The line that the binding will have, or near it: unique in the session, and the same in a replay.
    fn new_id(&self) -> u64 {
        self.session.lines() + 1
    }

    fn begin(&self, contract: &Contract, arguments: Arguments, is_shelved: bool) -> Result<()> {
        let (folder, root) = (self.folder(), StoredPath(self.tree.root.clone()));
        let place = folder.place(&root);
        let (began, mut baseline) = match self.beginning {
            Beginning::Now => (Some(now().wall), Baseline::take(&place, contract)),
            Beginning::Earlier(moment) => {
                let taken = taken_at_delivery(&folder, self.session, &root);
                (moment, taken.unwrap_or_else(|| Baseline::look_back(&place, contract, moment)))
            }
        };
        let (binding, repository) = (self.new_id(), StoredPath(self.tree.repository.clone()));
        ensure!(!(self.is_too_late)(), "the client did not wait for the baseline");
        let earlier = folder.latest_task().filter(|task| task.root == root).and_then(|task| folder.baseline(&task));
        baseline.by_checks = earlier.map(|it| it.by_checks.habits()).unwrap_or_default();
        folder.forget_baselines(&baseline)?;
        folder.save_baselines(binding, &vec![(root.clone(), baseline)])?;
        let frozen = contract.frozen.clone();
        self.freeze(Task { binding, began, root, repository, frozen, arguments, is_shelved }, contract)
    }

    fn freeze(&self, task: Task, contract: &Contract) -> Result<()> {
        let task = Task { frozen: contract.frozen.clone(), ..task };
        self.folder().save_task(&task)?;
        self.set_flags(true, contract.on_missing == OnMissing::Block)?;
        let binding = Binding {
            id: task.binding,
            task: Some(task.frozen.task.clone()),
            contract: Some(task.frozen.hash()),
            policy: contract.policy,
            problem: None,
            has_arguments: !task.arguments.is_empty(),
        };
        Ok(self.store.append(self.id, Body::Binding(binding))?)
    }

    fn set_flags(&self, is_bound: bool, is_gated: bool) -> Result<()> {
        self.store.set_flag(self.id, Flag::Bound, is_bound)?;
        Ok(self.store.set_flag(self.id, Flag::Gate, is_gated)?)
    }
}
