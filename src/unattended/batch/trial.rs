//! Runs the checks of tasks with no client, to see whether they can run and whether code works.

use anyhow::{Context, Result, ensure};

use super::plan::{Plan, PlannedTask};
use super::worktree::Worktree;
use crate::core::record::{CheckOutcome, Doubt};
use crate::core::words::listed;
use crate::storage::journal::{Lock, Store};
use crate::unattended::run::Cutoff;
use crate::verify::check::RunOptions;
use crate::verify::judge::judge_work_tree;
use crate::verify::task::{BatchFolder, CheckReport};

pub(super) struct Trial<'a> {
    pub store: &'a Store,
    pub worktree: Worktree<'a>,
    pub cutoff: &'a Cutoff,
    _lock: Lock,
}

impl<'a> Trial<'a> {
    /// In a worktree that is removed again. No task can have its name.
    pub fn at(plan: &'a Plan, store: &'a Store, cutoff: &'a Cutoff, commit: &str) -> Result<Self> {
        let name = BatchFolder::of(store, &plan.tree.repository, &plan.name).lock_name("/trial");
        let lock = store.locks().lock_any(&[name], &|| cutoff.reached().is_some())?;
        let _lock = lock.context("it was interrupted")?;
        let mut worktree = Worktree::at(plan, store, plan.worktrees.join(format!("{}@trial", plan.name)));
        worktree.make(commit, None)?;
        worktree.top = fs_err::canonicalize(&worktree.top)?;
        Ok(Self { store, worktree, cutoff, _lock })
    }

    pub fn set_up(&self) -> Result<()> {
        self.worktree.set_up(&|| self.cutoff.reached().is_some())
    }

    /// Of its commands and tests, less those that are `left_out`. A review is no matter here.
    pub fn not_passed(
        &self,
        task: &PlannedTask,
        base: Option<&str>,
        left_out: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<CheckReport>> {
        let mut contract = task.contract()?;
        contract.checks.retain_mut(|check| check.spec.ask_only_if_it_works() && !left_out(&check.name));
        let is_cancelled = &|| self.cutoff.reached().is_some();
        let options = RunOptions { is_cancelled, ..RunOptions::by_hand(self.store, &task.arguments) };
        let mut checks = judge_work_tree(&contract, &self.worktree.root(), base, options)?.checks;
        ensure!(!is_cancelled(), "it was interrupted");
        checks.retain(|it| {
            it.result.result != CheckOutcome::Passed
                && !matches!(it.result.doubt, Some(Doubt::NeedsReview | Doubt::Unchecked))
        });
        Ok(checks)
    }
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        let _ = self.worktree.remove();
    }
}

/// Tells the plan, and what `setup` and the checks do today. Returns whether all could run.
pub fn dry_run(plan: &Plan, store: &Store, cutoff: &Cutoff, tell: &dyn Fn(&str)) -> Result<bool> {
    tell(&format!("{} at a time, in {}:", plan.keys.parallel.map_or(1, |it| it.get()), plan.worktrees.display()));
    for task in &plan.tasks {
        let after =
            if task.keys.after.is_empty() { String::new() } else { format!(", after {}", listed(&task.keys.after)) };
        let checks = if task.keys.check.is_empty() {
            format!("the contract {}", task.contract.task)
        } else {
            task.keys.check.join(" and ")
        };
        tell(&format!("  {}{after}, checked by {checks}", plan.branch(task.name())));
    }
    let trial = Trial::at(plan, store, cutoff, &plan.git().text(&["rev-parse", "HEAD"])?)?;
    if let Err(error) = trial.set_up() {
        tell(&format!("{error:#}"));
        return Ok(false);
    }
    let mut can_run = true;
    for (place, task) in plan.tasks.iter().enumerate() {
        if plan.tasks[..place]
            .iter()
            .any(|other| (&other.contract, &other.arguments) == (&task.contract, &task.arguments))
        {
            continue;
        }
        for CheckReport { result, found, .. } in trial.not_passed(task, None, &|_| false)? {
            let is_an_error = result.result == CheckOutcome::Error;
            can_run &= !is_an_error;
            let verb = if is_an_error { "cannot run" } else { "runs, and does not pass yet" };
            tell(&format!("{}: \"{}\" {verb}: {found}", task.name(), result.name));
        }
    }
    tell(if can_run { "All checks can run." } else { "Put that right before the batch starts." });
    Ok(can_run)
}
