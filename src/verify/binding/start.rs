//! Finds the baseline of new work. With no prompt hook, as under `install --minimal`, work is bound after it is done.
//! Its baseline is then the one saved at the end of the last work, or is inferred from its earliest possible start.

use std::path::Path;

use anyhow::Result;

use crate::core::record::{Body, DEFAULT_TASK, Line, Millis, Record, SessionId};
use crate::core::state::Session;
use crate::platform::{TemporaryFolder, WorkTree, now, started_at, top_of};
use crate::storage::config::StoredPath;
use crate::storage::journal::{JournalReader, Store, key_or_create};
use crate::verify::contract::{ContractFolders, FOLDER, has_approved_a_package};
use crate::verify::kinds::Contract;
use crate::verify::task::{TaskFolder, ToolCalls, window_of};
use crate::work::author::{Suspect, suspect_of};
use crate::work::baseline::{Baseline, CheckedFolder, EarlierFiles, WatchedFiles};
use crate::work::tree::CLOCK_TICK;

/// The id under which the baseline of the next binding is saved. No real binding has this id.
const NEXT: u64 = 0;

/// Returns the time at which the work began, if that is known, and the work's baseline.
pub(super) fn baseline_of_new_work(
    store: &Store,
    id: SessionId,
    session: &Session,
    root: &StoredPath,
    contract: &Contract,
    since: Option<Millis>,
) -> Result<(Option<Millis>, Baseline)> {
    let folder = TaskFolder::of(store, id);
    let (place, files) = (folder.place(root), contract.watched_files());
    if let Some(moment) =
        since.or(session.unbound_since().filter(|_| session.hears_prompts() && contract.frozen.task == DEFAULT_TASK))
    {
        let began = Some(moment).max(client_start(session));
        return Ok((began, Baseline::inferred(&place, &files, began)));
    } else if session.hears_prompts() || session.is_supervised() {
        let (began, mut baseline) = (now().wall, Baseline::take(&place, &files));
        let unchecked = session.unchecked_since().filter(|_| files.needs_the_old_files);
        // An error is ignored: without these files, a failure that the unchecked turns caused only counts as old.
        baseline.earlier = unchecked.and_then(|moment| before_unchecked_turns(store, id, &place, moment).ok());
        return Ok((Some(began), baseline));
    }
    let began = earliest_start(store, id, session)?;
    Ok((
        began,
        saved_for_next_work(&folder, session, root).unwrap_or_else(|| Baseline::inferred(&place, &files, began)),
    ))
}

/// Finds what the files held before the session's calls wrote them, from `moment` on.
/// The files' times tell which of them those calls wrote.
fn before_unchecked_turns(store: &Store, id: SessionId, place: &CheckedFolder, moment: Millis) -> Result<EarlierFiles> {
    let (key, mut calls) = (key_or_create(store)?, ToolCalls::new(store, id, moment));
    calls.refresh(store)?;
    let writers = Vec::from_iter(calls.all().map(|call| call.as_writer(true)));
    let is_own = |file: &Path| {
        suspect_of(key.tag_of_path(file), moment, &[window_of(file, moment)], &writers) == Suspect::Session
    };
    let changes = Baseline::inferred(place, &WatchedFiles::default(), Some(moment - CLOCK_TICK)).changes(place)?;
    Ok(EarlierFiles::BeforeUncheckedTurns(changes.before(&place.git()?, &place.root, is_own), moment))
}

/// Saves the current files as the baseline of the next request, if no prompt hook will say when that request begins.
pub fn save_next_baseline(
    folder: &TaskFolder,
    session: &Session,
    root: &StoredPath,
    contract: &Contract,
) -> Result<()> {
    if !session.hears_prompts() {
        let baseline = Baseline::take(&folder.place(root), &contract.watched_files());
        folder.save_baselines(NEXT, &vec![(root.clone(), baseline)])?;
    }
    Ok(())
}

/// Returns the baseline that was taken when the last work was delivered, unless the client has been restarted since.
fn saved_for_next_work(folder: &TaskFolder, session: &Session, root: &StoredPath) -> Option<Baseline> {
    let (taken_in, baseline) = folder.baselines(NEXT).ok()?.pop()?;
    (session.binding_is_used_up() && taken_in == *root && baseline.began_after(client_start(session)?))
        .then_some(baseline)
}

fn client_start(session: &Session) -> Option<Millis> {
    session.process().and_then(|(process, boot)| started_at(process, boot))
}

/// Returns the earliest time at which the work can have begun: the client's start, or the end of earlier work in the
/// same process. Earlier work ends with a passing verdict, or with a `/clear`.
fn earliest_start(store: &Store, id: SessionId, session: &Session) -> Result<Option<Millis>> {
    let Some(mut start) = client_start(session) else {
        return Ok(None);
    };
    for other in store.index().recently_ended()?.into_iter().filter(|other| *other != id) {
        let other = JournalReader::read(store, other)?.session;
        if other.process() == session.process() {
            start = start.max(other.last_record_at().wall);
        }
    }
    JournalReader::new(id).refresh_with(store, |line, _| {
        if let Line::Record(Record { at, body: Body::Verdict(verdict), .. }) = line
            && verdict.has_passed()
        {
            start = start.max(at.wall);
        }
    })?;
    Ok(Some(start))
}

/// Finds a package that has a default contract, and in which the session's latest request has changed a file.
/// It is for a session that has no contract.
pub(super) fn changed_package(store: &Store, session: &Session, cwd: &Path) -> Result<Option<WorkTree>> {
    let (Some(tree), Some(began)) =
        (WorkTree::around(cwd).filter(|tree| has_approved_a_package(store, tree)), session.request_began())
    else {
        return Ok(None);
    };
    let scratch = TemporaryFolder::new()?;
    let place = CheckedFolder { root: top_of(&tree.root).into(), scratch: scratch.path.clone() };
    let changes = Baseline::inferred(&place, &WatchedFiles::default(), Some(began.wall)).changes(&place)?;
    let work = changes.files.iter().filter(|(path, change)| place.is_work(path, change));
    let folders = work.flat_map(|(path, _)| path.ancestors().skip(1).filter(|folder| folder.file_name().is_some()));
    let mut trees = folders
        .map(|folder| place.root.join(folder))
        .filter(|folder| folder.join(FOLDER).is_dir())
        .map(|folder| WorkTree::around_real(&folder));
    Ok(trees.find(|tree| ContractFolders::of(tree).has(DEFAULT_TASK)))
}

/// Returns the time at which `task` was first refused, if every binding since has been a refusal of it too.
pub(super) fn first_refusal(store: &Store, id: SessionId, task: &str) -> Result<Option<Millis>> {
    let mut first = None;
    JournalReader::new(id).refresh_with(store, |line, _| {
        if let Line::Record(Record { at, body: Body::Binding(binding), .. }) = line {
            first =
                first.or(Some(at.wall)).filter(|_| binding.problem.is_some() && binding.task.as_deref() == Some(task));
        }
    })?;
    Ok(first)
}
