//! Chooses the task of a piece of work: the one that its prompt names, else `DONEWATCH_TASK`, else `default`.

use super::sources::ContractFolders;
use super::task_ref::{TASK_PREFIX, TaskRef};
use crate::core::record::DEFAULT_TASK;
use crate::storage::config::variable;

pub struct TaskChoice {
    pub task: TaskRef,
    /// Whether the task was chosen because neither the prompt nor `DONEWATCH_TASK` named one.
    pub is_default: bool,
}

/// Chooses the task. Pass an empty `in_prompt` if there is no prompt, or if only the implied task is wanted.
pub fn choose_task(in_prompt: &[TaskRef], folders: &ContractFolders) -> Option<TaskChoice> {
    let named = meant_by_prompt(in_prompt, folders).cloned().or_else(from_environment);
    let is_default = named.is_none();
    let task = named.or_else(|| folders.has(DEFAULT_TASK).then(|| TaskRef::of(DEFAULT_TASK)))?;
    (!is_no_task(&task, folders)).then_some(TaskChoice { task, is_default })
}

/// Returns whether this is `done:none`, which turns the checks off unless a contract has that name.
pub fn is_no_task(task_ref: &TaskRef, folders: &ContractFolders) -> bool {
    task_ref.task.eq_ignore_ascii_case("none") && folders.spelling(&task_ref.task).is_none()
}

/// Returns whether `task_ref` names an existing contract, holds a command, or is `done:none`.
pub fn is_known(task_ref: &TaskRef, folders: &ContractFolders) -> bool {
    task_ref.command.is_some() || folders.spelling(&task_ref.task).is_some() || is_no_task(task_ref, folders)
}

/// Picks the reference that the user most likely meant. A known one wins, since pasted code can hold a `done:true`.
pub fn meant_by_prompt<'a>(all: &'a [TaskRef], folders: &ContractFolders) -> Option<&'a TaskRef> {
    let unquoted = all.iter().filter(|it| it.markup.can_bind());
    unquoted.min_by_key(|it| (!is_known(it, folders), it.markup, it.command.is_some()))
}

/// Reads the task from `DONEWATCH_TASK`, which may carry arguments too.
fn from_environment() -> Option<TaskRef> {
    let value = variable("DONEWATCH_TASK")?.to_string_lossy().into_owned();
    let text = value.trim();
    Some(TaskRef::at_start_of(text.strip_prefix(TASK_PREFIX).unwrap_or(text)).unwrap_or_else(|| TaskRef::of(text)))
}
