//! Runs the checks on a session, and says whether their verdict still stands.

mod authors;
mod contract_changes;
mod jobs;
mod moved;
mod other_hooks;
mod packages;
mod rules;

mod checks;
mod standing;
mod verifier;
mod work;

pub use authors::{uncommitted_work, written_during_its_calls};
pub use contract_changes::review_of_contracts;
pub use standing::{Standing, observe_standing};
pub use verifier::{Trigger, Verification, forget_untracked_files_if_finished};
pub use work::{judge_work_tree, with_work_in};
