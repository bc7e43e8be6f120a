//! `donewatch install` and `uninstall`: the hook's entries in one of the client's settings files.

use anyhow::Result;

use super::exit::Exit;
use super::output;
use crate::clients::{
    Client, DEFAULT_CLIENT, InstallMessage, InstallOptions, Scope, client_help, client_named, copy_packaged_programs,
    hook_program, installable_clients,
};
use crate::platform::on_path;
use crate::storage::config::Settings;
use crate::view::plain;

/// Add the hook to each client on this machine
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  donewatch install\n  donewatch install --statusline --telemetry\n  donewatch install --local --minimal"
)]
pub struct Install {
    /// Run the hook at only six events. It then runs less often, but the states are less exact
    #[arg(long)]
    minimal: bool,
    /// Also have the client report tokens and cost. This works only in your user settings
    #[arg(long, conflicts_with_all = ["project", "local"])]
    telemetry: bool,
    /// Also show the result of the checks in the client's status line, below any line of your own
    #[arg(long)]
    statusline: bool,
    #[command(flatten)]
    place: ScopeFlags,
    #[arg(long, help = client_help("Change only this client's settings"), value_parser = client_named)]
    client: Option<&'static dyn Client>,
}

/// Remove donewatch from the clients' settings
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch uninstall")]
pub struct Uninstall {
    #[command(flatten)]
    place: ScopeFlags,
    #[arg(long, help = client_help("Change only this client's settings"), value_parser = client_named)]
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
    install_for(client, InstallOptions { scope: place.scope(), minimal, telemetry, status_line: statusline })
}

/// Installs the hook for the client `only`, or else for each client on the PATH.
/// If one client fails, the others still get their hook.
pub fn install_for(only: Option<&'static dyn Client>, options: InstallOptions) -> Result<Exit> {
    hook_program()?;
    copy_packaged_programs()?;
    let is_the_first = |client: &dyn Client| client.facts().name == DEFAULT_CLIENT.facts().name;
    let plain_options = InstallOptions { minimal: false, telemetry: false, status_line: false, ..options };
    let needs_the_first = options.require_plain(DEFAULT_CLIENT.facts()).is_err() || options.scope == Scope::Local;
    let is_here = |client: &&dyn Client| {
        (is_the_first(*client) && needs_the_first)
            || (options.scope != Scope::Local && on_path(client.facts().name).next().is_some())
    };
    let found = only.map_or_else(|| Vec::from_iter(installable_clients().filter(is_here)), |client| vec![client]);
    let (lines, mut exit) = (|text: String| Vec::from_iter(text.lines().map(plain)).join("\n"), Exit::SUCCESS);
    for client in if found.is_empty() { vec![DEFAULT_CLIENT] } else { found } {
        let title = client.facts().title;
        let installed = client.installer().install(
            if only.is_some() || is_the_first(client) { &options } else { &plain_options },
            &|said| match said {
                InstallMessage::Result(text) => drop(output::print(format_args!("{title}: {}", lines(text)))),
                InstallMessage::Remark(text) => output::remark(lines(text)),
            },
        );
        if let Err(error) = installed {
            output::complain(&error);
            exit = Exit::BAD_CALL;
        }
    }
    Ok(exit)
}

pub fn uninstall(Uninstall { place, client }: Uninstall) -> Result<Exit> {
    let (client, has_one) = (client.unwrap_or(DEFAULT_CLIENT), client.is_some());
    let has_the_hook = |other: &&dyn Client| other.installer().stop_timeout(".".as_ref()).is_some();
    for other in
        installable_clients().skip(1).filter(|_| !has_one && place.scope() != Scope::Local).filter(has_the_hook)
    {
        output::print(plain(&other.installer().uninstall(place.scope())?))?;
    }
    output::print(plain(&client.installer().uninstall(place.scope())?))?;
    // Only the default client is set up to export telemetry, so the receiver is unused once that is uninstalled.
    let is_unused = place.scope() == Scope::User && client.facts().name == DEFAULT_CLIENT.facts().name;
    // An error in config.toml must not prevent uninstalling.
    let receiver = Settings::load().ok().and_then(|settings| settings.telemetry).filter(|_| is_unused);
    if receiver.map(|receiver| receiver.remove_from_config()).transpose()? == Some(true) {
        output::print("Turned the telemetry receiver off.")?;
    }
    Ok(Exit::SUCCESS)
}
