//! `donewatch status`: every session, those that need a person first.

use std::io;

use anyhow::Result;

use super::exit::Exit;
use super::output;
use crate::config::Settings;
use crate::journal::Store;
use crate::route::Routes;
use crate::sessions::{Filter, SessionReader, SessionView, sort_by_need};
use crate::view;
use crate::view::SessionJson;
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
    let (reader, filter) = (lenient_reader(output::remark)?, &args.filter);
    if let Some(trouble) = Heartbeat::read(&reader.store).and_then(|beat| beat.telemetry.trouble) {
        output::remark(format_args!("warning: {trouble}"));
    }
    let mut views = match &args.session {
        Some(name) => reader.labelled(&[reader.find(name)?])?,
        None if args.all || filter.batch.is_some() => reader.all()?,
        None => reader.current()?,
    };
    if args.session.is_some() {
        views.iter_mut().for_each(|view| reader.note_if_outdated(view));
    }
    if filter.project.is_some() {
        reader.add_labels(&mut views)?;
    }
    views.retain(|view| filter.admits(view));
    if args.line {
        output::print(view::tally(&views))?;
    } else {
        let if_none = if filter.is_empty() { view::no_sessions_yet() } else { "No session fits.".into() };
        list(views, args.json, &if_none)?;
    }
    Ok(Exit::SUCCESS)
}

/// A slip in the settings must not hide a session that waits.
pub fn lenient_reader(warn: impl FnOnce(String)) -> io::Result<SessionReader> {
    let settings = Settings::load().and_then(Routes::of).map(|config| config.settings).unwrap_or_else(|error| {
        warn(format!("warning: the settings are ignored: {error:#}"));
        Settings::load().unwrap_or_default()
    });
    Ok(SessionReader { store: Store::locate()?, leases: settings.leases() })
}

pub fn list(mut views: Vec<SessionView>, as_json: bool, if_none: &str) -> io::Result<()> {
    sort_by_need(&mut views);
    if as_json {
        output::print_json(&views.iter().map(SessionJson::from).collect::<Vec<_>>())
    } else if views.is_empty() {
        output::print(if_none)
    } else {
        output::print(view::table(&views, view::terminal_width()))
    }
}
