//! Finds the repository's projects, picks those that a change can break, and judges the tests of each.

mod discovery;
mod judging;
mod packages;
mod scopes;
mod selection;

pub use discovery::Projects;
pub use judging::{TestKeys, configs_of, judge_projects};
