//! Decides which contract checks a session's work, and where that work begins.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tracing::debug;

use super::continuation::take_up;
use super::start::{baseline_of_new_work, changed_package, first_refusal};
use crate::core::record::{Binding, BindingProblem, Body, DEFAULT_TASK, Millis, SessionId, TYPED_TASK};
use crate::core::state::Session;
use crate::platform::WorkTree;
use crate::storage::config::StoredPath;
use crate::storage::journal::{Flag, JournalReader, Store, VERIFIER_EXIT, key_or_create, session_lock};
use crate::verify::contract::{
    Arguments, ContractFolders, Markup, OnMissing, TaskRef, approved_at, choose_task, contract_in_waiting,
    is_in_waiting, is_no_task, load, meant_by_prompt, shell_warning, typed_contract,
};
use crate::verify::kinds::Contract;
use crate::verify::task::{BoundTask, ContractEdit, FinishedWork, TaskFolder, gate, note_names};

const STILL_UNCHECKED: &str =
    "donewatch: this work is still not checked. Name its contract again in a prompt, as in done:NAME.";

const TASK_FOLDER_LOST: &str = "donewatch: the record of the files before this work is lost. Name its contract again in a prompt, as in done:NAME.";

/// A message to show the user at once, if there is one.
pub type UserNotice = Option<String>;

struct Binder<'a> {
    store: &'a Store,
    id: SessionId,
    session: &'a Session,
    tree: WorkTree,

    /// Returns whether the client has stopped waiting for the hook, in which case the agent may be at work already.
    is_too_late: &'a dyn Fn() -> bool,
    /// The time at which the work began. It is set when the work is bound only after it is done.
    since: Option<Millis>,
}

/// Binds the work that a prompt asks for. Call it once the prompt is in the journal.
pub fn bind_at_prompt(
    store: &Store,
    id: SessionId,
    cwd: &Path,
    named: &[TaskRef],
    is_too_late: &dyn Fn() -> bool,
) -> Result<UserNotice> {
    store.journal_gap(id)?;
    if named.is_empty() && goes_on_unchanged(store, id)? {
        return Ok(None);
    }
    let _lock = store.locks().lock_within(&session_lock(id), VERIFIER_EXIT)?;
    let session = take_up(store, id)?;
    if !session.prompt_was_typed() && session.binding().is_some() {
        return Ok(None);
    }
    let tree = WorkTree::around(cwd).context("the session's folder is gone")?;
    let binder = Binder { is_too_late, ..Binder::new(store, id, &session, tree) };
    let (folders, under_way) = (ContractFolders::of(&binder.tree), binder.named_task_under_way());
    let in_prompt = meant_by_prompt(named, &folders);
    let meant = match under_way {
        Some(task) if in_prompt.is_some_and(|it| it.markup == Markup::Backticks) => Some(task),
        _ => in_prompt.cloned(),
    };
    let is_other_task = |it: &&TaskRef| {
        folders
            .spelling(&it.task)
            .is_some_and(|task| meant.as_ref().is_none_or(|it| !it.task.eq_ignore_ascii_case(&task)))
    };
    let passed_over =
        named.iter().filter(|it| it.markup != Markup::Plain).find(is_other_task).map(|it| match it.markup {
            Markup::Spaced => {
                format!(
                    "donewatch: \"done: {0}\" has a space, so it names no contract. Write done:{0} to name one.",
                    it.task
                )
            }
            _ => format!(
                "donewatch: done:{} is quoted, so it names no contract. Remove the quotes to name one.",
                it.task
            ),
        });
    let is_other_command =
        |it: &TaskRef| it.markup == Markup::Plain && it.command.is_some() && Some(it) != meant.as_ref();
    let second = named.iter().any(is_other_command).then(|| {
        "donewatch: your prompt has more than one `done:`, and only one counts, so the other's command is ignored."
            .into()
    });
    let notice = binder.bind(meant.as_ref(), session.binding())?;
    Ok(notice.into_iter().chain(passed_over).chain(second).reduce(|one, other| format!("{one}\n{other}")))
}

