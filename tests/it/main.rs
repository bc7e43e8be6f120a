//! The two binaries, as their users run them.

mod board;
mod board_qwen;
mod install;
mod kinds;
mod recipes;
mod replay;
mod sandbox;
mod status;
mod tables;
