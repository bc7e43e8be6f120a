//! Runs and batches.

mod agent_command;
mod batch;
mod batch_board;
mod batch_delivery;
mod morning;
mod run;
mod run_batch;
mod run_nudge;
mod run_recovery;
