//! `donewatch replay`: the states that a recorded file leads to.

use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::exit::Exit;
use super::{output, status};
use crate::config::parse_duration;
use crate::record::{Millis, millis};
use crate::replay::{EXAMPLE, Reader, Replay, parse_time};
use crate::state::Leases;
use crate::view::plain;

/// Classify the sessions of a recorded file; nothing is stored
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch replay\n  donewatch replay --now 2026-12-01T11:40:00Z --lease 5m")]
pub struct Args {
    /// JSON Lines, or - for standard input [default: seven sessions in seven states]
    file: Option<PathBuf>,
    /// Classify at this time and ignore later lines [default: the file's last time]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    now: Option<Millis>,
    /// How long a turn may be silent before it is stalled [default: 15m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    lease: Option<Duration>,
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
    let default = Leases::default();
    let mut replay = Replay::new(Leases { turn: args.lease.map_or(default.turn, millis), ..default }, args.now);
    let mut reader = Reader::new(input);
    let mut exit = Exit::SUCCESS;
    while let Some(step) = reader.next_step().map_err(|error| anyhow!(plain(&format!("{origin}: {error:#}"))))? {
        if let Some(miss) = replay.play(step) {
            output::remark(plain(&format!("{origin}: {miss}")));
            exit = Exit::UNMET;
        }
    }
    status::list(replay.finish(), args.json, "No sessions: there was no event to replay.")?;
    Ok(exit)
}
