//! A cloned repository must not run commands: hooks use only what the user has allowed for it.

use std::io;
use std::path::PathBuf;

use crate::journal::Store;
use crate::platform::files::replace;
use crate::platform::{WorkTree, modified_at};
use crate::record::{Millis, sha256_hex};

pub(super) fn repository_hash(tree: &WorkTree) -> String {
    sha256_hex(tree.repository.as_os_str().as_encoded_bytes())
}

fn marker(store: &Store, tree: &WorkTree, hash: &str) -> PathBuf {
    store.root().join("approvals").join(repository_hash(tree)).join(hash)
}

pub fn approve(store: &Store, tree: &WorkTree, hash: &str) -> io::Result<()> {
    replace(&marker(store, tree, hash), b"")
}

/// When it was last approved, in Unix time.
pub fn approved_at(store: &Store, tree: &WorkTree, hash: &str) -> Option<Millis> {
    marker(store, tree, hash).metadata().ok().as_ref().map(modified_at)
}
