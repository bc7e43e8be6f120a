//! `donewatch wait`: blocks until a session is at rest, and exits with its state.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::exit::Exit;
use super::{output, session_argument};
use crate::core::state::State;
use crate::observe::sessions::{Filter, SessionReader};
use crate::platform::WorkTree;
use crate::storage::config::parse_duration;
use crate::storage::journal::JournalReader;
use crate::verify::task::BatchFolder;
use crate::view::{BatchSummary, plain, tally};

const POLL: Duration = Duration::from_millis(200);
/// The least time to wait for a batch, since one that was started a moment ago does not yet show as running.
const STARTUP: Duration = Duration::from_secs(1);

/// Wait until a session stops working, and print its state
#[derive(clap::Args)]
#[command(after_help = "\
Exit codes:
  0 complete, 1 outcome_missing, 2 usage error, 3 uncertain, 4 failed, 5 stalled,
  6 waiting_human, 7 still going when the time ran out

Example:
  donewatch wait 3fa9 --timeout 30m && git push")]
pub struct Args {
    #[arg(help = session_argument::HELP, add = session_argument::candidates(), required_unless_present = "batch")]
    session: Option<String>,
    /// Wait for this whole batch instead. The exit code is 0 if all its tasks are complete, else 1
    #[arg(long, value_name = "NAME", conflicts_with = "session")]
    batch: Option<String>,
    /// Give up after this long, such as 90s or 2h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
}

pub fn run(args: Args) -> Result<Exit> {
    let reader = SessionReader::locate()?;
    if let Some(name) = &args.batch {
        return for_batch(&reader, name, args.timeout);
    }
    let view = reader.wait(&mut JournalReader::new(reader.find(&args.session.unwrap_or_default())?), args.timeout)?;
    let status = &view.status;
    if view.is_at_rest() && status.state == State::Complete && !view.session.is_live() && view.standing.is_outdated {
        output::print(format_args!(
            "{}, but the files have changed since they were checked: {}",
            status.name(),
            status.next_action
        ))?;
        Ok(State::Uncertain.into())
    } else if view.is_at_rest() {
        output::print(format_args!("{}: {}", status.name(), plain(&status.next_action)))?;
        Ok(status.state.into())
    } else {
        output::print(format_args!("{}: the time ran out", status.name()))?;
        Ok(State::Working.into())
    }
}

/// Waits for the batch that `donewatch batch` runs under this name, or else for the runs started with `--batch NAME`.
fn for_batch(reader: &SessionReader, name: &str, timeout: Option<Duration>) -> Result<Exit> {
    let (began, here) = (Instant::now(), WorkTree::current().ok().map(|tree| tree.repository));
    let filter = Filter { batch: Some(name.into()), ..Filter::default() };
    loop {
        let stored = BatchFolder::named(&reader.store, name, here.as_deref());
        let is_running = match &stored {
            Some((folder, _)) => folder.is_running(&reader.store)?,
            None => reader.current_states()?.iter().any(|view| filter.admits(view) && !view.is_at_rest()),
        };
        if is_running && timeout.is_some_and(|timeout| began.elapsed() >= timeout) {
            output::print("working: the time ran out")?;
            return Ok(State::Working.into());
        } else if is_running || began.elapsed() < STARTUP {
            thread::sleep(POLL);
            continue;
        }
        let is_complete = if let Some((folder, batch)) = stored {
            let summary = BatchSummary::read(reader, &folder, &batch)?;
            output::print(summary.text()).map(|()| summary.complete)?
        } else {
            let views: Vec<_> = reader.all()?.into_iter().filter(|view| filter.admits(view)).collect();
            ensure!(!views.is_empty(), "no batch is called {name:?}: start it first");
            output::print(tally(views.iter().map(|view| view.group())))?;
            views.iter().all(|view| view.status.state == State::Complete)
        };
        return Ok(if is_complete { Exit::SUCCESS } else { Exit::UNMET });
    }
}
