//! The telemetry half of `install` and `uninstall`: the client's exporter, and the receiver that it sends to.

use anyhow::{Context, Result, ensure};

use super::output;
use crate::claude::settings::{Exporter, SettingsFile, users_own_exporter};
use crate::config::{Secret, Settings, Telemetry};

/// A collector of the user's may well have the usual port.
const SPARE_PORT: u16 = 14318;

pub fn switch_on(file: &SettingsFile, name: &str) -> Result<()> {
    let (theirs, configured) = (users_own_exporter(&file.value()?), Settings::load()?.telemetry);
    let port = if theirs.is_some() { SPARE_PORT } else { Telemetry::USUAL_PORT };
    let receiver = configured.clone().unwrap_or(Telemetry::on_loopback(port));
    ensure!(receiver.listen.port() != 0, "the client cannot be told of port 0: give `[telemetry] listen` a fixed port");
    let token = receiver.token.as_ref().map(Secret::read).transpose().ok();
    let token = token.context("the variable or file that `[telemetry] token` names is missing or empty")?;
    let exporter = Exporter { endpoint: receiver.endpoint(), token };
    if theirs.is_none() {
        file.export_to(&exporter)?;
    }
    if configured.is_none() {
        receiver.add_to_config()?;
    }
    let Exporter { endpoint, token } = exporter;
    if theirs.is_none() && token.is_some() {
        output::remark(format_args!("note: {name} now holds the receiver's token; keep the file private"));
    }
    Ok(output::print(match theirs {
        None => format!("New sessions send their tokens and cost to {endpoint}."),
        Some(variable) => format!(
            "You have set {variable}, so the client's telemetry is left as it is.\n\
             To see costs here, have your collector send a copy: add this exporter to its metrics and logs pipelines.\n\n  \
             exporters:\n    otlp_http/donewatch:\n      endpoint: {endpoint}"
        ),
    })?)
}

/// `SettingsFile::uninstall` takes the exporter away with the hook.
pub fn stop_receiving() -> Result<()> {
    // A slip in config.toml must not stand in the way of leaving.
    let receiver = Settings::load().ok().and_then(|settings| settings.telemetry);
    if receiver.map(|receiver| receiver.remove_from_config()).transpose()? == Some(true) {
        output::print("Turned the telemetry receiver off.")?;
    }
    Ok(())
}
