//! Represents a version of the files as an overlay on the user's tree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::core::record::sha256_hex;
use crate::work::tree::{Content, StoredFile};

#[derive(Clone)]
pub enum FileContent {
    Absent,
    Stored(StoredFile),
    Text(String),
}

impl FileContent {
    pub fn bytes(&self, kept: &Path) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Absent => Ok(None),
            Self::Stored(file) => file.read(kept).map(Some),
            Self::Text(text) => Ok(Some(text.clone().into())),
        }
    }

    pub fn content(&self) -> Content {
        match self {
            Self::Absent => None,
            Self::Stored(file) => Some(file.blob.clone()),
            Self::Text(text) => Some(sha256_hex(text).into()),
        }
    }
}

/// The files that differ from the user's tree, keyed by absolute path.
pub type Version = BTreeMap<PathBuf, FileContent>;

pub fn without(files: impl IntoIterator<Item = PathBuf>) -> Version {
    files.into_iter().map(|file| (file, FileContent::Absent)).collect()
}
