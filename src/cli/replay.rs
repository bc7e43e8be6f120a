//! `donewatch replay`: the states that a recorded file leads to.

use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::exit::Exit;
use super::{output, status};
use crate::alerts::route::{DryRun, PlannedAlert, Route, Routes};
use crate::core::record::{Millis, millis};
use crate::observe::replay::{EXAMPLE, Replay, StepReader, parse_time};
use crate::storage::config::{Settings, parse_duration};
use crate::view::plain;

/// Replay a recording of sessions
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  donewatch replay\n  donewatch replay --now 2026-12-01T11:40:00Z --lease 5m\n  donewatch replay --routes"
)]
pub struct Args {
    /// Read this file of JSON Lines, or standard input for - [default: seven sessions in seven states]
    file: Option<PathBuf>,
    /// Show the states at this time, and ignore later lines [default: the file's last time]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    now: Option<Millis>,
    /// Call a turn stalled after this much silence [default: 15m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    lease: Option<Duration>,
    /// Print what the routes of config.toml would send, and send nothing
    #[arg(long)]
    routes: bool,
    /// Put the final states on this board, as the board sink would
    #[arg(long, value_name = "NAME", conflicts_with = "routes")]
    board: Option<String>,
    /// Give the board's tasks and asks to this owner [default: the owner of a board route, else you]
    #[arg(long, value_name = "NAME", requires = "board")]
    owner: Option<String>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let (origin, input): (String, Box<dyn Read>) = match &args.file {
        None => ("the example".into(), Box::new(EXAMPLE.as_bytes())),
        Some(path) if path.as_os_str() == "-" => ("standard input".into(), Box::new(io::stdin())),
        Some(path) => (path.display().to_string(), Box::new(fs_err::File::open(path)?)),
    };
    let mut replay = Replay::new(args.lease.map(millis), args.now);
    let leases = replay.leases;
    let mut dry_run = args
        .routes
        .then(|| Settings::load().and_then(Routes::of))
        .transpose()?
        .map(|it| DryRun::new(it.in_force(true), leases));
    let board = args.board.as_deref().map(|board| board_route(board, args.owner)).transpose()?;
    let mut reader = StepReader::new(input);
    let mut exit = Exit::SUCCESS;
    while let Some(step) = reader.next_step().map_err(|error| anyhow!(plain(&format!("{origin}: {error:#}"))))? {
        if let Some(dry_run) = dry_run.as_mut().filter(|_| args.now.is_none_or(|now| step.at.wall <= now)) {
            dry_run.play(&step);
        }
        if let Some(miss) = replay.play(step) {
            output::remark(plain(&format!("{origin}: {miss}")));
            exit = Exit::UNMET;
        }
    }
    if args.file.is_none() && !args.json {
        output::remark("These are sample sessions. To replay a recording of your own, name its file.");
    }
    let views = replay.finish();
    if let Some(route) = board {
        for view in views.iter().filter(|view| route.concerns(view)) {
            let sent = route.send(&route.message(view.clone().into(), [].into_iter()));
            sent.map_err(|failure| anyhow!("{} is not on the board: {}", plain(&view.short_label()), failure.cause))?;
        }
    }
    match dry_run {
        Some(dry_run) => print_planned(&dry_run.finish(views.first().map(|it| it.at).unwrap_or_default()), args.json)?,
        None => status::list(views, Vec::new(), args.json, "No sessions: there was no event to replay.")?,
    }
    Ok(exit)
}

fn board_route(board: &str, owner: Option<String>) -> Result<Route> {
    let written =
        Settings::load().and_then(Routes::of)?.in_force(false).into_iter().find(|route| route.kind == "board");
    Route::to_board(board, owner.or(written.map(|route| route.owner.clone())).as_deref())
}

fn print_planned(alerts: &[PlannedAlert], as_json: bool) -> io::Result<()> {
    if as_json {
        return output::print_json(&alerts);
    }
    for PlannedAlert { at, sink, message } in alerts {
        let text = format!("{}. {}", message.title(), message.body().replace('\n', " ("));
        output::print(format_args!("{at}  {sink:<7}  {})", plain(&text)))?;
    }
    if alerts.is_empty() { output::print("The routes would send nothing.") } else { Ok(()) }
}
