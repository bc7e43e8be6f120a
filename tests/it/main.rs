//! The two binaries, as their users run them.

mod baseline;
mod binding;
mod board;
mod board_qwen;
mod contract_errors;
mod false_done;
mod gate;
mod hook;
mod install;
mod kinds;
mod privacy;
mod recipes;
mod replay;
mod running;
mod sandbox;
mod status;
mod tables;
mod verify;
mod work;
