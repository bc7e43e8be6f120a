//! The task that a session is bound to, with its frozen contract, and the earlier sessions that it continues.

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::core::record::{Millis, SessionId};
use crate::core::state::Session;
use crate::platform::WorkTree;
use crate::storage::config::StoredPath;
use crate::storage::journal::{JournalReader, Store};
use crate::verify::contract::{Arguments, ContractFolders, FrozenContract, approved_at, load, note_edit};
use crate::verify::kinds::Contract;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BoundTask {
    /// The id of the binding that this task belongs to.
    pub binding: u64,
    /// When the work began, in Unix time, if that is known.
    pub began: Option<Millis>,
    /// The work tree that the session was bound in, or has stopped in since.
    pub root: StoredPath,
    pub repository: StoredPath,
    pub frozen: FrozenContract,
    pub arguments: Arguments,
    /// Whether the contract has a file to compare with. It is false for a contract from the command line.
    #[serde(rename = "is_shelved")]
    pub has_file: bool,
    /// Whether the work may be complete with no change: `run --no-change`, or `needs_change = false` in a batch.
    #[serde(default)]
    pub waives_change: bool,
    /// The folder in which the tasks of its batch keep the results of their tests.
    #[serde(default)]
    pub shared_results: Option<StoredPath>,
    /// The sessions that held the conversation before, each with the time at which the conversation left it.
    #[serde(default)]
    pub earlier_sessions: Vec<(SessionId, Millis)>,
}

impl BoundTask {
    pub fn tree(&self) -> WorkTree {
        WorkTree { root: self.root.0.clone(), repository: self.repository.0.clone() }
    }

    pub fn contract(&self) -> Result<Contract> {
        let contract: Contract =
            load(&self.frozen, &self.frozen.task)?.context("the session's copy of the contract is missing")?;
        Ok(Contract { needs_change: contract.needs_change && !self.waives_change, ..contract })
    }

    /// Marks as edited each of the repository's contracts that uses a file for which `was_edited` is true.
    /// It also marks the task's own contract, if that differs from the frozen copy.
    pub fn note_edited_contracts(&self, store: &Store, was_edited: impl Fn(&Path) -> bool) -> io::Result<()> {
        let (tree, folders) = (self.tree(), ContractFolders::of(&self.tree()));
        for Contract { frozen, .. } in folders.tasks().iter().filter_map(|task| load(&folders, task).ok()?) {
            let is_own_edit =
                self.has_file && frozen.task == self.frozen.task && frozen.meaning() != self.frozen.meaning();
            let mut sources = frozen.contracts.values().chain(frozen.files.values());
            if is_own_edit || sources.any(|source| was_edited(source.origin.as_ref())) {
                note_edit(store, &tree, &frozen)?;
            }
        }
        Ok(())
    }

    /// Compares the contract's file with the frozen copy.
    pub fn edit(&self, store: &Store) -> ContractEdit {
        if !self.has_file {
            return ContractEdit::None;
        }
        let tree = self.tree();
        match load(&ContractFolders::of(&tree), &self.frozen.task) {
            Ok(Some(now)) if now.frozen.meaning() == self.frozen.meaning() => ContractEdit::None,
            // An approval from before the task does not count, since `git checkout` can bring back a weaker contract.
            Ok(Some(now)) if approved_at(store, &tree, &now.frozen) > self.began => {
                ContractEdit::Approved(Box::new(now))
            }
            // If the worktree was removed after the work, the contract's file went with it, which is no edit.
            _ if !tree.root.exists() => ContractEdit::None,
            _ => ContractEdit::Unapproved,
        }
    }
}

pub enum ContractEdit {
    None,
    Approved(Box<Contract>),
    Unapproved,
}

const MAX_CHAIN: usize = 16;

/// Lists the sessions that this one continues, back to one that had a prompt, as (id, successor's id, session).
/// The list is empty except at the session's first prompt.
pub fn predecessors(
    store: &Store,
    id: SessionId,
    session: &Session,
) -> io::Result<Vec<(SessionId, SessionId, Session)>> {
    let (mut all, mut next) = (Vec::new(), id);
    let mut from = session.continued_from().filter(|_| session.counts.prompts() == 1);
    while let Some(old) = from.filter(|_| all.len() < MAX_CHAIN) {
        let earlier = JournalReader::read(store, old)?.session;
        from = earlier.continued_from().filter(|_| earlier.counts.prompts() == 0);
        all.push((old, std::mem::replace(&mut next, old), earlier));
    }
    Ok(all)
}
