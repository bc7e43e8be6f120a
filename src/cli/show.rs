//! `donewatch show`: one session's state, the evidence for it, and its history.

use anyhow::Result;

use super::exit::Exit;
use super::output;
use super::status::lenient_survey;
use crate::journal::Follower;
use crate::process::local_zone;
use crate::replay::export;
use crate::view::{self, Dossier, Timeline};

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
    let survey = lenient_survey(output::remark)?;
    let id = survey.find(&args.session)?;
    if args.export {
        output::print(export(&survey, id)?)?;
        return Ok(Exit::SUCCESS);
    }
    let mut timeline = Timeline::new(survey.leases);
    let mut sighting = survey.look_with(&mut Follower::new(id), |line, session| timeline.follow(line, session))?;
    survey.add_labels([&mut sighting])?;
    survey.note_if_outdated(&mut sighting);
    let dossier = Dossier::new(sighting, timeline, &survey.store);
    if args.json {
        output::print_json(&dossier.json())?;
    } else {
        let sheet = view::sheet(&dossier, local_zone(), view::terminal_width().unwrap_or(WIDTH).min(WIDTH));
        output::print(format_args!("{}\n\n{}", view::heading(&dossier.sighting), sheet.trim_end()))?;
    }
    Ok(Exit::SUCCESS)
}
