//! Knows each test before and after the work: runs a project's tests on several versions of its files, and compares.

mod compare;
mod copy;
mod findings;
mod moved;
mod old_tests;
mod proof;
mod results;
mod runners;
mod runs;
mod shipped;
mod stated;
mod stored;
mod uncollected;
mod unshipped;
mod version;
mod versions;

pub use compare::compare;
pub use copy::remove_abandoned_copies;
pub use findings::{ChangedTests, Rules};
pub use results::TestResults;
pub use runners::{Junit, RunnerName, TestRunner, test_script};
pub use runs::SuiteRuns;
pub use stated::Suite;
