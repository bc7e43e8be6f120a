//! A manifest lists paths, each with its content and mode. Whether a file has changed is a comparison of two manifests.
//! A stamp only tells whether it has been touched, which saves reading it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::core::record::{Millis, millis, sha256_hex};
use crate::platform::files::if_present;
use crate::platform::{ExactTime, Git, born_at, inode, mode, modified_at, now, touched_at, touched_exactly};
use crate::storage::config::StoredPath;

/// A file above this size is not read, since a prompt waits for the baseline. It is known by its size and time.
pub const LARGE_FILE: u64 = 32 << 20;
const LINK: &str = " link";
const ATTEMPTS: usize = 3;
const EXECUTABLE: &str = " executable";

/// What a path holds. It is stored as one text, in which the mode follows the id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Blob {
    /// For an ordinary file, this is the id that git would give it.
    pub id: String,
    pub is_executable: bool,
    /// Git has stored it as a link, whose content is its target.
    pub is_link: bool,
}

/// What a path holds, or `None` if there is no file.
pub type Content = Option<Blob>;
pub type Manifest = BTreeMap<StoredPath, Content>;

impl From<String> for Blob {
    fn from(text: String) -> Self {
        Self {
            is_executable: text.ends_with(EXECUTABLE),
            is_link: text.ends_with(LINK),
            id: text.trim_end_matches(EXECUTABLE).trim_end_matches(LINK).into(),
        }
    }
}

impl From<Blob> for String {
    fn from(blob: Blob) -> Self {
        blob.id
            + if blob.is_executable {
                EXECUTABLE
            } else if blob.is_link {
                LINK
            } else {
                ""
            }
    }
}

/// Whether the file was modified at or after `moment`. A future time does not count, since it dates from before the
/// clock was set back. A few seconds are allowed, since a file server's clock may be a little fast.
pub fn is_written_since(file: &fs::Metadata, moment: Millis) -> bool {
    (moment..now().wall + 5_000).contains(&modified_at(file))
}

pub fn contents<'a>(git: &Git, paths: impl IntoIterator<Item = &'a StoredPath>) -> Result<Manifest> {
    let paths: Vec<_> = paths.into_iter().collect();
    // This is retried because a file can disappear after it is examined and before git reads it.
    (1..ATTEMPTS).fold(read(git, &paths), |result, _| result.or_else(|_| read(git, &paths)))
}

fn read(git: &Git, paths: &[&StoredPath]) -> Result<Manifest> {
    let (mut contents, mut ordinary) = (BTreeMap::new(), Vec::new());
    for &path in paths {
        let place = git.root.join(path);
        let content = match if_present(fs_err::symlink_metadata(&place))? {
            None => None,
            Some(file) if file.is_dir() => place.join(".git").exists().then(|| "repository".into()),
            Some(file) if file.is_symlink() => {
                Some(format!("link {}", sha256_hex(fs_err::read_link(&place)?.as_os_str().as_encoded_bytes())))
            }
            Some(file) if file.is_file() && file.len() <= LARGE_FILE && File::open(&place).is_ok() => {
                ordinary.push((path, mode(&file) & 0o100 != 0));
                continue;
            }
            Some(file) => Some(format!("unread {} {}", file.len(), modified_at(&file))),
        };
        contents.insert(path.clone(), content.map(Blob::from));
    }
    if !ordinary.is_empty() {
        let input = ordinary.iter().flat_map(|(path, _)| quoted(path)).collect();
        let (_, output) = git.ask(&["-c", "core.safecrlf=false", "hash-object", "--stdin-paths"], input)?;
        let ids: Vec<_> = String::from_utf8_lossy(&output).lines().map(str::to_owned).collect();
        ensure!(ids.len() == ordinary.len(), "git could not read every changed file in {}", git.root.display());
        for ((path, is_executable), id) in ordinary.into_iter().zip(ids) {
            contents.insert(path.clone(), Some(Blob { id, is_executable, is_link: false }));
        }
    }
    Ok(contents)
}

/// Returns a stored file's content as a checkout would write it at `path`.
pub fn smudged(git: &Git, path: &Path, id: &str) -> Result<Vec<u8>> {
    let option = OsString::from_iter(["--path=".as_ref(), path.as_os_str()]);
    git.bytes(&["cat-file".into(), "--filters".into(), option, id.into()])
}

/// `--stdin-paths` has no `-z`, but reads C quoting, which can spell any name.
fn quoted(path: &StoredPath) -> Vec<u8> {
    let octal = |&byte: &u8| [b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)];
    [b'"'].into_iter().chain(path.as_os_str().as_encoded_bytes().iter().flat_map(octal)).chain(*b"\"\n").collect()
}

/// Files are stamped by a clock that lags by up to this much.
pub const CLOCK_TICK: Millis = 10;

/// A file's metadata that differs after every write, even a write that restores the size and the modification time.
#[derive(Debug, Clone, Copy, PartialEq, Hash, Serialize, Deserialize)]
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

/// Returns the time of the file's latest change. For a removed file, it uses the nearest folder that still exists.
pub fn last_change(path: &Path) -> Millis {
    path.ancestors().find_map(|path| path.symlink_metadata().ok()).as_ref().map_or(0, touched_at)
}

/// Returns when the file was created, or the time of its latest change if the file system does not record that.
pub fn made_at(path: &Path) -> Option<Millis> {
    let born = born_at(path).and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map(millis);
    born.or_else(|| path.symlink_metadata().ok().as_ref().map(touched_at))
}
