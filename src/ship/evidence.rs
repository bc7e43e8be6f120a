//! Builds the proof of a branch. It uses a session's verdict if that covers all of the branch's work, and otherwise
//! runs the checks on the whole branch.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::branch::BranchWork;
use crate::core::record::{Doubt, sha256_hex};
use crate::core::state::{Reason, State};
use crate::observe::sessions::{SessionReader, SessionView};
use crate::platform::files::{keep_the_newest, read_json, write_json};
use crate::platform::{Git, WorkTree, relative};
use crate::storage::journal::Store;
use crate::unattended::run::{ContractChoice, RunContract};
use crate::verify::check::RunOptions;
use crate::verify::contract::Arguments;
use crate::verify::judge::{Trigger, Verification, judge_work_tree, uncommitted_work};
use crate::verify::kinds::Contract;
use crate::verify::task::{Acceptances, BatchFolder, BoundTask, FinishedWork, TaskFolder, VerdictReport};
use crate::view::proof::Proof;
use crate::work::baseline::{Baseline, untracked_outputs};
use crate::work::tree::{Change, Changes};

/// The most branch reports that are kept. Each work tree has one.
const MAX_STORED: usize = 64;

pub fn proof_of(reader: &SessionReader, work: &BranchWork, on_check: &dyn Fn(&str)) -> Result<Proof> {
    let Some(view) = &work.session else { return check_the_whole(reader, work, None, on_check) };
    let (store, id, folder) = (&reader.store, view.id, TaskFolder::of(&reader.store, view.id));
    ensure!(
        !view.status.is_still_going(),
        "the session is {}: run `donewatch wait {}` first",
        view.status.name(),
        id.short()
    );
    let current = |view: &SessionView| {
        let found = || Some((folder.task(view.session.binding()?)?, folder.report(view.session.verdict()?)?));
        let (task, report) = found()
            .with_context(|| format!("the session is {}, and has no check results to show", view.status.name()))?;
        anyhow::Ok(Proof {
            state: view.status.state,
            reason: view.status.reason,
            ..proof_of_report(&task.tree(), task.contract()?, task.arguments, report)
        })
    };
    if let Some((commit, start)) = delivery_of(store, view)? {
        return Ok(Proof { commit: Some(commit), base: Some(start), ..current(view)? });
    }
    let is_idle_turn =
        view.status.is_unchecked_turn() && view.session.verdict().is_none_or(|verdict| verdict.checks.is_empty());
    let finished = folder.finished_work().filter(|_| is_idle_turn && view.last_pass().is_some());
    let latest = folder.latest_task().context("donewatch's files for this session are missing")?;
    let (proof, task, baseline) = match finished {
        Some(FinishedWork { task, baseline, report: Some(report), .. }) => {
            (proof_of_report(&task.tree(), task.contract()?, task.arguments.clone(), report), task, Some(baseline))
        }
        _ if is_idle_turn => return check_the_whole(reader, work, Some(&latest), on_check),
        _ => (current(view)?, latest.clone(), folder.baseline(&latest)),
    };
    let own = baseline.and_then(|baseline| baseline.changes(&folder.place(&task.root)).ok());
    let whole = work.base.as_ref().map(|_| work.changes()).transpose()?;
    let is_all_of_it = !proof.report.has_older_checks
        && whole.as_ref().is_none_or(|whole| own.as_ref().is_some_and(|own| has_seen_all_of(own, whole)));
    let proof = if !is_idle_turn && view.standing.is_outdated && (is_all_of_it || !view.has_passed()) {
        Verification { on_check, ..Verification::new(store, id, None, Trigger::Outdated) }.run()?;
        current(&reader.standing(id)?)?
    } else {
        proof
    };
    if !is_all_of_it && (proof.state == State::Complete || proof.reason == Some(Reason::StaleVerdict)) {
        return check_the_whole(reader, work, Some(&task), on_check);
    }
    let uncommitted = match (&whole, &own) {
        (Some(whole), _) => uncommitted(whole),
        (None, Some(_)) => {
            uncommitted_work(store, id)?.iter().map(|file| relative(&task.root, file).display().to_string()).collect()
        }
        (None, None) => Vec::new(),
    };
    Ok(Proof { uncommitted, base: work.base.clone().filter(|_| is_all_of_it).or(own.map(|own| own.base)), ..proof })
}

fn has_seen_all_of(own: &Changes, whole: &Changes) -> bool {
    let blob = |change: &Change| change.before.as_ref().map(|file| file.blob.clone());
    whole
        .files
        .iter()
        .all(|(path, change)| own.files.get(path).is_some_and(|own_change| blob(own_change) == blob(change)))
}

fn uncommitted(changes: &Changes) -> Vec<String> {
    changes.files.iter().filter(|(_, change)| change.is_dirty).map(|(path, _)| path.display().to_string()).collect()
}

