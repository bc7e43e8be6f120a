//! `donewatch accept`: a person has the last word.

use anyhow::Result;

use super::exit::Exit;
use super::{output, session_argument};
use crate::alerts::watch::{Sender, ensure_watcher, share_variables};
use crate::clients::enclosing_client;
use crate::observe::sessions::SessionReader;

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
    let id = reader.find(&args.session)?;
    // A watcher that runs may no longer have the session's own.
    let _ = enclosing_client().is_none().then(|| share_variables(&reader.store, id, Sender::Command));
    let view = reader.accept(id, &args.why)?;
    // However long ago it ended, the watcher must now tell the board.
    reader.store.index().mark_open(view.id)?;
    ensure_watcher(&reader.store, view.id, Sender::Command)?;
    output::print(format_args!("Accepted {}: {}", view.id.short(), view.status.name()))?;
    Ok(Exit::SUCCESS)
}
