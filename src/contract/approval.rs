//! A cloned repository must not run commands: hooks use only what the user has allowed for it.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::config::files::open_for_append;
use crate::journal::Store;
use crate::process::WorkTree;
use crate::record::sha256_hex;

pub(super) fn repository_hash(tree: &WorkTree) -> String {
    sha256_hex(tree.repository.as_os_str().as_bytes())
}

fn marker(store: &Store, tree: &WorkTree, hash: &str) -> PathBuf {
    store.root().join("approvals").join(repository_hash(tree)).join(hash)
}

pub fn approve(store: &Store, tree: &WorkTree, hash: &str) -> io::Result<()> {
    open_for_append(&marker(store, tree, hash)).map(drop)
}

pub fn is_approved(store: &Store, tree: &WorkTree, hash: &str) -> bool {
    marker(store, tree, hash).exists()
}
