//! Runs the checks on a session, and says whether their verdict still stands.

mod authors;
mod calls;
mod checks;
mod cleanup;
mod deliverable;
mod passes;
mod recheck;
mod standing;
mod verifier;

pub use cleanup::forget_untracked_files_if_finished;
pub use deliverable::uncommitted_work;
pub use passes::{Judge, judge_work_tree};
pub use recheck::{check_again_if_outdated, needs_checking_again};
pub use standing::{contract_changed, is_last_pass_outdated, is_outdated, observe_standing};
pub use verifier::{Trigger, Verification};
