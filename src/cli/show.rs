//! `donewatch show`: one session's state, the evidence for it, and its history.

use anyhow::Result;

use super::exit::Exit;
use super::output;
use super::status::lenient_reader;
use crate::journal::JournalReader;
use crate::platform::local_zone;
use crate::replay::export;
use crate::view;
use crate::view::{SessionDetail, Timeline};

/// Of the timeline, where no terminal says otherwise.
const WIDTH: u16 = 100;

/// Show why a session is in its state, its checks and its timeline
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch show 3fa9\n  donewatch show 3fa9 --export > session.jsonl")]
pub struct Args {
    /// Its hash or the client's id, or the start of either
    session: String,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
    /// Print a replay file that is safe to attach to a bug report
    #[arg(long, conflicts_with = "json")]
    export: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let reader = lenient_reader(output::remark)?;
    let id = reader.find(&args.session)?;
    if args.export {
        output::print(export(&reader, id)?)?;
        return Ok(Exit::SUCCESS);
    }
    let mut timeline = Timeline::new(reader.leases);
    let mut view = reader.read_with(&mut JournalReader::new(id), |line, session| timeline.follow(line, session))?;
    reader.add_labels([&mut view])?;
    reader.note_if_outdated(&mut view);
    let detail = SessionDetail::new(view, timeline, &reader.store);
    if args.json {
        output::print_json(&detail.json())?;
    } else {
        let text = view::detail_text(&detail, local_zone(), view::terminal_width().unwrap_or(WIDTH).min(WIDTH));
        output::print(format_args!("{}\n\n{}", view::heading(&detail.view), text.trim_end()))?;
    }
    Ok(Exit::SUCCESS)
}
