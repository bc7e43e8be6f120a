//! Finds the lines that the work added. For a file that was dirty at the start, only the hashes of its lines are kept.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::changes::Change;
use super::line_hashes::{Earlier, LineHash, hash, lines_of, read_if_text};
use crate::storage::config::StoredPath;

/// The time limit for the diff of one file. After it the diff is coarser, and may report a moved line as added.
const PATIENCE: Duration = Duration::from_secs(2);

/// Calls `visit` with each added line, its file and its number. A file that was moved adds only the lines that are new.
pub fn added_lines(
    root: &Path,
    changes: &[(&StoredPath, &Change)],
    mut visit: impl FnMut(&Path, &Change, usize, &[u8]),
) -> Result<()> {
    let removed = changes.iter().filter(|(_, change)| change.now.is_none());
    let mut removed = removed.map(|(_, change)| change.earlier.hashes()).collect::<Result<Vec<_>>>()?;
    for (path, change) in changes {
        let Some(text) = read_if_text(&root.join(path))? else { continue };
        let lines: Vec<_> = lines_of(&text).collect();
        let now: Vec<_> = lines.iter().copied().map(hash).collect();
        let earlier = match change.earlier {
            Earlier::Nothing => take_origin(&mut removed, &now),
            _ => change.earlier.hashes()?,
        };
        let steps = capture_diff_slices_deadline(Algorithm::Myers, &earlier, &now, Some(Instant::now() + PATIENCE));
        for index in steps.iter().filter(|step| step.tag() != DiffTag::Equal).flat_map(|step| step.new_range()) {
            visit(path, change, index + 1, lines[index]);
        }
    }
    Ok(())
}

/// Takes the removed file that shares the most lines with a new file, if they share at least half of the longer one.
fn take_origin(removed: &mut Vec<Vec<LineHash>>, now: &[LineHash]) -> Vec<LineHash> {
    let kept: HashSet<_> = now.iter().collect();
    let shared = |old: &Vec<LineHash>| old.iter().filter(|line| kept.contains(line)).count();
    let best = removed.iter().map(shared).enumerate().max_by_key(|(_, shared)| *shared);
    match best.filter(|&(index, shared)| shared * 2 >= now.len().max(removed[index].len())) {
        Some((index, _)) => removed.swap_remove(index),
        None => Vec::new(),
    }
}
