//! Takes work from its verdict to a pull request.

mod branch;
mod evidence;
mod pull_request;

pub use branch::BranchWork;
pub use evidence::{proof_of, proof_of_report, stored_branch_report};
pub use pull_request::PullRequest;
