//! `donewatch install` and `uninstall`: the hook's entries in one of the client's settings files.

use std::env;

use anyhow::Result;

use super::exit::Exit;
use super::{install_telemetry, output};
use crate::claude::hooks::{FIRST_WITH_INTERRUPT, client_version, dotted, registrations};
use crate::claude::settings::{Scope, SettingsFile, hook_program};
use crate::config::Settings;
use crate::record::Event;
use crate::view::plain;

/// Register the hook in Claude Code's settings
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  donewatch install\n  donewatch install --telemetry\n  donewatch install --local --minimal"
)]
pub struct Install {
    /// Only the six core events: fewer hook runs, and less exact states
    #[arg(long)]
    minimal: bool,
    /// Also have the client report tokens and cost; it takes this from your user settings only
    #[arg(long, conflicts_with_all = ["project", "local"])]
    telemetry: bool,
    #[command(flatten)]
    place: Place,
}

/// Take out all that `install` put in Claude Code's settings
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch uninstall")]
pub struct Uninstall {
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct Place {
    /// In this folder's .claude/settings.json, instead of your user settings
    #[arg(long)]
    project: bool,
    /// In this folder's .claude/settings.local.json, which is not committed
    #[arg(long)]
    local: bool,
}

impl Place {
    fn file(&self) -> Result<(SettingsFile, String)> {
        let scope = match self {
            Self { project: true, .. } => Scope::Project,
            Self { local: true, .. } => Scope::Local,
            _ => Scope::User,
        };
        let file = SettingsFile::of(scope, &env::current_dir()?)?;
        let name = plain(&file.path.to_string_lossy());
        Ok((file, name))
    }
}

pub fn install(args: Install) -> Result<Exit> {
    let (file, name) = args.place.file()?;
    let program = hook_program()?;
    let client = if args.minimal { None } else { client_version("claude") };
    let mut wanted = registrations(args.minimal, client);
    if args.minimal && (args.telemetry || Settings::load().is_ok_and(|settings| settings.telemetry.is_some())) {
        // A hook starts the receiver, and no core event comes before a session's first export.
        wanted.extend(registrations(false, None).into_iter().filter(|it| it.event == Event::SessionStart));
    }
    output::print(match file.install(&program, &wanted)? {
        true => format!("Registered {} events in {name}. New sessions appear in `donewatch status`.", wanted.len()),
        false => format!("Already installed in {name}."),
    })?;
    if args.telemetry {
        install_telemetry::switch_on(&file, &name)?;
    }
    if !args.minimal && client < Some(FIRST_WITH_INTERRUPT) {
        let version = dotted(FIRST_WITH_INTERRUPT);
        output::remark(format_args!(
            "note: Interrupt is left out, as no `claude` {version} or later is on the PATH; install again once one is"
        ));
    }
    if file.value()?["disableAllHooks"] == true {
        output::remark(format_args!(
            "warning: no hook runs while `disableAllHooks` is true in {name}: remove that line"
        ));
    }
    if args.place.project {
        output::remark("note: the entries name this machine's path to the hook; --local keeps them out of a commit");
    }
    Ok(Exit::SUCCESS)
}

pub fn uninstall(args: Uninstall) -> Result<Exit> {
    let (file, name) = args.place.file()?;
    output::print(match file.uninstall()? {
        true => format!("Removed the hook from {name}."),
        false => format!("The hook is not in {name}."),
    })?;
    if !args.place.project && !args.place.local {
        install_telemetry::stop_receiving()?;
    }
    Ok(Exit::SUCCESS)
}
