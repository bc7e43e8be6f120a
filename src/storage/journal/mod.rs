//! The state folder: one append-only journal per session, and the small files that index them.

mod desktop;
mod index;
mod key;
mod lock;
mod log;
mod new_key;
mod reader;
mod snapshot;
mod store;
mod writers;

#[cfg(test)]
mod tests;

pub use desktop::{has_desktop, note_desktop, reachable_desktop};
pub use key::Key;
pub use lock::{Lock, VERIFIER_EXIT, session_lock};
pub use log::{log_fault, start_log};
pub use new_key::{key_or_create, pass_on_lost_key};
pub use reader::JournalReader;
pub use snapshot::SnapshotKind;
pub use store::{Flag, Store};
