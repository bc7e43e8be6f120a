//! `donewatch accept`: a person has the last word.

use anyhow::Result;

use super::exit::Exit;
use super::{output, session_argument};
use crate::sessions::SessionReader;
use crate::watch::ensure_watcher;

/// Accept a session's work as it stands, whatever its checks say
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch accept fix-dates --why 'The old test was wrong'")]
pub struct Args {
    #[arg(help = session_argument::HELP, add = session_argument::candidates())]
    session: String,
    /// Say why. The reason is kept with the task, and goes to its board
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    why: String,
}

pub fn run(args: Args) -> Result<Exit> {
    let reader = SessionReader::locate()?;
    let view = reader.accept(reader.find(&args.session)?, &args.why)?;
    // However long ago it ended, the watcher must now tell the board.
    reader.store.index().mark_open(view.id)?;
    ensure_watcher(&reader.store)?;
    output::print(format_args!("Accepted {}: {}", view.id.short(), view.status.name()))?;
    Ok(Exit::SUCCESS)
}
