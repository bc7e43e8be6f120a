//! Follows the chain from the client to the alert, and gives the fix for each break.
//! It only looks: it changes no file, and runs nothing that a repository brought.

mod alerts;
mod contracts;
mod folder;
mod history;
mod hook;
mod telemetry;

use anyhow::Result;
use history::History;

use crate::alerts::route::Routes;
use crate::clients::{Client, Diagnosis, installable_clients};
use crate::observe::sessions::SessionReader;
use crate::platform::WorkTree;
use crate::storage::config::Settings;
use crate::storage::journal::Store;

/// Examines the installation as a client started in the current folder would see it.
/// With `test`, each route also sends a test alert.
pub fn examine(only: Option<&dyn Client>, test: Option<alerts::Ask>) -> Result<Vec<Diagnosis>> {
    let tree = WorkTree::current()?;
    let project = std::env::current_dir()?;
    let config = Settings::load().and_then(Routes::of);
    let leases = config.as_ref().map(|config| config.settings.leases()).unwrap_or_default();
    let reader = SessionReader { store: Store::locate()?, leases };
    let history = History::read(&reader);
    let mut findings = Vec::new();
    let wanted = installable_clients().filter(|client| only.is_none_or(|it| it.facts().name == client.facts().name));
    let mut setups: Vec<_> = wanted.map(|client| (client, client.installer().inspect(&project))).collect();
    // Examine only the clients that have a hook. If none has, examine the default client.
    setups.sort_by_key(|(_, setup)| setup.hooks.is_empty());
    setups.truncate(setups.iter().filter(|(_, setup)| !setup.hooks.is_empty()).count().max(1));
    for (_, setup) in &mut setups {
        findings.append(&mut setup.diagnoses);
        findings.extend(setup.hooks.drain(..).map(hook::examine));
    }
    let setup = &setups[0].1;
    findings.extend(folder::examine(&reader.store, setup));
    findings.extend(history.examine());
    findings.extend(setups.iter().filter_map(|(client, setup)| history::unheard(&reader, *client, setup)));
    findings.extend(history::examine(&reader.store, &history));
    findings.extend(contracts::examine(&reader.store, &tree, &project, setup));
    findings.push(alerts::config(&config));
    findings.push(alerts::watcher(&reader.store, &history, setup));
    if let Ok(config) = &config {
        findings.extend(alerts::routes(config, &history, setup, test));
        findings.extend(telemetry::examine(config.settings.telemetry.as_ref(), &reader.store, &history, setup));
    }
    Ok(findings)
}
