//! The client's settings files, of which donewatch owns its hook entries, its exporter, its status line and nothing else.

mod document;
mod entries;
mod exporter;
mod file;
mod status_line;

pub use entries::{Installed, enabled_as};
pub use exporter::{CONTENT_SWITCHES, ENDPOINT, Exporter, OWNERSHIP_VARIABLE, users_own_exporter};
pub use file::{SettingsFile, stop_timeout};
pub use status_line::users_line;
