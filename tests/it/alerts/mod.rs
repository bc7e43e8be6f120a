//! The watcher, its alerts, and boards.

mod board;
mod board_qwen;
mod board_sink;
mod networks;
mod sinks;
mod watcher;
mod watcher_process;
