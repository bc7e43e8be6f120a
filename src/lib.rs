//! donewatch tells you which Claude Code sessions need you, and which are really done.
//!
//! The library exists so that the two binaries can share code. Its interface is the command line.

mod board;
mod claude;
mod cli;
mod config;
mod contract;
mod demo;
mod doctor;
#[cfg(test)]
mod fuzz;
mod hook;
mod journal;
mod process;
mod record;
mod replay;
mod route;
mod run;
mod state;
mod survey;
mod telemetry;
mod verify;
mod view;
mod watch;

pub use cli::main;
pub use hook::hook_main;
