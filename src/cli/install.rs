//! `donewatch install` and `uninstall`: the hook's entries in one of the client's settings files.

use anyhow::Result;

use super::exit::Exit;
use super::output;
use crate::client::{CLIENTS, Client, DEFAULT_CLIENT, InstallMessage, InstallOptions, Scope, client_named};
use crate::config::Settings;
use crate::view::plain;

/// Register the hook in the client's settings
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  donewatch install\n  donewatch install --statusline --telemetry\n  donewatch install --local --minimal"
)]
pub struct Install {
    /// Register only the six core events. The hook runs less often, and the states are less exact
    #[arg(long)]
    minimal: bool,
    /// Also have the client report tokens and cost. It takes this from your user settings only
    #[arg(long, conflicts_with_all = ["project", "local"])]
    telemetry: bool,
    /// Also show each session's verdict in the client's status line. A line of your own is kept
    #[arg(long)]
    statusline: bool,
    #[command(flatten)]
    place: ScopeFlags,
    /// Change this client's settings
    #[arg(long, hide = CLIENTS.len() == 1, default_value = DEFAULT_CLIENT.facts().name, value_parser = client_named)]
    client: &'static dyn Client,
}

/// Take out all that `install` put in the client's settings
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch uninstall")]
pub struct Uninstall {
    #[command(flatten)]
    place: ScopeFlags,
    /// Change this client's settings
    #[arg(long, hide = CLIENTS.len() == 1, default_value = DEFAULT_CLIENT.facts().name, value_parser = client_named)]
    client: &'static dyn Client,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct ScopeFlags {
    /// Use this folder's shared settings, instead of your user settings
    #[arg(long)]
    project: bool,
    /// Use this folder's local settings, which are not committed
    #[arg(long)]
    local: bool,
}

impl ScopeFlags {
    fn scope(&self) -> Scope {
        match self {
            Self { project: true, .. } => Scope::Project,
            Self { local: true, .. } => Scope::Local,
            _ => Scope::User,
        }
    }
}

pub fn install(Install { minimal, telemetry, statusline, place, client }: Install) -> Result<Exit> {
    let lines = |text: String| text.lines().map(plain).collect::<Vec<_>>().join("\n");
    client.install(&InstallOptions { scope: place.scope(), minimal, telemetry, status_line: statusline }, &|said| {
        match said {
            InstallMessage::Result(text) => drop(output::print(lines(text))),
            InstallMessage::Remark(text) => output::remark(lines(text)),
        }
    })?;
    Ok(Exit::SUCCESS)
}

pub fn uninstall(Uninstall { place, client }: Uninstall) -> Result<Exit> {
    output::print(plain(&client.uninstall(place.scope())?))?;
    let mut others = CLIENTS.iter().filter(|other| other.facts().name != client.facts().name);
    let is_unused = place.scope() == Scope::User && !others.any(|other| other.inspect(".".as_ref()).has_our_exporter);
    // A slip in config.toml must not stand in the way of leaving.
    let receiver = Settings::load().ok().and_then(|settings| settings.telemetry).filter(|_| is_unused);
    if receiver.map(|receiver| receiver.remove_from_config()).transpose()? == Some(true) {
        output::print("Turned the telemetry receiver off.")?;
    }
    Ok(Exit::SUCCESS)
}
