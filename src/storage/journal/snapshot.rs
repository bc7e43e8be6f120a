//! Saves a reader's state part of the way through a long journal, so that the next reader reads only the rest.
//! `snapshots/<id>.<kind>` can be deleted at any time. A snapshot from another build or another journal is ignored.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::core::record::{SessionId, sha256_hex};
use crate::platform::files::{if_present, read_json, write_json};
use crate::platform::{inode, modified_at, sibling};

/// A snapshot is written once this much of a journal has been read since the last.
pub(super) const EVERY: u64 = 8 << 10;
const COMPARED: u64 = 1 << 10;

#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum SnapshotKind {
    State,
    ToolCalls,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    origin: String,
    offset: u64,
    content: T,
}

/// The snapshots in the folder at this path.
pub struct Snapshots(pub(super) PathBuf);

/// Returns a fingerprint of this build and of the journal up to `offset`. The hook gets the same one as `donewatch`.
fn origin(journal: &Path, offset: u64) -> io::Result<String> {
    static PROGRAM: LazyLock<Option<Metadata>> = LazyLock::new(|| sibling("donewatch").ok()?.metadata().ok());
    let (program, mut file) = (PROGRAM.as_ref().ok_or(io::ErrorKind::NotFound)?, File::open(journal)?);
    let mut end = Vec::with_capacity(COMPARED as usize);
    let (number, start) = (inode(&file.metadata()?), file.seek(SeekFrom::Start(offset.saturating_sub(COMPARED)))?);
    file.take(offset - start).read_to_end(&mut end)?;
    Ok(format!("{} {} {number} {}", program.len(), modified_at(program), sha256_hex(end)))
}

impl Snapshots {
    fn file(&self, id: SessionId, kind: SnapshotKind) -> PathBuf {
        self.0.join(format!("{id}.{kind}"))
    }

    pub(super) fn load<T: DeserializeOwned>(
        &self,
        id: SessionId,
        kind: SnapshotKind,
        journal: &Path,
    ) -> Option<(u64, T)> {
        let stored: Stored<T> = read_json(&self.file(id, kind)).ok()?;
        (origin(journal, stored.offset).ok()? == stored.origin).then_some((stored.offset, stored.content))
    }

    pub(super) fn save(&self, id: SessionId, kind: SnapshotKind, journal: &Path, offset: u64, content: impl Serialize) {
        let save = |origin| write_json(&self.file(id, kind), &Stored { origin, offset, content });
        // A failure is ignored, since a snapshot only saves time.
        let _ = origin(journal, offset).and_then(save);
    }

    pub(super) fn forget(&self, id: SessionId) -> io::Result<()> {
        let mut files = <SnapshotKind as strum::VariantArray>::VARIANTS.iter().map(|kind| self.file(id, *kind));
        files.try_for_each(|file| if_present(fs_err::remove_file(file)).map(drop))
    }
}
