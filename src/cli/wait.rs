//! `donewatch wait`: blocks until a session is at rest, and exits with its state.

use std::time::Duration;

use anyhow::Result;

use super::exit::Exit;
use super::output;
use super::session_argument;
use crate::config::parse_duration;
use crate::journal::JournalReader;
use crate::sessions::SessionReader;
use crate::state::State;
use crate::view::plain;

/// Wait until a session no longer works, and exit with its state
#[derive(clap::Args)]
#[command(after_help = "\
Exit codes:
  0 complete, 1 outcome_missing, 2 bad call, 3 uncertain, 4 failed, 5 stalled,
  6 waiting_human, 7 still going when the time ran out

Example:
  donewatch wait 3fa9 --timeout 30m && git push")]
pub struct Args {
    #[arg(help = session_argument::HELP, add = session_argument::candidates())]
    session: String,
    /// Give up after this long, such as 90s or 2h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
}

pub fn run(args: Args) -> Result<Exit> {
    let reader = SessionReader::locate()?;
    let view = reader.wait(&mut JournalReader::new(reader.find(&args.session)?), args.timeout)?;
    let status = &view.status;
    if view.is_at_rest() {
        output::print(format_args!("{}: {}", status.name(), plain(&status.next_action)))?;
        Ok(status.state.into())
    } else {
        output::print(format_args!("{}: the time ran out", status.name()))?;
        Ok(State::Working.into())
    }
}
