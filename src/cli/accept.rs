//! `donewatch accept`: lets a person accept work, whatever its checks found.

use std::io;

use anyhow::{Context, Result, bail, ensure};

use super::exit::Exit;
use super::{batch, output, session_argument};
use crate::alerts::watch::{Sender, ensure_watcher, share_variables};
use crate::clients::enclosing_client;
use crate::core::record::SessionId;
use crate::core::words::listed_if_any;
use crate::observe::sessions::{SessionReader, SessionView};
use crate::platform::WorkTree;
use crate::unattended::batch::TaskOfABatch;
use crate::verify::task::{Acceptance, Acceptances, TaskFolder, VerdictReport};
use crate::view::plain;

/// Accept a session's work, even if a check failed or asked for a review
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  donewatch accept fix-dates\n  donewatch accept fix-dates --why 'The old test was wrong'\n  donewatch accept --forget 5c1e9a07b3d2"
)]
pub struct Args {
    #[arg(help = session_argument::HELP, add = session_argument::candidates(), required_unless_present = "forget")]
    session: Option<String>,
    /// Give a reason, which appears in the pull request and on the task board
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, default_value = "", hide_default_value = true)]
    why: String,
    /// Ask about these findings again in later work. With no id, this applies to all in the repository. `donewatch contracts` lists the ids
    #[arg(long, value_name = "ID", num_args = 0.., conflicts_with_all = ["session", "why"])]
    forget: Option<Vec<String>>,
}

pub fn run(args: Args) -> Result<Exit> {
    let reader = SessionReader::locate()?;
    if let Some(ids) = args.forget {
        return forget(&Acceptances::of(&reader.store, &WorkTree::current()?), &ids);
    }
    require_a_person("accept")?;
    let id = reader.find(&args.session.unwrap_or_default())?;
    // A watcher that is already running may no longer have this session's variables.
    let _ = share_variables(&reader.store, id, Sender::Command);
    let despite = despite_failures(&TaskFolder::of(&reader.store, id).latest_report().unwrap_or_default());
    let settled = accept(&reader, id, &args.why)?;
    let state = settled[0].status.name();
    output::print(format_args!("Accepted the work of session {}{despite}. It is now {state}.", id.short()))?;
    deliver(&reader, &settled, Some(id))
}

pub fn require_a_person(command: &str) -> Result<()> {
    enclosing_client()
        .map_or(Ok(()), |client| bail!("only a person can accept work: run `donewatch {command}` outside {client}"))
}

/// Reports each settled session except `told`, and commits the work of all that are tasks of a batch.
pub fn deliver(reader: &SessionReader, settled: &[SessionView], told: Option<SessionId>) -> Result<Exit> {
    let mut exit = Exit::SUCCESS;
    for view in settled {
        if Some(view.id) != told {
            output::print(format_args!(
                "You have accepted every finding of session {}, so it is now {}.",
                view.id.short(),
                view.status.name()
            ))?;
        }
        if let Some(task) =
            TaskOfABatch::of(&reader.store, view.id).context("the work is accepted, but could not be committed")?
            && !batch::commit(reader, &task, false)?
        {
            exit = Exit::UNMET;
        }
    }
    Ok(exit)
}

/// Accepts a session's work. Returns that session, followed by the others that waited only on the same findings.
pub fn accept(reader: &SessionReader, id: SessionId, why: &str) -> Result<Vec<SessionView>> {
    let settled = [vec![reader.accept(id, why)?], reader.apply_acceptances()?].concat();
    tell_the_watcher(reader, &settled)?;
    Ok(settled)
}

/// Makes the watcher look at these sessions again, so that the board is updated however long ago they ended.
pub fn tell_the_watcher(reader: &SessionReader, settled: &[SessionView]) -> io::Result<()> {
    settled.iter().try_for_each(|view| {
        reader.store.index().mark_open(view.id)?;
        ensure_watcher(&reader.store, view.id, Sender::Command)
    })
}

fn forget(remembered: &Acceptances, ids: &[String]) -> Result<Exit> {
    let mut chosen = remembered.all();
    let is_named = |id: &String, acceptance: &Acceptance| {
        !id.trim().is_empty() && acceptance.id.starts_with(&id.trim().to_lowercase())
    };
    for id in ids {
        ensure!(
            chosen.iter().any(|acceptance| is_named(id, acceptance)),
            "no accepted finding has the id {id}: `donewatch contracts` lists them"
        );
    }
    chosen.retain(|acceptance| ids.is_empty() || ids.iter().any(|id| is_named(id, acceptance)));
    if chosen.is_empty() {
        output::print("You have not accepted any finding in this repository.")?;
    }
    for acceptance in chosen {
        remembered.forget(&acceptance)?;
        output::print(format_args!("Forgot {}: {}", acceptance.id, plain(&acceptance.message)))?;
    }
    Ok(Exit::SUCCESS)
}

/// Returns a clause that names the failed checks, for the end of a sentence saying that work is accepted.
/// A person must not overrule a failure without knowing it.
pub fn despite_failures(report: &VerdictReport) -> String {
    listed_if_any(report.verdict().failed().map(|check| format!("\"{}\"", plain(check))))
        .map(|checks| format!(", although it failed the check {checks}"))
        .unwrap_or_default()
}
