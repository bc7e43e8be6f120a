//! Knows each test before and after the work: runs a project's tests on several versions of its files, and compares.

mod compare;
mod config;
mod copy;
mod findings;
mod moved;
mod new_ignored;
mod old_tests;
mod proof;
mod result_cache;
mod results;
mod runners;
mod runs;
mod shipped;
mod uncollected;
mod variants;
mod version;

pub use compare::compare;
pub use config::TestConfig;
pub use copy::remove_abandoned_copies;
pub use findings::{ChangedTests, Rules};
pub use results::TestResults;
pub use runners::{Junit, RunnerName, TestRunner, has_a_manifest, test_script};
pub use runs::SuiteRuns;
