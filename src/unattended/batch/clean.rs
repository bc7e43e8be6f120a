//! Removes the worktrees of a batch that hold nothing which would be lost.

use anyhow::Result;

use super::extras::Extras;
use super::plan::Plan;
use super::worktree::Worktree;
use crate::core::words::listed;
use crate::storage::journal::{JournalReader, Store};
use crate::unattended::run::Cutoff;

/// Returns the tasks whose worktrees were removed.
pub fn clean(plan: &Plan, store: &Store, cutoff: &Cutoff, tell: &dyn Fn(&str)) -> Result<Vec<String>> {
    let (folder, mut removed) = (plan.folder(store), Vec::new());
    for name in folder.batch().map(|batch| batch.tasks).unwrap_or_default() {
        let (lock, record) = (store.locks().try_lock(&folder.lock_name(&name))?, folder.task(&name)?);
        let Some(top) = record.worktree.as_ref().filter(|top| top.exists()) else { continue };
        let worktree = Worktree::at(plan, store, cutoff, fs_err::canonicalize(top)?);
        let reason_to_keep = || {
            let Some(id) = record.session.filter(|_| lock.is_some() && record.delivery().is_some()) else {
                return Ok(Some("which may hold work that is not committed".into()));
            };
            if JournalReader::read(store, id)?.session.is_live() || plan.tip(&name)? != Some(worktree.head()?) {
                return Ok(Some("which is in use, or is no longer at its branch".into()));
            }
            let files = Extras::only_copies(&worktree, id, &record)?;
            let names = listed(files.iter().map(|file| file.display()));
            anyhow::Ok((!files.is_empty()).then(|| format!("which holds the only copy of {names}")))
        };
        match reason_to_keep().unwrap_or_else(|error| Some(format!("which cannot be inspected: {error:#}"))) {
            Some(reason) => tell(&format!("{name}: kept {}, {reason}", top.display())),
            None => {
                worktree.remove()?;
                tell(&format!("{name}: removed its worktree"));
                removed.push(name);
            }
        }
    }
    Ok(removed)
}
