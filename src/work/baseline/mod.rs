//! Records the files at the start of a piece of work, and compares them with the files now.

mod check_writes;
mod observation;
mod outputs;
mod start;
mod watched;

pub use check_writes::{CheckWrites, Pass};
pub use observation::Observation;
pub use outputs::{Output, find, sha256_of_file, untracked_outputs};
pub use start::{Baseline, EarlierFiles};
pub use watched::{CheckedFolder, WatchedFiles};
