//! The two binaries, as their users run them.

mod board;
mod board_qwen;
mod kinds;
mod recipes;
mod sandbox;
mod tables;
