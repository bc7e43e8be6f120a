//! The state folder: one append-only journal per session, and the small files that index them.

mod fault_log;
mod follower;
mod index;
mod key;
mod lock;
mod starts;
mod store;
mod writers;

pub use fault_log::log_fault;
pub use follower::Follower;
pub use key::Key;
pub use lock::{Lock, session_lock};
pub use store::{Flag, Store};

#[cfg(test)]
mod tests;
