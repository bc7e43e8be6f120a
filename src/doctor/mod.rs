//! Follows the chain from the client to the alert, and gives the fix for each break.
//! It only looks: it changes no file, and runs nothing that a repository brought.

mod alerts;
mod client;
mod contracts;
mod finding;
mod folder;
mod history;
mod hook;
mod registration;
mod setup;
mod telemetry;

use anyhow::Result;

pub use finding::{Finding, Health};

use crate::journal::Store;
use crate::process::WorkTree;
use crate::route::Routes;
use crate::survey::Survey;
use history::History;
use setup::Setup;

/// For a client that starts in the current folder.
pub fn examine(sends_test: bool) -> Result<Vec<Finding>> {
    let tree = WorkTree::current()?;
    let (setup, unreadable) = Setup::read(&std::env::current_dir()?);
    let config = Routes::load();
    let leases = config.as_ref().map(|config| config.settings.leases()).unwrap_or_default();
    let survey = Survey::new(Store::locate()?, leases)?;
    let history = History::read(&survey);
    let mut findings = client::examine(&setup);
    findings.extend(unreadable);
    findings.extend(registration::examine(&setup));
    findings.extend(hook::examine(&setup));
    findings.extend(folder::examine(&survey.store, &setup));
    findings.extend(history.examine(&survey, &setup));
    findings.extend(contracts::examine(&survey.store, &tree, &setup));
    findings.push(alerts::config(&config));
    findings.push(alerts::watcher(&survey.store, &history, &setup));
    if let Ok(config) = &config {
        findings.extend(alerts::routes(config, &history, &setup, sends_test));
        findings.extend(telemetry::examine(config.settings.telemetry.as_ref(), &survey.store, &history, &setup));
    }
    Ok(findings)
}
