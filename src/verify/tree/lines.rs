//! Finds the lines that the work added. Of a file that was dirty already, only hashes of lines are kept.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::content::smudged;
use super::{Change, LARGE_FILE};
use crate::config::StoredPath;
use crate::process::Git;

/// Past this, the diff of a file is coarser: it may call a line added that only moved.
const PATIENCE: Duration = Duration::from_secs(2);

pub type LineHash = u32;

/// Where a changed file's earlier lines are.
#[derive(Debug, Clone)]
pub(super) enum Earlier {
    Nothing,
    Lines(Vec<LineHash>),
    Blob(Git, StoredPath, String),
}

impl Earlier {
    fn hashes(&self) -> Result<Vec<LineHash>> {
        Ok(match self {
            Self::Nothing => Vec::new(),
            Self::Lines(lines) => lines.clone(),
            Self::Blob(git, path, id) => lines_of(&smudged(git, path, id)?).map(hash).collect(),
        })
    }
}

fn lines_of(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let text = text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text);
    let lines = text.split_inclusive(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\n").unwrap_or(line));
    lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line))
}

/// A line of JSON gains a comma when another is put below it, which does not make it new.
fn hash(line: &[u8]) -> LineHash {
    let is_member = line.trim_ascii_start().starts_with(b"\"");
    let digest = Sha256::digest(line.strip_suffix(b",").filter(|_| is_member).unwrap_or(line));
    LineHash::from_be_bytes(std::array::from_fn(|index| digest[index]))
}

/// None for all but a text file, told from a binary one as git does it.
fn read_text(path: &Path) -> Result<Option<Vec<u8>>> {
    let Some(file) = fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file) else { return Ok(None) };
    ensure!(file.len() <= LARGE_FILE, "{} is over the limit of 32 MiB: exclude it in `paths`", path.display());
    Ok(Some(fs_err::read(path)?).filter(|text| !text.iter().take(8000).any(|byte| *byte == 0)))
}

pub(super) fn hashed_lines(path: &Path) -> Option<Vec<LineHash>> {
    Some(lines_of(&read_text(path).ok()??).map(hash).collect())
}

/// Shows each added line to `visit`, with its file and its number. A file that was moved adds only what is new in it.
pub fn added_lines(
    root: &Path,
    changes: &[(&StoredPath, &Change)],
    mut visit: impl FnMut(&Path, &Change, usize, &[u8]),
) -> Result<()> {
    let removed = changes.iter().filter(|(_, change)| change.now.is_none());
    let mut removed = removed.map(|(_, change)| change.earlier.hashes()).collect::<Result<Vec<_>>>()?;
    for (path, change) in changes {
        let Some(text) = read_text(&root.join(path))? else { continue };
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
