//! The reader of the commands that only look.

use std::io;

use crate::alerts::route::Routes;
use crate::observe::sessions::SessionReader;
use crate::storage::config::Settings;
use crate::storage::journal::Store;

/// A slip in the settings must not hide a session that waits.
pub fn lenient_reader(warn: impl FnOnce(String)) -> io::Result<SessionReader> {
    let settings = Settings::load().and_then(Routes::of).map(|config| config.settings).unwrap_or_else(|error| {
        warn(format!("warning: the settings are ignored: {error:#}"));
        Settings::load().unwrap_or_default()
    });
    Ok(SessionReader { store: Store::locate()?, leases: settings.leases() })
}
