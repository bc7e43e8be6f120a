//! Manages Go's build cache for other versions. It reuses the entries that the user's test run has just used.
//!
//! A file `HASH-d` holds a product and is named by its content. A small file `HASH-a` says which step gave which product.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use walkdir::{DirEntry, WalkDir};

use crate::platform::symlink;
use crate::storage::config::{home_dir, variable};

/// The age up to which an entry counts as just used. Go renews an entry's time on use only once it is an hour old.
/// Missing an entry only costs a rebuild.
const RECENT: Duration = Duration::from_secs(2 * 3600);

fn users_cache() -> Option<PathBuf> {
    let in_home = ["Library/Caches", ".cache"].into_iter().filter_map(|caches| Some(home_dir().ok()?.join(caches)));
    let usual = variable("XDG_CACHE_HOME").map(PathBuf::from).into_iter().chain(in_home).map(|it| it.join("go-build"));
    variable("GOCACHE").map(PathBuf::from).into_iter().chain(usual).find(|cache| cache.is_dir())
}

fn entries(cache: &Path) -> impl Iterator<Item = DirEntry> {
    WalkDir::new(cache).min_depth(2).max_depth(2).into_iter().flatten()
}

pub fn borrow_builds(ours: &Path) -> io::Result<()> {
    // Links to entries that the user's cache has dropped are removed, since Go could not write through them.
    for entry in entries(ours).filter(|entry| entry.path_is_symlink() && !entry.path().exists()) {
        fs_err::remove_file(entry.path())?;
    }
    let Some(theirs) = users_cache() else { return Ok(()) };
    let is_recent = |entry: &DirEntry| {
        let used = entry.metadata().ok().and_then(|file| file.modified().ok());
        used.is_some_and(|time| time.elapsed().unwrap_or_default() < RECENT)
    };
    for entry in entries(&theirs).filter(is_recent) {
        let place = ours.join(entry.path().strip_prefix(&theirs).map_err(io::Error::other)?);
        if !place.exists() {
            fs_err::create_dir_all(place.with_file_name(""))?;
            match entry.file_name().as_encoded_bytes() {
                [.., b'-', b'd'] => symlink(entry.path(), place)?,
                [.., b'-', b'a'] => drop(fs_err::copy(entry.path(), place)?),
                _ => {}
            }
        }
    }
    Ok(())
}
