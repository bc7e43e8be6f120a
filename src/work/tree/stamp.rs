//! What the file system says of a file's latest change.

use std::fs::Metadata;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::core::record::Millis;
use crate::platform::{ExactTime, inode, touched_at, touched_exactly};

/// Files are stamped by a clock that lags by up to this much.
pub const CLOCK_TICK: Millis = 10;

/// Differs after every write, even one that puts back the size and the time of writing.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct FileStamp {
    touched: ExactTime,
    pub(super) size: u64,
    inode: u64,
}

impl FileStamp {
    pub fn of(file: &Metadata) -> Self {
        Self { touched: touched_exactly(file), size: file.len(), inode: inode(file) }
    }

    pub fn at(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().as_ref().map(Self::of)
    }
}

/// The stamp of the file's latest change. Of a removal, only its folder's is left.
pub fn last_change(path: &Path) -> Millis {
    path.ancestors().find_map(|path| path.symlink_metadata().ok()).as_ref().map_or(0, touched_at)
}
