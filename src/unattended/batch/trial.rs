//! Runs the checks of tasks with no client, to see whether they can run and whether code works.

use anyhow::{Context, Result, ensure};

use super::plan::{Plan, PlannedTask};
use super::worktree::Worktree;
use crate::core::record::{CheckOutcome, Doubt, Verdict};
use crate::core::words::listed;
use crate::platform::Git;
use crate::storage::journal::{Lock, Store};
use crate::unattended::run::Cutoff;
use crate::verify::check::RunOptions;
use crate::verify::judge::judge_work_tree;
use crate::verify::kinds::Contract;
use crate::verify::task::CheckReport;

pub(super) struct Trial<'a> {
    pub worktree: Worktree<'a>,
    _lock: Lock,
}

impl<'a> Trial<'a> {
    /// Makes a worktree at `commit`, which is removed on drop. Its name is one that no task can have.
    pub fn at(plan: &'a Plan, store: &'a Store, cutoff: &'a Cutoff, commit: &str) -> Result<Self> {
        let name = plan.folder(store).lock_name("/trial");
        let lock = store.locks().lock_any(&[name], &|| cutoff.reached().is_some())?;
        let _lock = lock.context("it was interrupted")?;
        let mut worktree = Worktree::at(plan, store, cutoff, plan.worktrees.join(format!("{}@trial", plan.name)));
        worktree.make(commit, None)?;
        worktree.top = fs_err::canonicalize(&worktree.top)?;
        Ok(Self { worktree, _lock })
    }

    /// Runs the task's commands and tests, and returns those that do not pass.
    /// A check that only needs a review is left out, as is one that a person has overruled in `accepted`.
    pub fn not_passed(
        &self,
        task: &PlannedTask,
        base: Option<&str>,
        accepted: Option<&Verdict>,
    ) -> Result<Vec<CheckReport>> {
        let mut checks = self.try_whether_it_works(task, base, accepted)?;
        checks.retain(is_broken);
        Ok(checks)
    }

    pub fn try_whether_it_works(
        &self,
        task: &PlannedTask,
        base: Option<&str>,
        accepted: Option<&Verdict>,
    ) -> Result<Vec<CheckReport>> {
        let is_overruled = |name: &str| {
            accepted.is_some_and(|verdict| {
                verdict.checks.iter().all(|check| check.name != name || check.result != CheckOutcome::Passed)
            })
        };
        let mut contract = task.contract()?;
        contract.checks.retain_mut(|check| check.spec.ask_only_if_it_works() && !is_overruled(&check.name));
        self.judge(task, &contract, base)
    }

    /// Checks a branch that another machine made, and returns the first check that does not pass.
    /// Checks of outputs that git ignores are skipped, since only that machine has those files.
    pub fn fault_of_a_foreign_branch(&self, task: &PlannedTask, base: &str) -> Result<Option<CheckReport>> {
        let (mut contract, git) = (task.contract()?, Git::at(&self.worktree.root()));
        let is_ignored =
            |output: &str| git.answer(&["check-ignore", "--", output]).is_ok_and(|answer| answer.is_some());
        contract.checks.retain(|check| !check.spec.needs().output.is_some_and(is_ignored));
        self.worktree.set_up()?;
        Ok(self
            .judge(task, &contract, Some(base))?
            .into_iter()
            .find(|check| check.result.result != CheckOutcome::Passed))
    }

    fn judge(&self, task: &PlannedTask, contract: &Contract, base: Option<&str>) -> Result<Vec<CheckReport>> {
        let Worktree { plan, store, cutoff, .. } = self.worktree;
        let (is_cancelled, shared) = (&|| cutoff.reached().is_some(), plan.folder(store).test_results());
        let options =
            RunOptions { is_cancelled, shared_results: Some(&shared), ..RunOptions::by_hand(store, &task.arguments) };
        let checks = judge_work_tree(contract, &self.worktree.root(), base, options)?.checks;
        ensure!(!is_cancelled(), "it was interrupted");
        Ok(checks)
    }
}

pub fn is_broken(check: &CheckReport) -> bool {
    check.result.result != CheckOutcome::Passed
        && !matches!(check.result.doubt, Some(Doubt::NeedsReview | Doubt::Unchecked))
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        let _ = self.worktree.remove();
    }
}

/// Reports the plan, and what `setup` and the checks do on the current HEAD. Returns whether all could run.
pub fn dry_run(plan: &Plan, store: &Store, cutoff: &Cutoff, tell: &dyn Fn(&str)) -> Result<bool> {
    tell(&format!(
        "These tasks will run, {} at a time, in worktrees under {}:",
        plan.keys.parallel.map_or(1, |it| it.get()),
        plan.worktrees.display()
    ));
    for task in &plan.tasks {
        let after =
            if task.keys.after.is_empty() { String::new() } else { format!(", after {}", listed(&task.keys.after)) };
        let checks = if task.keys.check.is_empty() {
            format!("the contract \"{}\"", task.contract.task)
        } else {
            task.keys.check.join(" and ")
        };
        tell(&format!("  {}{after}, checked by {checks}", plan.branch(task.name())));
    }
    let trial = Trial::at(plan, store, cutoff, &plan.git().text(&["rev-parse", "HEAD"])?)?;
    if let Err(error) = trial.worktree.set_up() {
        tell(&format!("{error:#}"));
        return Ok(false);
    }
    let unsigned = trial.worktree.obstacle_to_signing()?;
    let mut can_run = unsigned.is_none();
    if let Some(said) = unsigned {
        tell(&format!(
            "Git cannot sign a commit unattended. Its key may need a passphrase: {}",
            said.lines().next().unwrap_or_default()
        ));
    }
    for (place, task) in plan.tasks.iter().enumerate() {
        if plan.tasks[..place]
            .iter()
            .any(|other| (&other.contract, &other.arguments) == (&task.contract, &task.arguments))
        {
            continue;
        }
        for CheckReport { result, found, .. } in trial.not_passed(task, None, None)? {
            let is_an_error = result.result == CheckOutcome::Error;
            can_run &= !is_an_error;
            let verb = if is_an_error { "cannot run" } else { "can run, but does not pass yet" };
            tell(&format!("{}: the check \"{}\" {verb}: {found}", task.name(), result.name));
        }
    }
    tell(if can_run { "All checks can run." } else { "Fix that before you start the batch." });
    Ok(can_run)
}
