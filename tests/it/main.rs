//! The two binaries, as their users run them.

mod baseline;
mod binding;
mod board;
mod board_qwen;
mod board_sink;
mod contract_errors;
mod demo;
mod false_done;
mod false_done_turns;
mod gate;
mod hook;
mod install;
mod kinds;
mod privacy;
mod recipes;
mod replay;
mod retention;
mod running;
mod sandbox;
mod sinks;
mod status;
mod tables;
mod verify;
mod watcher;
mod watching;
mod work;
