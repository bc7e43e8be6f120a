//! `donewatch nudge`: resumes a session once, or says what to type into it.

use anyhow::Result;

use super::exit::Exit;
use super::session_argument;
use super::unattended::Options;
use crate::clients::client_of;
use crate::observe::sessions::SessionReader;
use crate::storage::journal::JournalReader;
use crate::unattended::run::nudge;

/// Resume a failed or ended session once, and check it again
///
/// For an open session, it prints what to type.
#[derive(clap::Args)]
#[command(after_help = "\
Exit codes:
  0 complete, 1 outcome_missing, 2 bad call, 3 uncertain, 4 failed, 5 stalled,
  6 waiting_human, 7 still going

Example:
  donewatch nudge 3fa9 -- --permission-mode acceptEdits")]
pub struct Args {
    #[arg(help = session_argument::HELP, add = session_argument::candidates())]
    session: String,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args) -> Result<Exit> {
    let reader = SessionReader::locate()?;
    let id = reader.find(&args.session)?;
    let (console, client) = args.options.open(None, client_of(&JournalReader::read(&reader.store, id)?.session))?;
    let outcome = nudge(id, client, console.context())?;
    console.report(&outcome)
}
