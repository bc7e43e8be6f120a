//! Names what a path holds, so that it can be compared with a commit or with what it held earlier.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::core::record::{Millis, sha256_hex};
use crate::platform::files::if_present;
use crate::platform::{Git, modified_at, now};
use crate::storage::config::StoredPath;

/// A larger file is known by its size and time, since a prompt waits for the baseline.
pub const LARGE_FILE: u64 = 32 << 20;
const ATTEMPTS: usize = 3;

/// None for no file. For an ordinary file, the id that git would give it.
pub type Content = Option<String>;

/// A time that lies ahead is from before the clock was set back. A file server's clock may be a little fast.
pub fn is_written_since(file: &fs::Metadata, moment: Millis) -> bool {
    (moment..now().wall + 5_000).contains(&modified_at(file))
}

pub fn contents<'a>(
    git: &Git,
    paths: impl IntoIterator<Item = &'a StoredPath>,
) -> Result<BTreeMap<StoredPath, Content>> {
    let paths: Vec<_> = paths.into_iter().collect();
    // A file can go between the look at it and git's reading of it.
    (1..ATTEMPTS).fold(read(git, &paths), |result, _| result.or_else(|_| read(git, &paths)))
}

fn read(git: &Git, paths: &[&StoredPath]) -> Result<BTreeMap<StoredPath, Content>> {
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
                ordinary.push(path);
                continue;
            }
            Some(file) => Some(format!("unread {} {}", file.len(), modified_at(&file))),
        };
        contents.insert(path.clone(), content);
    }
    if !ordinary.is_empty() {
        let input = ordinary.iter().flat_map(|path| quoted(path)).collect();
        let (_, output) = git.ask(&["-c", "core.safecrlf=false", "hash-object", "--stdin-paths"], input)?;
        let ids: Vec<_> = String::from_utf8_lossy(&output).lines().map(|id| Some(id.to_owned())).collect();
        ensure!(ids.len() == ordinary.len(), "git could not read every changed file in {}", git.root.display());
        contents.extend(ordinary.into_iter().cloned().zip(ids));
    }
    Ok(contents)
}

/// A stored file as a checkout would write it at `path`.
pub fn smudged(git: &Git, path: &Path, id: &str) -> Result<Vec<u8>> {
    let option = OsString::from_iter(["--path=".as_ref(), path.as_os_str()]);
    git.bytes(&["cat-file".into(), "--filters".into(), option, id.into()])
}

/// `--stdin-paths` has no `-z`, but reads C quoting, which can spell any name.
fn quoted(path: &StoredPath) -> Vec<u8> {
    let octal: String = path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
    format!("\"{octal}\"\n").into_bytes()
}
