//! Whether a verdict still stands. Every reader asks here: lists and alerts with a glance, and `wait` and `run` in full.

use anyhow::Result;

use crate::core::record::{Binding, Body, Doubt, SessionId, Verdict};
use crate::core::state::Session;
use crate::storage::journal::{Flag, Store};
use crate::verify::task::{BoundTask, ContractEdit, TaskFolder, VerdictReport, unchecked};
use crate::work::tree::{CLOCK_TICK, last_change};

/// Lays over a session at rest what its journal cannot know.
/// It starts no program. Later work in the tree does not rewrite the history of a session that is over.
/// Returns what the first check that did not pass has found.
pub fn observe_standing(store: &Store, id: SessionId, session: &mut Session) -> Option<String> {
    let folder = TaskFolder::of(store, id);
    let binding = session.binding().filter(|binding| binding.problem.is_none());
    let task = binding.and_then(|binding| folder.task(binding));
    let mut notes = unchecked::notes(store, id, task.as_ref().map(|task| &*task.root));
    if session.last_pass().is_some() && session.is_live() && !session.verdict().is_some_and(Verdict::has_passed) {
        let is_intact = folder.work_files().is_ok_and(|work| work.first_changed().is_none());
        if !is_intact {
            session.forget_last_pass();
        }
    }
    if !session.has_usable_contract() {
        session.observe_doubt(None, notes);
        return None;
    }
    let verdict = session.verdict().cloned().unwrap_or_default();
    let is_history = !session.is_live() && verdict.has_passed() && !verdict.contract_changed;
    let edit = task.as_ref().filter(|_| !is_history).map(|task| task.edit(store));
    if let Some(edit) = &edit {
        session.observe_contract(matches!(edit, ContractEdit::Unapproved));
    }
    let report = session.verdict().and_then(|it| folder.report(it));
    let problem = report.as_ref().and_then(VerdictReport::problem);
    notes.extend(report.map(VerdictReport::notes).unwrap_or_default());
    if !verdict.has_passed() {
        session.observe_doubt(None, notes);
        return problem;
    }
    let doubt = match task.filter(|task| folder.has_baselines(task.binding)) {
        // A verdict that saw no work tree had no task folder.
        None => verdict.tree.and(Some(Doubt::TaskFolderLost)),
        _ if matches!(edit, Some(ContractEdit::Approved(_))) => Some(Doubt::NewContract),
        _ if !session.is_live() => None,
        _ if !matches!(store.key(), Ok(Some(_))) => Some(Doubt::KeyLost),
        _ if !store.can_append(id) => Some(Doubt::UnwritableState),
        Some(task) => folder.work_files().map_or(Some(Doubt::TaskFolderLost), |work| {
            // A worktree that was removed after the work took it along.
            let file = work.first_changed().filter(|_| task.root.exists())?;
            notes
                .push(format!("{} is not as it was checked", file.strip_prefix(&*task.root).unwrap_or(file).display()));
            Some(Doubt::WorkChanged)
        }),
    };
    session.observe_doubt(doubt, notes);
    None
}

/// A verdict that was stale when its session ended must not pass into history as `complete`.
pub fn record_staleness_at_end(store: &Store, id: SessionId, session: &Session) -> Result<()> {
    let (folder, ended) = (TaskFolder::of(store, id), session.last_record_at().wall);
    let verdict = session.verdict().filter(|verdict| verdict.has_passed() && !session.is_open());
    let (Some(verdict), Some(task)) = (verdict, session.binding().and_then(|it| folder.task(it))) else {
        return Ok(());
    };
    let work = folder.work_files()?;
    let doubt = match work.first_changed().filter(|file| task.root.exists() && last_change(file) + CLOCK_TICK < ended) {
        Some(_) => Doubt::WorkChanged,
        None if matches!(task.edit(store), ContractEdit::Approved(_)) => Doubt::NewContract,
        None => return Ok(()),
    };
    Ok(store.append(id, Body::Verdict(Verdict { follows: session.lines(), doubt: Some(doubt), ..verdict.clone() }))?)
}

/// Whether an unapproved edit of the bound contract stands. None where there is nothing to compare.
pub fn contract_changed(store: &Store, id: SessionId, binding: &Binding) -> Option<bool> {
    let task = TaskFolder::of(store, id).task(binding).filter(|_| binding.problem.is_none())?;
    Some(matches!(task.edit(store), ContractEdit::Unapproved))
}

/// Whether the contract or any file differs from what the standing verdict saw. It costs a `git status`.
pub fn is_outdated(store: &Store, id: SessionId, session: &Session) -> bool {
    let verdict = session.verdict().filter(|verdict| verdict.tree.is_some());
    let (Some(binding), Some(verdict)) = (session.binding(), verdict) else { return false };
    let folder = TaskFolder::of(store, id);
    let stands = |task: BoundTask| {
        Some(matches!(task.edit(store), ContractEdit::None) && has_digest(&folder, &task, &verdict.tree)?)
    };
    session.observed_doubt().or(verdict.doubt).is_some_and(Doubt::is_staleness)
        || folder.task(binding).and_then(stands) != Some(true)
}

/// After a turn with no task, so that lists need not compare the tree.
pub fn record_if_last_pass_is_outdated(store: &Store, id: SessionId, session: &Session) -> Result<()> {
    if is_last_pass_outdated(store, id, session) {
        store.append(id, Body::PassOutdated)?;
    } else if session.last_pass().is_some() {
        return Ok(());
    }
    Ok(store.set_flag(id, Flag::Passed, false)?)
}

/// Whether an unchecked turn has changed a file since the last pass. It costs a `git status`.
pub fn is_last_pass_outdated(store: &Store, id: SessionId, session: &Session) -> bool {
    let (folder, pass) = (TaskFolder::of(store, id), session.last_pass().filter(|_| session.binding().is_none()));
    pass.is_some_and(|pass| folder.latest_task().and_then(|task| has_digest(&folder, &task, &pass.tree)) != Some(true))
}

fn has_digest(folder: &TaskFolder, task: &BoundTask, digest: &Option<String>) -> Option<bool> {
    let (baseline, contract) = (folder.baseline(task)?, task.contract().ok()?);
    let is_same = || {
        let seen = baseline.observe(&folder.place(&task.root), &contract.watched_files());
        seen.changes.is_ok() && Some(baseline.digest(&seen)) == *digest
    };
    Some(!task.root.exists() || is_same())
}
