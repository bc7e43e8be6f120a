//! The client's settings files, of which donewatch owns its hook entries, its exporter and nothing else.

mod document;
mod entries;
mod exporter;
mod file;
mod program;

pub use entries::{HOOK_PROGRAM, Installed};
pub use exporter::{CONTENT_SWITCHES, ENDPOINT, Exporter, RECEIPT, users_own_exporter};
pub use file::{Scope, SettingsFile, stop_timeout};
pub use program::hook_program;
