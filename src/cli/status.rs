//! `donewatch status`: every session, those that need a person first.

use std::io;

use anyhow::Result;
use serde_json::Value;

use super::exit::Exit;
use super::session_argument::lenient_reader;
use super::{output, session_argument};
use crate::alerts::watch::Heartbeat;
use crate::observe::sessions::{Filter, SessionView, ask_hosts, host_name, sort_by_need};
use crate::platform::now;
use crate::view;
use crate::view::{SessionJson, SessionRow, rows_of};

/// List your sessions, each with its state and what to do next
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  donewatch status\n  donewatch status 3fa9 --json\n  donewatch status --line --project ."
)]
pub struct Args {
    #[arg(help = session_argument::HELP, add = session_argument::candidates())]
    session: Option<String>,
    /// List every stored session
    #[arg(long)]
    all: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    /// Print only a count, such as "2 need you, 5 working, 3 done"
    #[arg(long, conflicts_with = "json")]
    line: bool,
    /// Add the sessions of this machine, through ssh. It may be repeated
    #[arg(long = "host", value_name = "NAME", value_parser = host_name, conflicts_with = "session")]
    hosts: Vec<String>,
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
        views.iter_mut().for_each(|view| reader.look_closely(view));
    }
    if filter.project.is_some() {
        reader.add_labels(&mut views)?;
    }
    views.retain(|view| filter.admits(view));
    let elsewhere = of_hosts(&args);
    if args.line {
        let groups = views.iter().map(SessionView::group);
        output::print(view::tally(groups.chain(rows_of(&elsewhere).iter().map(|row| row.group))))?;
    } else {
        let if_none = if filter.is_empty() { view::no_sessions_yet() } else { "No session matches.".into() };
        list(views, elsewhere, args.json, &if_none)?;
    }
    Ok(Exit::SUCCESS)
}

fn of_hosts(args: &Args) -> Vec<Value> {
    let words = ["status".into(), "--json".into()]
        .into_iter()
        .chain(args.filter.arguments())
        .chain(args.all.then(|| "--all".into()));
    ask_hosts(&args.hosts, &Vec::from_iter(words), SessionRow::can_be_read_from)
}

pub fn list(mut views: Vec<SessionView>, elsewhere: Vec<Value>, as_json: bool, if_none: &str) -> io::Result<()> {
    #[derive(serde::Serialize)]
    #[serde(untagged)]
    enum Entry<'a> {
        Here(Box<SessionJson<'a>>),
        Elsewhere(Value),
    }
    sort_by_need(&mut views);
    if as_json {
        let here = views.iter().map(|view| Entry::Here(Box::new(view.into())));
        return output::print_json(&Vec::from_iter(here.chain(elsewhere.into_iter().map(Entry::Elsewhere))));
    }
    let mut rows: Vec<_> = views.iter().map(SessionRow::from).chain(rows_of(&elsewhere)).collect();
    if !elsewhere.is_empty() {
        rows.sort_by_key(|row| row.group);
    }
    // Take the time from the views, since a replay has its own clock.
    let now = views.last().map_or_else(now, |view| view.at).wall;
    output::print(if rows.is_empty() { if_none.into() } else { view::table(&rows, now, view::terminal_width()) })
}
