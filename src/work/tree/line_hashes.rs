//! The lines of a file, as hashes.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};

use super::kept::StoredFile;
use super::manifest::{LARGE_FILE, smudged};

pub type LineHash = u32;

/// Where a changed file's earlier lines are.
#[derive(Debug, Clone)]
pub(super) enum Earlier {
    Nothing,
    Lines(Vec<LineHash>),
    Stored(StoredFile),
}

impl Earlier {
    pub fn hashes(&self) -> Result<Vec<LineHash>> {
        Ok(match self {
            Self::Nothing => Vec::new(),
            Self::Lines(lines) => lines.clone(),
            Self::Stored(file) => lines_of(&smudged(&file.git, &file.path, &file.blob.id)?).map(hash).collect(),
        })
    }
}

pub fn lines_of(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let text = text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text);
    let lines = text.split_inclusive(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\n").unwrap_or(line));
    lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line))
}

/// Hashes a line, ignoring the comma after a JSON member. It gains one when another is added below, but is not new.
pub fn hash(line: &[u8]) -> LineHash {
    let is_member = line.trim_ascii_start().starts_with(b"\"");
    let digest = Sha256::digest(line.strip_suffix(b",").filter(|_| is_member).unwrap_or(line));
    LineHash::from_be_bytes(std::array::from_fn(|index| digest[index]))
}

pub(super) fn hashed_lines(path: &Path) -> Option<Vec<LineHash>> {
    Some(lines_of(&read_if_text(path).ok()??).map(hash).collect())
}

/// Reads a text file, or returns `None` for anything else. It tells text from binary data as git does.
pub fn read_if_text(path: &Path) -> Result<Option<Vec<u8>>> {
    let Some(file) = fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file) else { return Ok(None) };
    ensure!(file.len() <= LARGE_FILE, "{} is over the limit of 32 MiB: exclude it in `paths`", path.display());
    Ok(Some(fs_err::read(path)?).filter(|text| !text.iter().take(8000).any(|byte| *byte == 0)))
}
