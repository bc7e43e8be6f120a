//! `donewatch ack`: marks a session as seen, which silences its current alert.

use anyhow::Result;

use super::exit::Exit;
use super::session_argument::lenient_reader;
use super::{output, session_argument};
use crate::observe::sessions::{Group, SessionView};

/// Mark a session as seen, and silence its current alert
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch ack 3fa9\n  donewatch ack --all")]
pub struct Args {
    #[arg(help = session_argument::HELP, add = session_argument::candidates(), required_unless_present = "all")]
    session: Option<String>,
    /// Mark every session that needs you or has a new result
    #[arg(long, conflicts_with = "session")]
    all: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let reader = lenient_reader(output::remark)?;
    let is_open_matter = |view: &SessionView| !view.is_seen() || view.group() <= Group::Uncertain;
    let ids = match &args.session {
        Some(name) => vec![reader.find(name)?],
        None => reader.current_states()?.into_iter().filter(is_open_matter).map(|view| view.id).collect(),
    };
    if ids.is_empty() {
        output::print("No session has a result that you have not seen.")?;
    }
    for id in ids {
        output::print(format_args!(
            "Marked session {} as seen. Its state is {}.",
            id.short(),
            reader.acknowledge(id)?.status.name()
        ))?;
    }
    Ok(Exit::SUCCESS)
}