/// Returns whether the session's task continues as it is.
/// The prompt then has nothing to bind, so checks that are running can keep their lock.
fn goes_on_unchanged(store: &Store, id: SessionId) -> Result<bool> {
    let (session, folder) = (JournalReader::read(store, id)?.session, TaskFolder::of(store, id));
    let task = session
        .binding()
        .filter(|binding| binding.problem.is_none() && session.counts.prompts() > 1)
        .and_then(|binding| folder.task(binding));
    Ok(task.is_some_and(|task| {
        folder.has_baselines(task.binding) && !matches!(task.edit(store), ContractEdit::Approved(_))
    }))
}

/// Binds the task that a skill names. The agent may give its work a task this way, but may not change the task, since a
/// new baseline would hide what it has done so far.
pub fn bind_at_skill(
    store: &Store,
    id: SessionId,
    cwd: &Path,
    named: &[TaskRef],
    is_too_late: &dyn Fn() -> bool,
) -> Result<UserNotice> {
    let _lock = store.locks().lock_within(&session_lock(id), VERIFIER_EXIT)?;
    let session = JournalReader::read(store, id)?.session;
    let (Some(wanted), Some(tree)) = (named.first(), WorkTree::around(cwd)) else { return Ok(None) };
    let current = session.binding().filter(|binding| !binding.is_default());
    if current.is_some_and(|it| it.task.as_ref().is_some_and(|task| task.eq_ignore_ascii_case(&wanted.task))) {
        return Ok(None);
    }
    if current.is_some() || session.has_written() || session.owes_a_named_task() {
        let task = &wanted.task;
        return Ok(Some(format!(
            "donewatch: a skill names done:{task}, but the session is using another contract, so that is ignored."
        )));
    }
    Binder { is_too_late, ..Binder::new(store, id, &session, tree) }.bind(Some(wanted), None)
}

/// Applies an approved edit of the contract at a Stop.
/// It also binds work that no prompt has bound, as happens when there is no prompt hook.
pub fn bind_at_stop(store: &Store, id: SessionId, session: &Session, cwd: Option<&Path>) -> Result<UserNotice> {
    let standing = session.binding().filter(|_| !session.binding_is_used_up());
    match (standing, cwd) {
        (Some(binding @ Binding { problem: None, .. }), _) => {
            let Some(task) = TaskFolder::of(store, id).task(binding) else { return Ok(None) };
            Binder::new(store, id, session, task.tree()).follow_approved_edit(binding)
        }
        (
            Some(Binding {
                problem: Some(BindingProblem::NotApproved), task: Some(task), has_arguments: false, ..
            }),
            Some(cwd),
        ) if session.hears_prompts() => {
            let tree = WorkTree::around(cwd).context("the session's folder is gone")?;
            let contract: Option<Contract> = load(&ContractFolders::of(&tree), task).ok().flatten();
            if contract.is_none_or(|contract| approved_at(store, &tree, &contract.frozen).is_none()) {
                return Ok(None);
            }
            Binder { since: first_refusal(store, id, task)?, ..Binder::new(store, id, session, tree) }
                .bind_named(&TaskRef::of(task))
        }
        // Under a new key, there is no way to tell which earlier work has been judged already.
        (Some(Binding { problem: Some(BindingProblem::KeyLost), .. }), _) => Ok(None),
        (_, Some(cwd)) if !session.hears_prompts() => {
            let tree = WorkTree::around(cwd).context("the session's folder is gone")?;
            Binder::new(store, id, session, tree).bind(None, standing)
        }
        (None, Some(cwd))
            if session.has_written() && !session.owes_a_named_task() && !store.has_flag(id, Flag::NoTask) =>
        {
            let Some(tree) = changed_package(store, session, cwd)? else { return Ok(None) };
            Binder { since: session.request_began().map(|began| began.wall), ..Binder::new(store, id, session, tree) }
                .bind_named(&TaskRef::of(DEFAULT_TASK))
        }
        _ => Ok(None),
    }
}

