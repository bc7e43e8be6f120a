//! The client's settings files, of which donewatch owns its hook entries, its exporter and nothing else.

mod document;
mod entries;
mod exporter;
mod file;

pub use entries::{Installed, enabled_as};
pub use exporter::{CONTENT_SWITCHES, ENDPOINT, Exporter, OWNERSHIP_VARIABLE, users_own_exporter};
pub use file::{SettingsFile, stop_timeout};
