//! `donewatch proof`: the evidence for a session's work, for a pull request.

use anyhow::{Context, Result, ensure};

use super::exit::Exit;
use super::{output, session_argument};
use crate::journal::JournalReader;
use crate::judge::{is_outdated, uncommitted_work};
use crate::sessions::SessionReader;
use crate::state::State;
use crate::task::{BatchFolder, TaskFolder};
use crate::view::proof::Proof;

/// Print the evidence for a session's work, as Markdown for a pull request
#[derive(clap::Args)]
#[command(after_help = "\
Exit codes:
  0 complete, 1 outcome_missing, 2 bad call or no verdict, 3 uncertain

Example:
  donewatch proof night/dates | gh pr create --title 'Fix the dates' --body-file -")]
pub struct Args {
    #[arg(help = session_argument::HELP, add = session_argument::candidates())]
    session: String,
}

pub fn run(args: Args) -> Result<Exit> {
    let reader = SessionReader::locate()?;
    let (store, id) = (&reader.store, reader.find(&args.session)?);
    let (view, folder) = (reader.read(&mut JournalReader::new(id))?, TaskFolder::of(store, id));
    let found = || Some((folder.task(view.session.binding()?)?, folder.report(view.session.verdict()?)?));
    let (task, report) =
        found().with_context(|| format!("the session is {}, and has no verdict to show", view.status.name()))?;
    let of_batches =
        BatchFolder::all(store).flat_map(|(batch, record)| record.tasks.into_iter().map(move |name| batch.task(&name)));
    let delivered =
        of_batches.flatten().find(|it| it.session == Some(id)).and_then(|it| Some((it.delivery?.commit, it.start?.0)));
    let place = folder.place(&task.root);
    let is_current = !is_outdated(store, id, &view.session);
    ensure!(
        is_current,
        "the files have changed since the verdict: run `donewatch verify --session {}` first",
        id.short()
    );
    let (commit, base, is_dirty) = match (delivered, folder.baseline(&task).and_then(|it| it.changes(&place).ok())) {
        (_, Some(changes)) => {
            (place.git()?.commit("HEAD")?, Some(changes.base), !uncommitted_work(store, id)?.is_empty())
        }
        (Some((commit, start)), None) => (Some(commit), Some(start), false),
        (None, None) => (None, None, false),
    };
    let (state, contract) = (view.status.name(), &task.contract()?);
    let is_dirty = is_dirty && place.git()?.text(&["status", "--porcelain"]).is_ok_and(|it| !it.is_empty());
    output::print(
        Proof { state, commit, is_dirty, base, contract, arguments: &task.arguments, report: &report }.markdown(),
    )?;
    Ok(if view.status.is_still_going() { State::Uncertain } else { view.status.state }.into())
}
