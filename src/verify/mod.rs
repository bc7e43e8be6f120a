//! Binds a session to a contract, takes its baseline, and judges the work.

mod authors;
mod baseline;
mod bind;
mod calls;
mod check_writes;
mod checks;
mod environment;
mod expression;
mod finding;
mod formats;
mod frozen_scripts;
mod gate;
mod judge;
mod kinds;
mod looks;
mod outputs;
mod patterns;
pub mod recipes;
mod report;
mod runner;
mod scene;
mod standing;
mod suite;
mod task;
mod tree;
mod unannounced;
mod unchecked;
mod verifier;

use std::path::Path;

use anyhow::Result;

pub use bind::{bind_at_prompt, bind_to};
pub use environment::project_has;
pub use finding::first_few;
pub use gate::timeout_mismatch;
pub use looks::{look_at_tasks, tasks_to_look_at};
pub use report::{Checked, Report};
pub use runner::Setting;
pub use standing::{check_again_if_outdated, contract_changed, is_outdated, observe_standing};
pub use suite::remove_abandoned_copies;
pub use task::TaskFolder;
pub use unchecked::{note_contracts_below, note_unchecked};
pub use verifier::{Occasion, Verification};

use baseline::{Baseline, Place};

pub type Contract = crate::contract::Contract<Box<dyn kinds::Kind>>;

/// Judges a work tree with no session behind it, against a revision or HEAD.
pub fn by_hand(contract: &Contract, root: &Path, base: Option<&str>, setting: Setting) -> Result<Report> {
    let scratch = tempfile::tempdir()?;
    let place = Place { root: root.to_owned(), scratch: scratch.path().to_owned() };
    Ok(judge::Judge { contract, place: &place, setting }.by_hand(&Baseline::of_revision(&place, base)?))
}
