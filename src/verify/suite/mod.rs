//! Knows each test before and after the work: runs a project's tests on several versions of its files, and compares.

mod compare;
mod config;
mod findings;
mod new_ignored;
mod old_tests;
mod own_breakage;
mod proof;
mod refused;
mod result_cache;
mod results;
mod rules;
mod runners;
mod runs;
mod shipped;
mod start;
mod uncollected;
mod untouched;
mod variants;

pub use compare::compare;
pub use config::TestConfig;
pub use findings::{ChangedTests, Demands};
pub use results::TestResults;
pub use runners::{Junit, RunnerName, TestRunner, has_a_manifest, is_a_test_file, test_script};
pub use runs::{ScriptFailure, SuiteRuns};
