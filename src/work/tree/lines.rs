//! Finds the lines that the work added. Of a file that was dirty already, only hashes of lines are kept.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::changes::Change;
use super::line_hashes::{Earlier, LineHash, hash, lines_of, read_if_text};
use crate::storage::config::StoredPath;

/// Past this, the diff of a file is coarser: it may call a line added that only moved.
const PATIENCE: Duration = Duration::from_secs(2);

/// Shows each added line to `visit`, with its file and its number. A file that was moved adds only what is new in it.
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

/// The removed file that a new one shares the most lines with, if that is at least half of them.
fn take_origin(removed: &mut Vec<Vec<LineHash>>, now: &[LineHash]) -> Vec<LineHash> {
    let kept: HashSet<_> = now.iter().collect();
    let shared = |old: &Vec<LineHash>| old.iter().filter(|line| kept.contains(line)).count();
    let best = removed.iter().map(shared).enumerate().max_by_key(|(_, shared)| *shared);
    match best.filter(|&(index, shared)| shared * 2 >= now.len().max(removed[index].len())) {
        Some((index, _)) => removed.swap_remove(index),
        None => Vec::new(),
    }
}