/// Binds the session of a run to `contract`. The run sets the task's terms itself, through `with_terms`.
pub fn bind_to(
    store: &Store,
    id: SessionId,
    tree: WorkTree,
    contract: &Contract,
    with_terms: impl FnOnce(BoundTask) -> BoundTask,
) -> Result<()> {
    let session = JournalReader::read(store, id)?.session;
    let binder = Binder::new(store, id, &session, tree);
    let task = binder.unfinished_task().map_or_else(|| binder.take_baseline(contract, Arguments::new(), false), Ok)?;
    binder.freeze(with_terms(task), contract)
}

/// Binds the session to its finished work again.
pub fn bind_again(
    store: &Store,
    id: SessionId,
    session: &Session,
    FinishedWork { task, baseline, .. }: FinishedWork,
) -> Result<()> {
    let (binder, contract) = (Binder::new(store, id, session, task.tree()), task.contract()?);
    binder.folder().forget_baselines(&baseline)?;
    binder.folder().save_baselines(task.binding, &vec![(task.root.clone(), baseline)])?;
    binder.freeze(task, &contract)
}

impl<'a> Binder<'a> {
    fn new(store: &'a Store, id: SessionId, session: &'a Session, tree: WorkTree) -> Self {
        Self { store, id, session, tree, is_too_late: &|| false, since: None }
    }

    fn named_task_under_way(&self) -> Option<TaskRef> {
        let task = self.folder().task(self.unfinished().filter(|binding| !binding.is_default())?)?;
        Some(TaskRef { arguments: task.arguments, ..TaskRef::of(&task.frozen.task) })
            .filter(|it| it.task != DEFAULT_TASK && !is_in_waiting(&task.frozen))
    }

    fn folder(&self) -> TaskFolder {
        TaskFolder::of(self.store, self.id)
    }

    fn unfinished(&self) -> Option<&Binding> {
        self.session.unfinished_binding().filter(|_| !self.session.binding_is_used_up())
    }

    /// Binds the `named` task, or else the current or implied one. `standing` is the binding of work that continues.
    fn bind(&self, named: Option<&TaskRef>, standing: Option<&Binding>) -> Result<UserNotice> {
        if let Some(task_ref) = named {
            // The flag is set first, so that the next prompt can report a binder that was killed.
            self.store.set_flag(self.id, Flag::Bound, true)?;
            self.store.set_flag(self.id, Flag::NoTask, false)?;
            if is_no_task(task_ref, &ContractFolders::of(&self.tree)) {
                return self.drop_task();
            }
            return self.bind_named(task_ref);
        }
        match standing {
            None if self.store.has_flag(self.id, Flag::NoTask) => Ok(None),
            None if self.session.owes_a_named_task() => Ok(Some(STILL_UNCHECKED.into())),
            Some(binding) if binding.problem.is_none() => self.follow_approved_edit(binding),
            // Retries a refused task, since its problem may be fixed.
            // Arguments were never stored, so a task that had some must be named again.
            Some(Binding { task: Some(task), has_arguments: false, .. }) => {
                self.bind_named(&TaskRef::of(task)).map(|_| None)
            }
            _ => self.bind_implied(&ContractFolders::of(&self.tree), standing),
        }
    }

    /// Binds the implied task, also after a word that only looked like a task, so that the word does not end the checks
    /// of every turn. The implied task never replaces a named one.
    fn bind_implied(&self, folders: &ContractFolders, refused: Option<&Binding>) -> Result<UserNotice> {
        let implied = choose_task(&[], folders).map(|choice| choice.task);
        let gives_way = |refused: &Binding, task_ref: &TaskRef| {
            refused.task.is_none() && self.folder().task(refused).is_none_or(|work| work.frozen.task == task_ref.task)
        };
        match (implied, refused) {
            (Some(task_ref), _) if refused.is_none_or(|refused| gives_way(refused, &task_ref)) => {
                self.bind_named(&task_ref)
            }
            (_, Some(_)) => Ok(self.session.hears_prompts().then(|| STILL_UNCHECKED.into())),
            (_, None) => {
                debug!(session = %self.id.short(), "binder: no task is named, and there is no default contract");
                self.set_flags(false, false).map(|()| None)
            }
        }
    }

