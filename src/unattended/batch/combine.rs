//! After the night: merges the complete branches into one that works.

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::plan::{COMBINED, Plan, PlannedTask};
use super::trial::Trial;
use crate::core::record::{CheckOutcome, Verdict};
use crate::storage::journal::{JournalReader, Store};
use crate::unattended::run::Cutoff;
use crate::verify::task::{BatchFolder, TaskRecord};

/// Programs depend on these fields: add, but never rename or remove.
#[derive(Serialize)]
pub struct Combination {
    pub branch: String,
    pub commit: String,
    pub merged: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// These have no branch to merge.
    pub incomplete: Vec<String>,
}

#[derive(Serialize)]
pub struct LeftOut {
    pub name: String,
    pub why: String,
}

/// With the verdict, if a person has overruled that.
type Merged<'a> = (&'a PlannedTask, Option<Verdict>);

pub fn combine(plan: &Plan, store: &Store, cutoff: &Cutoff, tell: &dyn Fn(&str)) -> Result<Combination> {
    let folder = BatchFolder::of(store, &plan.tree.repository, &plan.name);
    let base = folder.batch().context("this batch has not run here: start it without --combine first")?.base;
    let (branch, last) = (plan.branch(COMBINED), folder.task(COMBINED)?.start.map(|(commit, _)| commit));
    ensure!(
        plan.tip(COMBINED)?.is_none_or(|tip| Some(tip) == last),
        "{branch} has changed since --combine made it: rename or delete that branch"
    );
    let trial = Trial::at(plan, store, cutoff, &base)?;
    let (mut merged, mut left_out, mut incomplete) = (Vec::<Merged>::new(), Vec::new(), Vec::new());
    for task in &plan.tasks {
        let (name, record) = (task.name().to_owned(), folder.task(task.name())?);
        let Some(tip) = plan.tip(&name)?.filter(|_| record.delivery().is_some()) else {
            tell(&format!("{name}: not complete"));
            incomplete.push(name);
            continue;
        };
        let (before, missing) = (
            trial.worktree.head()?,
            task.keys.after.iter().find(|it| merged.iter().all(|(other, _)| other.name() != *it)),
        );
        merged.push((task, acceptance(store, &record)?));
        let why = match missing {
            Some(other) => Some(format!("it comes after {other}, which is left out")),
            None => fault_of_merge(&trial, &merged, &plan.branch(&name), &tip, &before)?,
        };
        tell(&format!("{name}: {}", why.as_ref().map_or("merged".into(), |why| format!("left out, as {why}"))));
        trial.worktree.go_back_to(if why.is_some() { &before } else { "HEAD" })?;
        if let Some(why) = why {
            merged.pop();
            left_out.push(LeftOut { name, why });
        }
    }
    let commit = trial.worktree.head()?;
    plan.git()
        .text(&["branch", "--force", &branch, &commit])
        .with_context(|| format!("{branch} cannot be set to {commit}: check out another branch first"))?;
    folder.save_task(COMBINED, &TaskRecord { start: Some((commit.clone(), 0)), ..TaskRecord::default() })?;
    let merged = merged.iter().map(|(task, _)| task.name().into()).collect();
    Ok(Combination { branch, commit, merged, left_out, incomplete })
}

fn acceptance(store: &Store, record: &TaskRecord) -> Result<Option<Verdict>> {
    let session = record.session.filter(|_| record.delivery().is_some_and(|it| it.is_accepted));
    Ok(session
        .map(|id| JournalReader::read(store, id))
        .transpose()?
        .map(|it| it.session.verdict().cloned().unwrap_or_default()))
}

/// The last of `merged` is the one to merge. What passed on either side must pass on both together.
fn fault_of_merge(trial: &Trial, merged: &[Merged], branch: &str, tip: &str, before: &str) -> Result<Option<String>> {
    if let Some(files) = trial.worktree.merge(tip, &format!("Merge {branch}"))? {
        return Ok(Some(format!("it conflicts in {files}")));
    }
    if let Err(error) = trial.set_up() {
        return if trial.cutoff.reached().is_some() { Err(error) } else { Ok(Some(format!("{error:#}"))) };
    }
    let mut tried = Vec::new();
    for (place, (task, accepted)) in merged.iter().enumerate().rev() {
        let base = if place + 1 == merged.len() { tip } else { before };
        let is_overruled = |name: &str| {
            accepted
                .as_ref()
                .is_some_and(|it| !it.checks.iter().any(|it| it.name == name && it.result == CheckOutcome::Passed))
        };
        let key = (&task.contract, &task.arguments, base);
        if tried.contains(&key) {
            continue;
        }
        tried.extend(accepted.is_none().then_some(key));
        if let Some(check) = trial.not_passed(task, Some(base), &is_overruled)?.first() {
            return Ok(Some(format!("it breaks \"{}\" of {}: {}", check.result.name, task.name(), check.found)));
        }
    }
    Ok(None)
}
