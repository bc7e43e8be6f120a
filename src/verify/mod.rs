//! Binds a session to a contract, takes its baseline, and judges the work.

mod baseline;
mod bind;
mod expression;
mod finding;
mod formats;
mod gate;
mod judge;
mod kinds;
mod outputs;
mod patterns;
pub mod recipes;
mod report;
mod runner;
mod scene;
mod task;
mod tree;
mod unannounced;
mod verifier;

use std::path::Path;

use anyhow::Result;

pub use bind::{bind_at_prompt, bind_to};
pub use finding::first_few;
pub use gate::timeout_mismatch;
pub use report::{Checked, Report};
pub use runner::Setting;
pub use task::{TaskFolder, contract_changed};
pub use verifier::{Occasion, Verification, is_outdated};

use baseline::{Baseline, Place};

pub type Contract = crate::contract::Contract<Box<dyn kinds::Kind>>;

/// Judges a work tree with no session behind it, against a revision or HEAD.
pub fn by_hand(contract: &Contract, root: &Path, base: Option<&str>, setting: Setting) -> Result<Report> {
    let scratch = tempfile::tempdir()?;
    let place = Place { root: root.to_owned(), scratch: scratch.path().to_owned() };
    Ok(judge::judge(contract, &place, &mut Baseline::of_revision(&place, base)?, setting))
}
