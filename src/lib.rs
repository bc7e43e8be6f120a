//! donewatch tells you which coding-agent sessions need you, and which are really done.
//!
//! The library exists so that the two binaries can share code. Its interface is the command line.

mod baseline;
mod batch;
mod binding;
mod board;
mod check;
mod cli;
mod client;
mod config;
mod contract;
mod demo;
mod doctor;
#[cfg(test)]
mod fuzz;
mod hook;
mod journal;
mod judge;
mod kinds;
mod platform;
mod recipes;
mod record;
mod replay;
mod route;
mod run;
mod sessions;
mod state;
mod suite;
mod task;
mod telemetry;
mod tree;
mod versions;
mod view;
mod watch;
mod words;

pub use cli::main;
pub use hook::hook_main;
