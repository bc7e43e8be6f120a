//! What the tests share. There is no test in here.

pub mod batches;
pub mod boards;
pub mod checking;
pub mod doubling;
pub mod exporting;
pub mod github;
pub mod journals;
pub mod recordings;
pub mod run_double;
pub mod sandbox;
pub mod shop;
pub mod suite;
pub mod tmux;
pub mod watching;
pub mod work;
