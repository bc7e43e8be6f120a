//! Reads the content that a file had at the start: from git, or from a copy in the task folder if it was dirty then.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};

use super::manifest::{Blob, Content, Manifest, smudged};
use crate::platform::Git;
use crate::platform::files::{create_folder, if_present, names_in};
use crate::storage::config::StoredPath;

/// The space for copies of all the dirty files of one baseline. The smallest files are copied first.
pub(super) const ROOM: u64 = 16 << 20;
/// Each file counts as at least this size, which limits their number, since a prompt waits for each copy.
pub(super) const LEAST_SIZE: u64 = 16 << 10;

#[derive(Debug, Clone)]
pub struct StoredFile {
    pub git: Git,
    pub path: StoredPath,
    pub blob: Blob,
}

impl StoredFile {
    pub fn read(&self, kept: &Path) -> Result<Vec<u8>> {
        if_present(fs_err::read(kept.join(&self.blob.id)))?
            .map_or_else(|| smudged(&self.git, &self.path, &self.blob.id), Ok)
            .ok()
            .with_context(|| {
                format!(
                    "{} had uncommitted content at the start, which is not kept: the limit is 16 MiB and 1,024 files, \
                     and an untracked file's copy goes when its session ends. Commit or ignore such files before a task",
                    self.path.display()
                )
            })
    }
}

pub fn keep(root: &Path, files: &Manifest, kept: &Path) -> io::Result<()> {
    let sized = |(path, content): (&StoredPath, &Content)| {
        let file = root.join(path).symlink_metadata().ok().filter(|it| it.is_file())?;
        Some((file.len().max(LEAST_SIZE), root.join(path), kept.join(&content.as_ref()?.id)))
    };
    let (mut all, mut used): (Vec<_>, _) = (files.iter().filter_map(sized).collect(), 0);
    all.sort();
    for (size, file, copy) in all {
        used += size;
        if used > ROOM {
            break;
        } else if let (false, Ok(bytes)) = (copy.exists(), std::fs::read(file)) {
            create_folder(kept)?;
            crate::platform::files::replace(&copy, &bytes)?;
        }
    }
    Ok(())
}

pub fn forget_all_but(ids: &BTreeSet<&str>, kept: &Path) -> io::Result<()> {
    let others = names_in(kept)?.into_iter().filter(|name| !ids.contains(name.as_str()));
    others.into_iter().try_for_each(|name| if_present(fs_err::remove_file(kept.join(name))).map(drop))
}
