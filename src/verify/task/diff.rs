//! A task's work as a unified diff against its baseline.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use similar::TextDiff;

use super::folder::TaskFolder;
use crate::work::baseline::CheckedFolder;
use crate::work::tree::{Change, Changes};

/// The size of the largest file whose lines are shown.
const MAX_BYTES: usize = 4 << 20;

/// Returns the diff from the baseline of the session's latest task to the current files.
pub fn task_diff(folder: &TaskFolder, is_wanted: impl Fn(&Path) -> bool) -> Result<String> {
    let task = folder
        .latest_task()
        .context("the session has had no contract, so donewatch did not record where its work began")?;
    let (baseline, place) =
        (folder.baseline(&task).context("the record of the files before the work is lost")?, folder.place(&task.root));
    Ok(diff_of(&baseline.observe(&place, &task.contract()?.watched_files()).changes?, &place, is_wanted))
}

pub fn diff_of(changes: &Changes, place: &CheckedFolder, is_wanted: impl Fn(&Path) -> bool) -> String {
    let files = changes.files.iter().filter(|(path, change)| !change.clues.is_rewritten_by_checks && is_wanted(path));
    files.map(|(path, change)| of_file(path, change, &place.root, &place.kept())).collect()
}

fn of_file(path: &Path, change: &Change, root: &Path, kept: &Path) -> String {
    let (name, file) = (path.display(), root.join(path));
    let Ok(old) = change.before.as_ref().map(|it| it.read(kept)).transpose() else {
        return format!("{name} has changed. It had uncommitted edits at the start, which were not kept\n");
    };
    let is_readable = file.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_BYTES as u64);
    let new =
        if change.now.is_none() { Some(Vec::new()) } else { is_readable.then(|| std::fs::read(&file).ok()).flatten() };
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).ok().filter(|it| it.len() <= MAX_BYTES && !it.contains('\0'));
    let side = |exists: bool, side| if exists { format!("{side}/{name}") } else { "/dev/null".into() };
    let (before, after) = (side(old.is_some(), 'a'), side(change.now.is_some(), 'b'));
    match (text(old.unwrap_or_default()), new.and_then(text)) {
        (Some(old), Some(new)) if old != new => {
            let lines = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&old, &new);
            lines.unified_diff().header(&before, &after).to_string()
        }
        _ => format!("{name} has changed, and is empty, large or binary\n"),
    }
}
