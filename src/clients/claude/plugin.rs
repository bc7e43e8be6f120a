//! Supports donewatch as a plugin of the client. The client runs a plugin's hook beside the hooks in its settings,
//! even if the commands are the same, so the plugin's hook must give way.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::caller::client_pid;
use super::facts::config_dir;
use super::settings::settings_files;
use crate::clients::process::CommandLine;
use crate::clients::settings::Installed;
use crate::clients::setup::{Scope, is_shared_hook};
use crate::core::record::Event;
use crate::platform::files::read_json;
use crate::storage::config::variable;

/// The script that hooks.json runs, relative to the plugin's root.
pub const LAUNCHER: &str = "hooks/donewatch.sh";

/// Where the client has put a plugin. `id` may leave out the marketplace.
pub fn root(id: &str) -> Option<PathBuf> {
    let list: Value = read_json(&config_dir().ok()?.join("plugins/installed_plugins.json")).ok()?;
    let (_, copies) =
        list["plugins"].as_object()?.iter().find(|(it, _)| *it == id || it.split('@').next() == Some(id))?;
    copies.as_array()?.iter().find_map(|copy| copy["installPath"].as_str()).map(PathBuf::from)
}

/// Whether another hook gets the same event and comes first: the user's own, then the project's, then the plugin's.
/// In doubt it returns false: an event that is recorded twice does less harm than one that is lost.
pub fn stands_aside(event: Event) -> bool {
    // A client that another plugin started passes that plugin's root on to all its hooks.
    let is_the_plugins = || variable("CLAUDE_PLUGIN_ROOT").is_some_and(|root| Path::new(&root).join(LAUNCHER).exists());
    // Other clients run a project's hooks but not the user's, so nothing is doubled. They do not set `CLAUDE_PID`.
    let is_shared = is_shared_hook();
    let may_be_doubled = if is_shared { variable("CLAUDE_PID").is_some() } else { is_the_plugins() };
    if !may_be_doubled {
        return false;
    }
    let project = variable("CLAUDE_PROJECT_DIR").map_or_else(|| ".".into(), PathBuf::from);
    let takes_it = |entry: &Installed| {
        entry.event.parse() == Ok(event) && !(is_shared && entry.is_shared) && entry.hears_all && entry.file().is_some()
    };
    let mut files = settings_files(&project).into_iter();
    files.any(|file| file.installed().is_ok_and(|entries| entries.iter().any(takes_it)) && is_read(file.scope))
}

/// Whether the client reads the settings of this scope. Its flags can tell it to skip them.
fn is_read(scope: Scope) -> bool {
    client_pid().map(CommandLine::of).is_none_or(|line| {
        let sources = line.value("--setting-sources");
        !line.has("--restricted") && sources.is_none_or(|sources| sources.contains(<&str>::from(scope)))
    })
}
