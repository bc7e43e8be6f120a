//! Runs the tasks of a file, several at once. Each starts when the tasks in its `after` list are complete.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};

use super::plan::PlannedTask;
use super::redo::StartingPoint;
use super::task_run::{Batch, obstacle};
use super::trial::Trial;
use crate::verify::task::{Obstacle, TaskStage, TaskState};
use crate::view::BatchSummary;

const POLL: Duration = Duration::from_millis(20);

/// Runs the batch's tasks. If `only` names some tasks, the others are left alone.
pub fn run_tasks(batch: &Batch, only: &[String]) -> Result<BatchSummary> {
    let plan = batch.plan;
    only.iter().try_for_each(|name| plan.task(name).map(drop))?;
    let wanted: Vec<_> = plan.tasks.iter().filter(|task| only.is_empty() || only.contains(&task.keys.name)).collect();
    wanted.iter().try_for_each(|task| check_against_the_past(batch, task))?;
    let base = batch.record_tasks(|names| *names = plan.tasks.iter().map(|task| task.name().into()).collect())?;
    // This maps each task that is not over to whether it is running.
    let open = Mutex::new(BTreeMap::from_iter(wanted.iter().map(|task| (task.name(), false))));
    let open = || open.lock().expect("a panic ends the program");
    let work = || -> Result<()> {
        while !open().is_empty() {
            let mut states = open();
            let mut free = wanted.iter().filter(|task| {
                states.get(task.name()) == Some(&false)
                    && task.keys.after.iter().all(|it| !states.contains_key(it.as_str()))
            });
            // Another start of the batch may hold the task's lock.
            let taken = free.find_map(|task| Some(batch.try_lock(task.name()).transpose()?.map(|lock| (task, lock))));
            let Some((task, _lock)) = taken.transpose()? else {
                if batch.cutoff.reached().is_some() && !states.values().any(|is_running| *is_running) {
                    states.clear();
                }
                drop(states);
                thread::sleep(POLL);
                continue;
            };
            states.insert(task.name(), true);
            drop(states);
            let went = run_task_once(batch, task, &base);
            open().remove(task.name());
            went?;
        }
        Ok(())
    };
    batch.in_parallel(wanted.len(), &work)?;
    batch.summary(wanted.iter().map(|task| task.name().into()).collect())
}

impl Batch<'_> {
    pub(super) fn in_parallel(&self, most: usize, work: &(dyn Fn() -> Result<()> + Sync)) -> Result<()> {
        let count = self.plan.keys.parallel.map_or(1, |it| it.get() as usize).min(most);
        thread::scope(|scope| {
            let workers: Vec<_> =
                (0..count).map(|_| scope.spawn(|| work().inspect_err(|_| self.cutoff.call_off()))).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("a panic ends the program"))
        })
    }
}

/// Runs the task, unless another start of the batch has tried it since this start began.
fn run_task_once(batch: &Batch, task: &PlannedTask, base: &str) -> Result<()> {
    let record = batch.folder.task(task.name())?;
    let was_passed_over =
        matches!(record.stage, TaskStage::Hindered { obstacle } if obstacle.state != TaskState::Error);
    if record.ended_at.is_none_or(|at| at < batch.began) || was_passed_over {
        batch.run_task(task, starting_points(batch, task, base)?)?;
    }
    Ok(())
}

fn check_against_the_past(batch: &Batch, task: &PlannedTask) -> Result<()> {
    let name = task.name();
    // This is looked at before the record, since another start records a task before it makes its branch or folder.
    let in_the_way = batch.in_the_way(name)?;
    let record = batch.record_of(name)?;
    if let Some(cause) = in_the_way.filter(|_| record.worktree.is_none()) {
        bail!(cause);
    }
    Ok(())
}

/// Returns the commits that a task starts from: those of the tasks in its `after` list, and then `base`.
fn starting_points(batch: &Batch, task: &PlannedTask, base: &str) -> Result<Result<Vec<StartingPoint>, Obstacle>> {
    let (plan, mut points) = (batch.plan, Vec::new());
    for name in &task.keys.after {
        let (record, branch) = (batch.record_of(name)?, plan.branch(name));
        let skipped = |why: &str| {
            Ok(Err(obstacle(TaskState::Skipped, format!("this task starts from {name}, which is not complete{why}"))))
        };
        let (commit, verified) = match (record.delivery(), &record.worktree) {
            (Some(done), _) => (plan.tip(name)?.unwrap_or(done.commit.clone()), done.commit.clone()),
            // With --only, another machine may have run the earlier task and pushed its branch.
            (None, None) if record.ended_at.is_none() => {
                let Some(tip) = plan.tip(name)?.or(plan.git().commit(&format!("refs/remotes/origin/{branch}"))?) else {
                    return skipped("");
                };
                let trial = Trial::at(plan, &batch.reader.store, &batch.cutoff, &tip)?;
                if let Some(check) = trial.fault_of_a_foreign_branch(plan.task(name)?, base)? {
                    return skipped(&format!(
                        ": on its branch, \"{}\" does not pass: {}",
                        check.result.name, check.found
                    ));
                }
                (tip.clone(), tip)
            }
            _ => return skipped(""),
        };
        points.push(StartingPoint { name: branch, commit, verified: Some(verified) });
    }
    points.push(StartingPoint::today(base));
    Ok(Ok(points))
}
