//! `donewatch status`: every session, those that need a person first.

use std::io;

use anyhow::Result;

use super::exit::Exit;
use super::output;
use crate::config::Settings;
use crate::journal::Store;
use crate::route::Routes;
use crate::survey::{Sighting, Survey, sort_by_need};
use crate::view::{self, Entry};
use crate::watch::Heartbeat;

/// Show the open sessions and the ten that ended last
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch status\n  donewatch status 3fa9 --json")]
pub struct Args {
    /// Only this one: its hash or the client's id, or the start of either
    session: Option<String>,
    /// Every stored session, with the labels that need a search
    #[arg(long)]
    all: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    // A slip in the settings must not hide a session that waits.
    let settings = Routes::load().map(|config| config.settings).unwrap_or_else(|error| {
        output::remark(format_args!("warning: the settings are ignored: {error:#}"));
        Settings::load().unwrap_or_default()
    });
    let survey = Survey::new(Store::locate()?, settings.leases())?;
    if let Some(trouble) = Heartbeat::read(&survey.store).and_then(|beat| beat.telemetry.trouble) {
        output::remark(format_args!("warning: {trouble}"));
    }
    let sightings = match &args.session {
        Some(name) => survey.labelled(&[survey.find(name)?])?,
        None if args.all => survey.all()?,
        None => survey.current()?,
    };
    list(sightings, args.json, "No sessions yet. Run `donewatch install` once, then start Claude Code.")?;
    Ok(Exit::SUCCESS)
}

pub fn list(mut sightings: Vec<Sighting>, as_json: bool, if_none: &str) -> io::Result<()> {
    sort_by_need(&mut sightings);
    if as_json {
        output::print_json(&sightings.iter().map(Entry::from).collect::<Vec<_>>())
    } else if sightings.is_empty() {
        output::print(if_none)
    } else {
        output::print(view::table(&sightings, view::terminal_width()))
    }
}
