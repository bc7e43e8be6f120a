//! `donewatch ack`: "I know about this one."

use anyhow::Result;

use super::exit::Exit;
use super::output;
use super::status::lenient_reader;
use crate::journal::JournalReader;

/// Silence a session's alerts until its next wait or failure
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch ack 3fa9")]
pub struct Args {
    /// Its hash or the client's id, or the start of either
    session: String,
}

pub fn run(args: Args) -> Result<Exit> {
    let reader = lenient_reader(output::remark)?;
    let view = reader.acknowledge(&mut JournalReader::new(reader.find(&args.session)?))?;
    output::print(format_args!("Acknowledged {}: {}", view.id.short(), view.status.name()))?;
    Ok(Exit::SUCCESS)
}
