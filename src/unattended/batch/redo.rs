//! Tells whether a task's work still matches the batch's file, and sets aside work that does not.

use anyhow::Result;
use serde_json::json;

use super::plan::{Plan, PlannedTask};
use crate::core::words::listed_if_any;
use crate::storage::journal::{Store, key_or_create};
use crate::verify::task::TaskRecord;

/// A commit that a task starts from.
pub struct StartingPoint {
    /// The branch that the commit comes from, or "HEAD".
    pub name: String,
    pub commit: String,
    /// The commit that was verified, if this point comes from a task in the `after` list.
    pub verified: Option<String>,
}

impl StartingPoint {
    pub fn today(commit: &str) -> Self {
        Self { name: "HEAD".into(), commit: commit.into(), verified: None }
    }
}

/// Returns keyed hashes of the task's prompt and of its checks.
pub fn hashes_of(store: &Store, task: &PlannedTask) -> Result<(String, Option<String>)> {
    let (key, checks) =
        (key_or_create(store)?, json!([task.contract.meaning(), task.arguments, task.keys.needs_change]));
    Ok((const_hex::encode(key.digest(&task.prompt)), Some(const_hex::encode(key.digest(&checks.to_string())))))
}

/// Returns why the task must run again from the start, if it must.
/// A new prompt or new checks restart only delivered work: unfinished work goes on under them.
pub fn what_has_changed(
    plan: &Plan,
    store: &Store,
    task: &PlannedTask,
    record: &TaskRecord,
    from: &[StartingPoint],
) -> Result<Option<String>> {
    let (Some((start, _)), (request, checks)) = (&record.start, hashes_of(store, task)?) else { return Ok(None) };
    let has = |commit: &String| {
        plan.git().answer(&["merge-base", "--is-ancestor", commit, start]).is_ok_and(|answer| answer.is_some())
    };
    let redone =
        from.iter().find(|point| point.verified.as_ref().is_some_and(|verified| !has(verified) && !has(&point.commit)));
    Ok(match (redone, record.delivery()) {
        (Some(point), _) => Some(format!("{} has changed since this task started from it", point.name)),
        (_, Some(_)) if record.request != request => Some("its prompt has changed".into()),
        (_, Some(_)) if record.checks.is_some() && record.checks != checks => Some("its checks have changed".into()),
        _ => None,
    })
}

/// Gives the task's branch and worktree other names, so that nothing is lost. Returns what to tell the user.
pub fn set_aside(plan: &Plan, task: &str, record: &TaskRecord) -> Result<String> {
    let (git, mark, mut kept) = (plan.git(), format!("@{:04x}", getrandom::u32()? >> 16), Vec::new());
    if plan.tip(task)?.is_some() {
        kept.push(plan.branch(task) + &mark);
        git.text(&["branch", "--move", &plan.branch(task), &kept[0]])?;
    }
    if let Some(top) = record.worktree.as_ref().filter(|top| top.exists()) {
        let place = top.with_file_name(format!("{}{mark}", top.file_name().unwrap_or_default().display()));
        fs_err::rename(&**top, &place)?;
        git.bytes(&["worktree".as_ref(), "repair".as_ref(), place.as_os_str()])?;
        kept.push(place.display().to_string());
    }
    Ok(listed_if_any(kept).map(|places| format!("The earlier work is in {places}")).unwrap_or_default())
}
