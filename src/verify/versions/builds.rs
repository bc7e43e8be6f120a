//! Manages the compiler caches for other versions of the files. They are separate from the user's, whose builds would
//! trust their content. They outlast a verdict, since a full build of a large project takes far longer than its tests.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::copy::{lock_of, name_of};
use crate::platform::files::{create_folder, names_in, remove_all, replace};
use crate::platform::os_text;
use crate::storage::journal::Store;

const FOLDER: &str = "builds";
/// The name of the file that holds the work tree's path. It is rewritten at each use, so its time shows the last use.
const OWNER: &str = "tree";
const LONGEST_UNUSED: Duration = Duration::from_secs(7 * 86_400);

/// Returns one compiler's cache folder for a work tree. A caller that builds there holds the lock of the tree's copy.
pub fn build_folder(store: &Store, top: &Path, compiler: &str) -> io::Result<PathBuf> {
    let of_tree = store.root().join(FOLDER).join(name_of(top));
    replace(&of_tree.join(OWNER), top.as_os_str().as_encoded_bytes())?;
    create_folder(&of_tree.join(compiler))?;
    of_tree.join(compiler).canonicalize()
}

/// Removes the caches of work trees that are gone, and those that no verdict has used for a week or for `retention`.
pub fn remove_unused_builds(store: &Store, retention: Duration) -> io::Result<()> {
    for name in names_in(&store.root().join(FOLDER))? {
        let folder = store.root().join(FOLDER).join(&name);
        let is_in_use = || {
            let age = folder.join(OWNER).metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
            let tree = std::fs::read(folder.join(OWNER)).ok()?;
            Some(age < retention.min(LONGEST_UNUSED) && Path::new(os_text(&tree)).exists())
        };
        if is_in_use() != Some(true)
            && let Some(_lock) = store.locks().try_lock(&lock_of(&name))?
        {
            remove_all(&folder)?;
        }
    }
    Ok(())
}
