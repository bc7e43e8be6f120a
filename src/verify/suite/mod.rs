//! Knows each test before and after the work: runs a project's tests on several versions of its files, and compares.

mod compare;
mod copy;
mod findings;
mod moved;
mod old_tests;
mod proof;
mod results;
mod runners;
mod shipped;
mod stored;
mod trial;
mod uncollected;
mod version;

pub use compare::compare;
pub use copy::remove_abandoned_copies;
pub use findings::{ChangedTests, Rules};
pub use results::Results;
pub use runners::{Junit, RunnerName, TestRunner, test_script};
pub use trial::{Suite, Trial};
