//! The client's settings files, of which donewatch owns its hook entries and nothing else.

mod document;
mod entries;
mod file;
mod program;

pub use entries::{HOOK_PROGRAM, Installed};
pub use file::{Scope, SettingsFile, stop_timeout};
pub use program::hook_program;