    fn drop_task(&self) -> Result<UserNotice> {
        self.store.append(self.id, Body::TaskDropped)?;
        self.store.set_flag(self.id, Flag::NoTask, true)?;
        self.set_flags(false, false)?;
        Ok(Some("donewatch: checks are off in this session, until a prompt names a contract with done:NAME.".into()))
    }

    fn unfinished_task(&self) -> Option<BoundTask> {
        self.folder().task(self.unfinished()?).filter(|task| self.folder().baselines(task.binding).is_ok())
    }

    /// Binds the command of a `done:"COMMAND"`. If `task_ref` has no command, the task under way stays bound.
    fn bind_typed(&self, task_ref: &TaskRef) -> Result<UserNotice> {
        let unfinished = self.unfinished_task();
        let words = task_ref.command.as_deref().unwrap_or_default();
        let digest = const_hex::encode(key_or_create(self.store)?.digest(&words.join("\0")));
        let arguments = Arguments::from([("COMMAND_DIGEST".into(), digest)]);
        let is_same = |task: &BoundTask| task.frozen.task == TYPED_TASK && task.arguments == arguments;
        match (unfinished, typed_contract(words, self.store, &self.tree)) {
            (Some(same), _) if task_ref.command.is_none() => self.freeze(same.clone(), &same.contract()?)?,
            (Some(same), Ok(contract)) if is_same(&same) => self.freeze(same, &contract)?,
            (_, Ok(contract)) => self.begin(&contract, arguments, false)?,
            (unfinished, Err(refusal)) => {
                // The agent keeps working, so the command will need this baseline once it is approved.
                let is_free = unfinished.is_none_or(|task| !is_same(&task) && is_in_waiting(&task.frozen));
                let id = (is_free && refusal.problem == BindingProblem::NotApproved).then(|| {
                    let task = self.take_baseline(&contract_in_waiting(&self.tree)?, arguments, false)?;
                    self.folder().save_task(&task).map(|()| task.binding).map_err(anyhow::Error::from)
                });
                self.refuse(id.transpose()?, Some(TYPED_TASK), task_ref, refusal.problem)?;
                return Ok(Some(format!("donewatch: this work will not be checked, since {refusal}")));
            }
        }
        Ok(shell_warning(words).map(|warning| format!("donewatch: {warning}")))
    }

    fn bind_named(&self, task_ref: &TaskRef) -> Result<UserNotice> {
        if task_ref.task == TYPED_TASK {
            return self.bind_typed(task_ref);
        }
        let folders = ContractFolders::of(&self.tree);
        let task = match folders.resolve(&task_ref.task) {
            Ok(task) => task,
            Err(unknown) => {
                self.refuse(None, None, task_ref, BindingProblem::BadContract)?;
                return Ok(Some(format!("donewatch: this work will not be checked, since {unknown}")));
            }
        };
        let unfinished = self.unfinished_task();
        if let Some(same) = unfinished.filter(|it| it.frozen.task == task && it.arguments == task_ref.arguments) {
            let contract = match same.edit(self.store) {
                ContractEdit::Approved(contract) => *contract,
                ContractEdit::None | ContractEdit::Unapproved => same.contract()?,
            };
            return self.freeze(same, &contract).map(|()| None);
        }
        let (problem, complaint) = match load(&folders, &task).and_then(|it| it.context("its file is gone")) {
            Ok(contract) if approved_at(self.store, &self.tree, &contract.frozen).is_some() => {
                self.begin(&contract, task_ref.arguments.clone(), true)?;
                return Ok(gate::timeout_mismatch(&contract, &self.tree.root).map(|it| format!("donewatch: {it}")));
            }
            Ok(_) => (
                BindingProblem::NotApproved,
                format!(
                    "is not approved, so this work will not be checked. Read it, and run `donewatch allow {task}` in a terminal."
                ),
            ),
            Err(error) => {
                (BindingProblem::BadContract, format!("has an error, so this work will not be checked.\n{error:#}"))
            }
        };
        self.refuse(None, Some(&task), task_ref, problem)?;
        Ok(Some(format!("donewatch: the contract \"{task}\" {complaint}")))
    }

