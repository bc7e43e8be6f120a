//! `donewatch install` and `uninstall`: the hook's entries in one of the client's settings files.

use anyhow::Result;

use super::exit::Exit;
use super::output;
use crate::clients::{
    CLIENTS, Client, DEFAULT_CLIENT, InstallMessage, InstallOptions, Scope, client_help, client_named,
};
use crate::platform::on_path;
use crate::storage::config::Settings;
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
    #[arg(long, help = client_help("Change this client's settings, instead of the first's"), value_parser = client_named)]
    client: Option<&'static dyn Client>,
}

/// Take out all that `install` put in the client's settings
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch uninstall")]
pub struct Uninstall {
    #[command(flatten)]
    place: ScopeFlags,
    #[arg(long, help = client_help("Change this client's settings, instead of the first's"), value_parser = client_named)]
    client: Option<&'static dyn Client>,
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
    client.unwrap_or(DEFAULT_CLIENT).installer().install(
        &InstallOptions { scope: place.scope(), minimal, telemetry, status_line: statusline },
        &|said| match said {
            InstallMessage::Result(text) => drop(output::print(lines(text))),
            InstallMessage::Remark(text) => output::remark(lines(text)),
        },
    )?;
    let is_left_out = |it: &&&dyn Client| client.is_none() && it.installer().stop_timeout(".".as_ref()).is_none();
    for facts in
        CLIENTS[1..].iter().filter(is_left_out).map(|it| it.facts()).filter(|it| on_path(it.name).next().is_some())
    {
        output::print(format_args!("{} is here too: `donewatch install --client {}`", facts.title, facts.name))?;
    }
    Ok(Exit::SUCCESS)
}

pub fn uninstall(Uninstall { place, client }: Uninstall) -> Result<Exit> {
    let client = client.unwrap_or(DEFAULT_CLIENT);
    output::print(plain(&client.installer().uninstall(place.scope())?))?;
    // Only the first client is set up to export.
    let is_unused = place.scope() == Scope::User && client.facts().name == DEFAULT_CLIENT.facts().name;
    // A slip in config.toml must not stand in the way of leaving.
    let receiver = Settings::load().ok().and_then(|settings| settings.telemetry).filter(|_| is_unused);
    if receiver.map(|receiver| receiver.remove_from_config()).transpose()? == Some(true) {
        output::print("Turned the telemetry receiver off.")?;
    }
    Ok(Exit::SUCCESS)
}
