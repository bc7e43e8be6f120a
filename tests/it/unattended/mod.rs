//! Runs and batches.

mod batch;
mod batch_board;
mod run;
mod run_batch;
mod run_nudge;
mod run_recovery;
