//! `donewatch status`: every session, those that need a person first.

use std::io;

use anyhow::Result;

use super::exit::Exit;
use super::output;
use crate::config::Settings;
use crate::journal::Store;
use crate::route::Routes;
use crate::survey::{Filter, Sighting, Survey, sort_by_need};
use crate::view::{self, Entry};
use crate::watch::Heartbeat;

/// Show the open sessions and the ten that ended last
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  donewatch status\n  donewatch status 3fa9 --json\n  donewatch status --line --project ."
)]
pub struct Args {
    /// Only this one: its hash or the client's id, or the start of either
    session: Option<String>,
    /// Every stored session, with the labels that need a search
    #[arg(long)]
    all: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    /// Print only a count, such as "2 need you, 5 working, 3 done"
    #[arg(long, conflicts_with = "json")]
    line: bool,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(args: Args) -> Result<Exit> {
    let (survey, filter) = (lenient_survey(output::remark)?, &args.filter);
    if let Some(trouble) = Heartbeat::read(&survey.store).and_then(|beat| beat.telemetry.trouble) {
        output::remark(format_args!("warning: {trouble}"));
    }
    let mut sightings = match &args.session {
        Some(name) => survey.labelled(&[survey.find(name)?])?,
        None if args.all || filter.batch.is_some() => survey.all()?,
        None => survey.current()?,
    };
    if args.session.is_some() {
        sightings.iter_mut().for_each(|sighting| survey.note_if_outdated(sighting));
    }
    if filter.project.is_some() {
        survey.add_labels(&mut sightings)?;
    }
    sightings.retain(|sighting| filter.admits(sighting));
    if args.line {
        output::print(view::tally(&sightings))?;
    } else {
        list(sightings, args.json, if filter.is_empty() { view::NO_SESSIONS_YET } else { "No session fits." })?;
    }
    Ok(Exit::SUCCESS)
}

/// A slip in the settings must not hide a session that waits.
pub fn lenient_survey(warn: impl FnOnce(String)) -> io::Result<Survey> {
    let settings = Routes::load().map(|config| config.settings).unwrap_or_else(|error| {
        warn(format!("warning: the settings are ignored: {error:#}"));
        Settings::load().unwrap_or_default()
    });
    Survey::new(Store::locate()?, settings.leases())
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