/// Builds the proof of a report on the files as they are committed.
pub fn proof_of_report(tree: &WorkTree, contract: Contract, arguments: Arguments, report: VerdictReport) -> Proof {
    Proof {
        state: report.reason().state(),
        reason: Some(report.reason()),
        commit: Git::at(&tree.root).commit("HEAD").ok().flatten(),
        uncommitted: Vec::new(),
        base: None,
        is_accepted_by_flags: false,
        untracked_outputs: untracked_outputs(&tree.root, &contract.watched_files().outputs),
        contract,
        arguments,
        report,
    }
}

fn stored_file(store: &Store, tree: &WorkTree) -> PathBuf {
    store.root().join("proofs").join(&sha256_hex(tree.root.as_os_str().as_encoded_bytes())[..16])
}

/// Returns the stored report from the last time that the whole branch in this work tree was checked.
pub fn stored_branch_report(store: &Store, tree: &WorkTree) -> Option<VerdictReport> {
    let mut report = read_json(&stored_file(store, tree)).ok()?;
    Acceptances::of(store, tree).apply_to(&mut report);
    Some(report)
}

/// Checks the whole branch against the default contract, which applies to any work.
/// If there is none, it uses the contract of the session's latest task.
fn check_the_whole(
    reader: &SessionReader,
    work: &BranchWork,
    latest: Option<&BoundTask>,
    on_check: &dyn Fn(&str),
) -> Result<Proof> {
    let (store, tree) = (&reader.store, &work.tree);
    let (contract, arguments) = match (RunContract::of(&ContractChoice::Unstated, "", tree, store)?, latest) {
        (Some(RunContract { contract, arguments, .. }), _) => (contract, arguments),
        (None, Some(task)) => (task.contract()?, task.arguments.clone()),
        (None, None) => bail!("this repository has no default contract to check the branch by: run `donewatch init`"),
    };
    let (place, file) = (work.place(), stored_file(store, tree));
    let observe = || {
        let seen = Baseline::of_revision(&place, work.base.as_deref())?.observe(&place, &contract.watched_files());
        anyhow::Ok(sha256_hex(
            json!([seen.digest(), seen.changes?.base, contract.frozen.meaning(), arguments]).to_string(),
        ))
    };
    let (key, changes) = (observe()?, work.changes()?);
    // A stored failure is not reused, since the machine may have caused it.
    let still_holds = |report: &VerdictReport| {
        report.tree == key && matches!(report.reason(), Reason::Verified | Reason::Accepted | Reason::NeedsReview)
    };
    let report = match stored_branch_report(store, tree).filter(still_holds) {
        Some(report) => report,
        None => {
            let results = work.session.as_ref().map(|view| store.task_folder(view.id).join("tests"));
            let options = RunOptions {
                on_check,
                seeks_proofs: true,
                recalls_acceptances: false,
                shared_results: results.as_deref(),
                ..RunOptions::by_hand(store, &arguments)
            };
            let mut report = VerdictReport {
                tree: key.clone(),
                ..judge_work_tree(&contract, &tree.root, work.base.as_deref(), options)?
            };
            let is_steady = work
                .changes()?
                .files
                .iter()
                .map(|(path, change)| (path, &change.now))
                .eq(changes.files.iter().map(|(path, change)| (path, &change.now)));
            report.doubt_if((!is_steady).then_some("the files changed while the checks ran"), Doubt::UnstableTree);
            write_json(&file, &report).and_then(|()| keep_the_newest(&file.with_file_name(""), MAX_STORED))?;
            Acceptances::of(store, tree).apply_to(&mut report);
            report
        }
    };
    Ok(Proof {
        uncommitted: uncommitted(&changes),
        base: Some(changes.base),
        ..proof_of_report(tree, contract, arguments, report)
    })
}

/// Returns the commit that a batch made of the session's last checked work, and the commit where that work began.
fn delivery_of(store: &Store, view: &SessionView) -> Result<Option<(String, String)>> {
    for (folder, batch) in BatchFolder::all(store) {
        for name in &batch.tasks {
            let record = folder.task(name)?;
            let is_its = record.session == Some(view.id) && record.ended_at >= Some(view.session.last_active_at().wall);
            let Some((done, (start, _))) = record.delivery().cloned().zip(record.start).filter(|_| is_its) else {
                continue;
            };
            let branch = format!("{}/{name}", batch.name);
            let tip = Git::at(&batch.repository).commit(&format!("refs/heads/{branch}"))?;

            ensure!(
                tip.is_none_or(|tip| tip == done.commit),
                "{branch} has new commits since the batch checked it: run `donewatch verify --base {start:.12} --format proof` in its worktree"
            );
            return Ok(Some((done.commit, start)));
        }
    }
    Ok(None)
}
