//! Runs one project's tests on several versions of its files, and compares each test before and after the work.

mod clean_runs;
mod compare;
mod config;
mod coverage;
mod each_function;
mod findings;
mod likeliest;
mod new_ignored;
mod old_tests;
mod own_breakage;
mod proof;
mod refused;
mod result_cache;
mod results;
mod review;
mod rules;
mod runners;
mod runs;
mod shipped;
mod start;
mod test_data;
mod test_diffs;
mod this_checkout;
mod uncollected;
mod untouched;
mod variants;

pub use compare::{NoTests, compare, try_out};
pub use config::TestConfig;
pub use findings::{ChangedTests, Compared, Demands};
pub use results::TestResults;
pub use runners::{
    Candidate, ExitStatus, Junit, RunnerName, TestRunner, calls_in, has_a_manifest, is_a_test_file, test_command,
};
pub use runs::{ScriptFailure, SuiteRuns};
