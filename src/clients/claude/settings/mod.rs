//! Finds the client's settings files. In them, donewatch owns only its hook entries, its exporter and its status line.

pub mod exporter;
pub mod status_line;

use std::io;
use std::path::Path;

pub use exporter::{CONTENT_SWITCHES, ENDPOINT, Exporter, OWNERSHIP_VARIABLE, users_own_exporter};
use serde_json::Value;
pub use status_line::users_line;

use crate::clients::claude::facts::config_dir;
use crate::clients::claude::hooks::registrations;
use crate::clients::settings::{Extras, SettingsFile, installed, strict_value_of};
use crate::clients::setup::Scope;
use crate::core::record::Event;
use crate::platform::WorkTree;

pub const EXTRAS: Extras = Extras {
    are_in: |settings| exporter::has_receipt(settings) || status_line::is_ours(settings),
    remove: |text| status_line::remove(&exporter::set(text, None)?),
};

pub fn settings_file(scope: Scope, project: &Path) -> io::Result<SettingsFile> {
    let path = match scope {
        Scope::User => config_dir()?.join("settings.json"),
        Scope::Project => project.join(".claude/settings.json"),
        Scope::Local => project.join(".claude/settings.local.json"),
    };
    Ok(SettingsFile { scope, path, parse: strict_value_of })
}

/// Lists the files that the client reads when it starts in `project`, including the main checkout's local file.
pub fn settings_files(project: &Path) -> Vec<SettingsFile> {
    let checkout = WorkTree::around(project).map_or_else(|| project.to_owned(), |tree| tree.repository);
    let places =
        [(Scope::User, project), (Scope::Project, project), (Scope::Local, &checkout), (Scope::Local, project)];
    let mut files: Vec<_> = places.into_iter().filter_map(|(scope, at)| settings_file(scope, at).ok()).collect();
    files.dedup_by(|a, b| a.path == b.path);
    files
}

/// Returns the seconds after which the client kills the Stop hook, if a settings file or the plugin registers it.
pub fn stop_timeout(project: &Path) -> Option<u64> {
    let settings: Vec<_> = settings_files(project).iter().filter_map(|file| file.value().ok()).collect();
    let entries = settings.iter().flat_map(installed);
    entries.filter(|entry| entry.event.parse() == Ok(Event::Stop)).map(|entry| entry.timeout).min().or_else(|| {
        enabled_as(settings.iter())?;
        registrations(true, None).iter().find(|it| it.event == Event::Stop).map(|it| it.timeout)
    })
}

/// Returns the plugin's id, as in `donewatch@MARKETPLACE`, if it is enabled. Later settings overrule earlier ones.
pub fn enabled_as<'a>(settings: impl DoubleEndedIterator<Item = &'a Value>) -> Option<&'a str> {
    let mut switches = settings.rev().filter_map(|file| file["enabledPlugins"].as_object()).flatten();
    let (id, is_on) = switches.find(|(id, _)| id.starts_with("donewatch@"))?;
    (*is_on == true).then_some(id)
}
