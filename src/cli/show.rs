//! `donewatch show`: one session's state, the evidence for it, and its history.

use anyhow::{Result, ensure};

use super::exit::Exit;
use super::session_argument::lenient_reader;
use super::{output, session_argument};
use crate::observe::replay::export;
use crate::platform::local_zone;
use crate::ship::BranchWork;
use crate::storage::journal::JournalReader;
use crate::unattended::run::prompt_after;
use crate::view;
use crate::view::checks::styled_diff;
use crate::view::{SessionDetail, Timeline, plain};

/// The width of the timeline, unless the terminal is narrower.
const WIDTH: u16 = 100;

/// Show one session in detail: its state, its checks and its history
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch show 3fa9\n  donewatch show 3fa9 --export > session.jsonl")]
pub struct Args {
    #[arg(help = session_argument::HELP, add = session_argument::candidates())]
    session: String,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
    /// Print a replay file that is safe to attach to a bug report
    #[arg(long, conflicts_with = "json")]
    export: bool,
    /// Print the diff of the session's whole branch. On the default branch, print only the session's changes
    #[arg(long, conflicts_with_all = ["json", "export"])]
    diff: bool,
    /// Print what went wrong, as a prompt for the agent
    #[arg(long, conflicts_with_all = ["json", "export", "diff"])]
    failure: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let reader = lenient_reader(output::remark)?;
    let id = reader.find(&args.session)?;
    if args.export {
        output::print(export(&reader, id)?)?;
        return Ok(Exit::SUCCESS);
    }
    if args.diff {
        let diff = BranchWork::named(&reader, Some(&id.to_string()))?.diff(&reader, |_| true)?;
        ensure!(!diff.is_empty(), "the session has changed no file");
        output::print(styled_diff(&diff, "").trim_end())?;
        return Ok(Exit::SUCCESS);
    }
    if args.failure {
        let view = reader.read(&mut JournalReader::new(id))?;
        ensure!(view.needs_a_person(), "the session is {}, so there is no failure to print", view.status.name());
        output::print(Vec::from_iter(prompt_after(&reader.store, &view).lines().map(plain)).join("\n"))?;
        return Ok(Exit::SUCCESS);
    }
    let mut timeline = Timeline::new(reader.leases);
    let mut view = reader.read_with(&mut JournalReader::new(id), |line, session| timeline.follow(line, session))?;
    reader.add_labels([&mut view])?;
    reader.look_closely(&mut view);
    let detail = SessionDetail::new(view, timeline, &reader.store);
    if args.json {
        output::print_json(&detail.json())?;
    } else {
        let text = view::detail_text(&detail, &[], local_zone(), view::terminal_width().unwrap_or(WIDTH).min(WIDTH));
        output::print(format_args!("{}\n\n{}", view::heading(&(&detail.view).into()), text.trim_end()))?;
    }
    Ok(Exit::SUCCESS)
}
