//! `donewatch nudge`: resumes a session once, or says what to type into it.

use anyhow::Result;

use super::exit::Exit;
use super::unattended::Options;
use super::{batch, session_argument};
use crate::clients::client_of;
use crate::core::state::State;
use crate::observe::sessions::SessionReader;
use crate::platform::top_of;
use crate::storage::journal::JournalReader;
use crate::unattended::batch::TaskOfABatch;
use crate::unattended::run::{RunContext, nudge};

/// Resume a session that has ended, with your answer or its failed checks
///
/// If the session is a task of a batch, it is committed once it is complete. If the session is still open, this command only prints what to type into it.
#[derive(clap::Args)]
#[command(after_help = "\
Exit codes:
  0 complete, 1 outcome_missing, 2 usage error, 3 uncertain, 4 failed, 5 stalled,
  6 waiting_human, 7 still going

Example:
  donewatch nudge night/timing 'Use perf_hooks'
  donewatch nudge 3fa9 -- --permission-mode acceptEdits")]
pub struct Args {
    #[arg(help = session_argument::HELP, add = session_argument::candidates())]
    session: String,
    /// Tell the agent this, such as the answer to its question
    answer: Option<String>,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args) -> Result<Exit> {
    let reader = SessionReader::locate()?;
    let id = reader.find(&args.session)?;
    let (given, is_json) = (args.options.given_client()?, args.options.json);
    let task = TaskOfABatch::of(&reader.store, id)?;
    let usual = client_of(&JournalReader::read(&reader.store, id)?.session);
    let (console, command) = args.options.open(None, usual)?;
    let of_the_batch = task.as_ref().map(|task| task.client(&given)).transpose()?;
    let command = of_the_batch
        .filter(|(client, _)| client.facts().name == usual.facts().name)
        .map_or(command, |(_, command)| command);
    let context = RunContext { checkout: task.as_ref().map(|task| top_of(&task.plan.tree.root)), ..console.context() };
    let outcome =
        nudge(id, args.answer.as_deref().map(str::trim).filter(|answer| !answer.is_empty()), command, context)?;
    let exit = console.report(&outcome)?;
    let is_delivered = task
        .filter(|_| outcome.state() == State::Complete)
        .map(|task| batch::commit(&reader, &task, is_json))
        .transpose()?;
    Ok(if is_delivered == Some(false) { Exit::UNMET } else { exit })
}
