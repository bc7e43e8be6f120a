//! The one place that says whether a verdict still stands.

use std::io;

use anyhow::{Context, Result};

use crate::core::record::{Body, Doubt, SessionId, Verdict};
use crate::core::state::Session;
use crate::platform::relative;
use crate::storage::journal::{Flag, Store};
use crate::verify::task::{ContractEdit, Difference, Look, SeenStamps, TaskFolder, VerdictReport, unchecked};
use crate::work::tree::{CLOCK_TICK, last_change};

/// What is known about a session's verdict beyond its journal.
#[derive(Debug, Clone, Default)]
pub struct Standing {
    /// What the first check that did not pass has found. It may name files and tests.
    pub problem: Option<String>,
    /// The contract or a file has changed since it was checked. Only a thorough look is sure to find that.
    pub is_outdated: bool,
    /// The progress of the check that is running.
    pub progress: Option<String>,
}

/// Adds to a session at rest the doubts that have arisen since its verdict. A session that is over keeps its state.
pub fn observe_standing(store: &Store, id: SessionId, session: &mut Session, look: Look) -> Standing {
    let (folder, mut standing) = (TaskFolder::of(store, id), Standing::default());
    let task = session.binding().filter(|binding| binding.problem.is_none()).and_then(|binding| folder.task(binding));
    let mut notes = unchecked::notes(store, id, task.as_ref().map(|task| &*task.root));
    let verdict = session.verdict().cloned().unwrap_or_default();
    let is_watched = session.is_live() && (verdict.has_passed() || session.last_pass().is_some());
    let is_asked = matches!(look, Look::Thorough) && (verdict.tree.is_some() || session.last_pass().is_some());
    let difference = (is_watched || is_asked).then(|| difference(&folder, session, look));
    let has_changed = difference.as_ref().is_some_and(|found| found.as_ref().map_or(true, |found| found.is_any));
    if has_changed && !verdict.has_passed() {
        session.forget_last_pass();
    }
    if !session.has_usable_contract() {
        session.observe_doubt(None, notes);
        return standing;
    }
    let is_history = !session.is_live() && verdict.has_passed() && !verdict.contract_changed;
    let edit = task.as_ref().filter(|_| is_asked || !is_history).map(|task| task.edit(store));
    if let Some(edit) = edit.as_ref().filter(|_| !is_history) {
        session.observe_contract(matches!(edit, ContractEdit::Unapproved));
    }
    let report = session.verdict().and_then(|verdict| folder.report(verdict));
    standing.problem = report.as_ref().and_then(VerdictReport::problem);
    notes.extend(report.map(VerdictReport::notes).unwrap_or_default());
    let doubt = match (task.filter(|task| folder.has_baselines(task.binding)), difference) {
        _ if !verdict.has_passed() => None,
        // A verdict that saw no work tree had no task folder.
        (None, _) => verdict.tree.as_ref().and(Some(Doubt::TaskFolderLost)),
        _ if !is_history && matches!(edit, Some(ContractEdit::Approved(_))) => Some(Doubt::NewContract),
        _ if !session.is_live() => None,
        _ if !matches!(store.key(), Ok(Some(_))) => Some(Doubt::KeyLost),
        _ if !store.can_append(id) => Some(Doubt::UnwritableState),
        (Some(task), Some(Ok(Difference { read_file: Some(file), .. }))) => {
            notes.push(format!("{} has changed since it was checked", relative(&task.root, &file).display()));
            Some(Doubt::WorkChanged)
        }
        (_, Some(Err(error))) if error.is::<io::Error>() => Some(Doubt::TaskFolderLost),
        (_, Some(Err(_))) => Some(Doubt::UnreadableTree),
        _ => None,
    };
    session.observe_doubt(doubt, notes);
    let is_stale = doubt.or(verdict.doubt).is_some_and(Doubt::is_staleness);
    let is_edited = edit.is_some_and(|edit| !matches!(edit, ContractEdit::None));
    Standing { is_outdated: verdict.tree.is_some() && (is_stale || is_edited || has_changed), ..standing }
}

/// Compares the files with those that were judged. A task folder of format 2 or earlier has only a digest of them, so
/// the full record is saved here if that digest still matches.
fn difference(folder: &TaskFolder, session: &Session, look: Look) -> Result<Difference> {
    if !folder.has_judged_files() {
        let task = folder.latest_task().ok_or(io::Error::from(io::ErrorKind::NotFound))?;
        let baseline = folder.baseline(&task).context("the record of the files before the work is lost")?;
        let seen = baseline.observe(&folder.place(&task.root), &task.contract()?.watched_files());
        let digest = session.last_pass().map(|pass| &pass.tree).or(session.verdict().map(|verdict| &verdict.tree));
        if task.root.exists() && digest != Some(&Some(seen.digest())) {
            return Ok(Difference { is_any: true, read_file: Some(task.root) });
        }
        folder.save_judged_files(&task, &baseline, &seen)?;
    }
    folder.difference(look)
}

/// Journals that the work changed while the session was open, which would otherwise be forgotten once it is over.
pub fn record_changes_since_the_verdict(store: &Store, id: SessionId, session: &Session) -> Result<()> {
    let (folder, ended) = (TaskFolder::of(store, id), session.last_record_at().wall);
    if session.binding().is_none() {
        if session.last_pass().is_some()
            && difference(&folder, session, Look::Thorough).map_or(true, |found| found.is_any)
        {
            store.append(id, Body::PassOutdated)?;
        } else if session.last_pass().is_some() {
            return Ok(());
        }
        return Ok(store.set_flag(id, Flag::Passed, false)?);
    }
    let verdict = session.verdict().filter(|verdict| verdict.has_passed() && !session.is_open());
    let (Some(verdict), Some(task)) = (verdict, session.binding().and_then(|binding| folder.task(binding))) else {
        return Ok(());
    };
    let doubt = match difference(&folder, session, Look::Glance(&SeenStamps::default()))?.read_file {
        Some(file) if last_change(&file) + CLOCK_TICK < ended => Doubt::WorkChanged,
        _ if matches!(task.edit(store), ContractEdit::Approved(_)) => Doubt::NewContract,
        _ => return Ok(()),
    };
    Ok(store.append(id, Body::Verdict(Verdict { follows: session.lines(), doubt: Some(doubt), ..verdict.clone() }))?)
}
