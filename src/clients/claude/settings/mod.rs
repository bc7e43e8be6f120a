//! The client's settings files, of which donewatch owns its hook entries, its exporter, its status line and nothing else.

pub mod exporter;
mod files;
pub mod status_line;

pub use exporter::{CONTENT_SWITCHES, ENDPOINT, Exporter, OWNERSHIP_VARIABLE, users_own_exporter};
pub use files::{EXTRAS, enabled_as, settings_file, settings_files, stop_timeout};
pub use status_line::users_line;