    /// Journals a binding that has a problem.
    /// It keeps the id of unfinished work, so that a mistake in a prompt does not cost that work its baseline.
    fn refuse(&self, id: Option<u64>, task: Option<&str>, task_ref: &TaskRef, problem: BindingProblem) -> Result<()> {
        let binding = Binding {
            id: id.or(self.unfinished().map(|binding| binding.id)).unwrap_or_else(|| self.new_id()),
            task: task.map(str::to_owned),
            problem: Some(problem),
            has_arguments: !task_ref.arguments.is_empty() || task_ref.command.is_some(),
            ..Binding::default()
        };
        debug!(session = %self.id.short(), task, ?problem, "binder: refused");
        self.set_flags(true, false)?;
        Ok(self.store.append(self.id, Body::Binding(binding))?)
    }

    fn follow_approved_edit(&self, binding: &Binding) -> Result<UserNotice> {
        let Some(task) = self.folder().task(binding).filter(|task| self.folder().has_baselines(task.binding)) else {
            return Ok(Some(TASK_FOLDER_LOST.into()));
        };
        if let ContractEdit::Approved(contract) = task.edit(self.store) {
            self.freeze(task, &contract)?;
        }
        Ok(None)
    }

    /// Returns an id for a new binding, which is about the number of its line in the journal.
    /// A task from an earlier session may have a higher id, and the new id then follows that one.
    fn new_id(&self) -> u64 {
        self.session.lines().max(self.folder().latest_task().map_or(0, |task| task.binding)) + 1
    }

    fn begin(&self, contract: &Contract, arguments: Arguments, has_file: bool) -> Result<()> {
        self.freeze(self.take_baseline(contract, arguments, has_file)?, contract)
    }

    fn take_baseline(&self, contract: &Contract, arguments: Arguments, has_file: bool) -> Result<BoundTask> {
        let (folder, root) = (self.folder(), StoredPath(self.tree.root.clone()));
        let (began, mut baseline) =
            baseline_of_new_work(self.store, self.id, self.session, &root, contract, self.since)?;
        let (binding, repository) = (self.new_id(), StoredPath(self.tree.repository.clone()));
        ensure!(!(self.is_too_late)(), "the client did not wait while donewatch recorded the files");
        let earlier = folder.latest_task().filter(|task| task.root == root).and_then(|task| folder.check_writes(&task));
        baseline.by_checks = earlier.map(|it| it.carried_over()).unwrap_or_default();
        if contract.frozen.task != DEFAULT_TASK {
            folder.forget_finished_work()?;
        }
        folder.forget_baselines(&baseline)?;
        folder.save_baselines(binding, &vec![(root.clone(), baseline)])?;
        let frozen = contract.frozen.clone();
        let earlier_sessions = Vec::new();
        Ok(BoundTask {
            binding,
            began,
            root,
            repository,
            frozen,
            arguments,
            has_file,
            waives_change: false,
            shared_results: None,
            earlier_sessions,
        })
    }

    fn freeze(&self, task: BoundTask, contract: &Contract) -> Result<()> {
        let task = BoundTask { frozen: contract.frozen.clone(), ..task };
        self.folder().save_task(&task)?;
        note_names(self.store, self.id, self.session, &task.root);
        debug!(session = %self.id.short(), task = task.frozen.task, "binder: bound");
        self.set_flags(true, contract.on_missing == OnMissing::Block)?;
        let binding = Binding {
            id: task.binding,
            task: Some(task.frozen.task.clone()),
            contract: Some(task.frozen.hash()),
            policy: contract.policy,
            problem: None,
            has_arguments: !task.arguments.is_empty(),
            began_in: task.earlier_sessions.first().map(|(id, _)| *id),
        };
        Ok(self.store.append(self.id, Body::Binding(binding))?)
    }

    fn set_flags(&self, is_bound: bool, is_gated: bool) -> Result<()> {
        self.store.set_flag(self.id, Flag::Bound, is_bound)?;
        Ok(self.store.set_flag(self.id, Flag::Gate, is_gated)?)
    }
}
