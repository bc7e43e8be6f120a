//! Merges the branches of a batch's complete tasks into one branch that works.

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::plan::{COMBINED, Plan, PlannedTask};
use super::trial::{Trial, is_broken};
use crate::core::record::Verdict;
use crate::storage::journal::{JournalReader, Store};
use crate::unattended::run::Cutoff;
use crate::verify::check::Finding;
use crate::verify::task::{Delivered, TaskRecord};

/// Programs depend on these fields: add, but never rename or remove.
#[derive(Serialize)]
pub struct Combination {
    pub branch: String,
    pub commit: String,
    pub merged: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// The tasks that are not complete, and so have no branch to merge.
    pub incomplete: Vec<String>,
}

#[derive(Serialize)]
pub struct LeftOut {
    pub name: String,
    pub why: String,
}

/// The branch of a complete task.
#[derive(Clone, Copy)]
struct Branch<'a> {
    task: &'a PlannedTask,
    tip: &'a str,
    delivery: &'a Delivered,
    /// The task's verdict, if a person has overruled it by accepting the work.
    accepted: Option<&'a Verdict>,
}

struct Search<'a> {
    trial: Trial<'a>,
    base: &'a str,
    merged: Vec<Branch<'a>>,
    left_out: Vec<LeftOut>,
}

pub fn combine(plan: &Plan, store: &Store, cutoff: &Cutoff, tell: &dyn Fn(&str)) -> Result<Combination> {
    let folder = plan.folder(store);
    let base = folder.batch().context("this batch has not run here: start it without --combine first")?.base;
    let (branch, last) = (plan.branch(COMBINED), folder.task(COMBINED)?.start.map(|(commit, _)| commit));
    ensure!(
        plan.tip(COMBINED)?.is_none_or(|tip| Some(tip) == last),
        "{branch} has changed since --combine made it: rename or delete that branch"
    );

    let (mut complete, mut incomplete) = (Vec::new(), Vec::new());
    for task in &plan.tasks {
        let record = folder.task(task.name())?;
        match record.delivery().cloned().zip(plan.tip(task.name())?) {
            Some((delivery, tip)) => complete.push((task, tip, delivery, acceptance(store, &record)?)),
            None => incomplete.push(task.name().to_owned()),
        }
    }
    let branches = Vec::from_iter(complete.iter().map(|(task, tip, delivery, accepted)| Branch {
        task,
        tip,
        delivery,
        accepted: accepted.as_ref(),
    }));
    let mut search =
        Search { trial: Trial::at(plan, store, cutoff, &base)?, base: &base, merged: Vec::new(), left_out: Vec::new() };
    search.add(&branches)?;
    let (commit, Search { merged, left_out, .. }) = (search.trial.worktree.head()?, search);
    merged.iter().for_each(|branch| tell(&format!("{}: merged", branch.task.name())));
    left_out.iter().for_each(|LeftOut { name, why }| tell(&format!("{name}: left out, since {why}")));
    incomplete.iter().for_each(|name| tell(&format!("{name}: not complete")));
    plan.git()
        .text(&["branch", "--force", &branch, &commit])
        .with_context(|| format!("{branch} cannot be set to {commit}: check out another branch first"))?;
    folder.save_task(COMBINED, &TaskRecord { start: Some((commit.clone(), 0)), ..TaskRecord::default() })?;
    let merged = merged.iter().map(|branch| branch.task.name().into()).collect();
    Ok(Combination { branch, commit, merged, left_out, incomplete })
}

fn acceptance(store: &Store, record: &TaskRecord) -> Result<Option<Verdict>> {
    let session = record.session.filter(|_| record.delivery().is_some_and(|it| it.is_accepted));
    Ok(session
        .map(|id| JournalReader::read(store, id))
        .transpose()?
        .map(|it| it.session.verdict().cloned().unwrap_or_default()))
}

impl<'a> Search<'a> {
    /// Tries the branches all at once, and halves the list only if that breaks something.
    fn add(&mut self, branches: &[Branch<'a>]) -> Result<()> {
        let worktree = &self.trial.worktree;
        let (before, mut merged, mut left_out) = (worktree.head()?, self.merged.clone(), Vec::new());
        for branch in branches {
            let name = branch.task.name();
            let missing =
                branch.task.keys.after.iter().find(|earlier| merged.iter().all(|other| other.task.name() != *earlier));
            let why = match missing {
                Some(other) => Some(format!("it comes after {other}, which is left out")),
                None => worktree.merge(branch.tip, &format!("Merge {}", worktree.plan.branch(name)))?,
            };
            match why {
                Some(why) => left_out.push(LeftOut { name: name.into(), why }),
                None => merged.push(*branch),
            }
        }
        let fault = if merged.len() > self.merged.len() { self.fault_of(&merged)? } else { None };
        worktree.go_back_to(if fault.is_some() { &before } else { "HEAD" })?;
        match (fault, branches) {
            (None, _) => {
                self.merged = merged;
                self.left_out.extend(left_out);
            }
            (Some(why), [only]) => self.left_out.push(LeftOut { name: only.task.name().into(), why }),
            (Some(_), _) => {
                let (first, second) = branches.split_at(branches.len() / 2);
                self.add(first)?;
                self.add(second)?;
            }
        }
        Ok(())
    }

    /// Says what is broken in the merged branches, if anything. What passed on any branch must pass on all together.
    fn fault_of(&self, merged: &[Branch]) -> Result<Option<String>> {
        let worktree = &self.trial.worktree;
        if let Err(error) = worktree.set_up() {
            return if worktree.cutoff.reached().is_some() { Err(error) } else { Ok(Some(format!("{error:#}"))) };
        }
        let was_mended = |finding: &Finding| {
            finding.rule == "old_failure"
                && merged.iter().any(|branch| branch.delivery.proofs.contains(&finding.subject))
        };
        let mut tried = Vec::new();
        for Branch { task, accepted, .. } in merged.iter().rev() {
            let key = (&task.contract, &task.arguments);
            if tried.contains(&key) {
                continue;
            }
            tried.extend(accepted.is_none().then_some(key));
            let checks = self.trial.try_whether_it_works(task, Some(self.base), *accepted)?;
            if let Some(check) = checks.iter().find(|check| is_broken(check) || check.findings.iter().any(was_mended)) {
                return Ok(Some(format!(
                    "it breaks the check \"{}\" of the task {}: {}",
                    check.result.name,
                    task.name(),
                    check.found
                )));
            }
        }
        Ok(None)
    }
}
