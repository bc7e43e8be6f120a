//! Stores the user's approvals.
//! Hooks use only what the user has allowed for a repository, so that a cloned repository cannot run commands.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use super::model::FrozenContract;
use crate::core::record::{Millis, sha256_hex};
use crate::platform::files::{names_in, read_json, replace, write_json};
use crate::platform::{WorkTree, modified_at};
use crate::storage::journal::Store;

pub(super) fn repository_hash(tree: &WorkTree) -> String {
    sha256_hex(tree.repository.as_os_str().as_encoded_bytes())
}

/// Returns the folder that stores what a person has decided about one repository.
pub fn approvals_folder(store: &Store, tree: &WorkTree) -> PathBuf {
    store.root().join("approvals").join(repository_hash(tree))
}

fn marker(store: &Store, tree: &WorkTree, hash: &str) -> PathBuf {
    approvals_folder(store, tree).join(hash)
}

fn last_text_file(store: &Store, tree: &WorkTree, task: &str) -> PathBuf {
    marker(store, tree, "texts").join(sha256_hex(tree.package().join(task).as_os_str().as_encoded_bytes()))
}

/// Returns the contract called `task`, as it was last approved.
pub fn last_approved(store: &Store, tree: &WorkTree, task: &str) -> Option<FrozenContract> {
    read_json(&last_text_file(store, tree, task)).ok()
}

pub fn approve(store: &Store, tree: &WorkTree, contract: &FrozenContract) -> io::Result<()> {
    if tree.package().file_name().is_some() {
        replace(&marker(store, tree, "of-a-package"), b"")?;
    }
    write_json(&last_text_file(store, tree, &contract.task), contract)?;
    replace(&marker(store, tree, &contract.meaning()), b"")
}

/// Returns whether a contract of any package was approved.
/// The hook asks this first, so that other repositories are spared the search of their packages.
pub fn has_approved_a_package(store: &Store, tree: &WorkTree) -> bool {
    marker(store, tree, "of-a-package").exists()
}

/// Returns the Unix time at which the contract was last approved, or None if it is not approved.
pub fn approved_at(store: &Store, tree: &WorkTree, contract: &FrozenContract) -> Option<Millis> {
    let by_meaning = marker(store, tree, &contract.meaning());
    let of_format_2 = || {
        // Format 2 approved the exact text. A hard link migrates such an approval, and keeps its time.
        let by_text = marker(store, tree, &contract.hash());
        let approval = by_text.metadata().ok()?;
        if std::fs::hard_link(by_text, &by_meaning).is_ok() && last_approved(store, tree, &contract.task).is_none() {
            let _ = write_json(&last_text_file(store, tree, &contract.task), contract);
        }
        Some(approval)
    };
    by_meaning.metadata().ok().or_else(of_format_2).as_ref().map(modified_at)
}

fn commands_folder(store: &Store, tree: &WorkTree) -> PathBuf {
    marker(store, tree, "commands")
}

/// Approves every typed command that starts with these words.
pub fn approve_command(store: &Store, tree: &WorkTree, words: &[String]) -> io::Result<()> {
    write_json(&commands_folder(store, tree).join(sha256_hex(words.join("\0"))), &words)
}

pub fn approved_commands(store: &Store, tree: &WorkTree) -> BTreeSet<Vec<String>> {
    let folder = commands_folder(store, tree);
    names_in(&folder).unwrap_or_default().into_iter().filter_map(|name| read_json(&folder.join(name)).ok()).collect()
}

fn edit_marker(store: &Store, tree: &WorkTree, hash: &str) -> PathBuf {
    marker(store, tree, "edited").join(hash)
}

/// Notes that the contract was edited to its current meaning while an agent was at work.
pub fn note_edit(store: &Store, tree: &WorkTree, contract: &FrozenContract) -> io::Result<()> {
    replace(&edit_marker(store, tree, &contract.meaning()), b"")
}

/// Returns whether the contract was edited while an agent was at work, and is not approved.
/// Such a contract needs an approval even if the user names its task.
pub fn is_an_unapproved_edit(store: &Store, tree: &WorkTree, contract: &FrozenContract) -> bool {
    [contract.meaning(), contract.hash()].iter().any(|hash| edit_marker(store, tree, hash).exists())
        && approved_at(store, tree, contract).is_none()
}
