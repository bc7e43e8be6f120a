//! donewatch tells you which coding-agent sessions need you, and which are really done.
//!
//! The library exists so that the two binaries can share code. Its interface is the command line.

mod alerts;
mod cli;
mod clients;
mod core;
#[cfg(test)]
mod fuzz;
mod hook;
mod observe;
mod platform;
mod setup;
mod ship;
mod storage;
mod unattended;
mod verify;
mod view;
mod work;

pub use cli::main;
pub use hook::hook_main;
