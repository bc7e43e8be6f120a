//! `donewatch proof`: the evidence for a session's work, for a pull request.

use anyhow::{Context, Result, ensure};

use super::exit::Exit;
use super::{output, session_argument};
use crate::core::state::State;
use crate::observe::sessions::{SessionReader, SessionView};
use crate::platform::Git;
use crate::storage::journal::Store;
use crate::verify::judge::uncommitted_work;
use crate::verify::task::{BatchFolder, TaskFolder};
use crate::view::proof::Proof;
use crate::work::baseline::untracked_outputs;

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
    let (view, folder) = (reader.standing(id)?, TaskFolder::of(store, id));
    let found = || Some((folder.task(view.session.binding()?)?, folder.report(view.session.verdict()?)?));
    let (task, report) =
        found().with_context(|| format!("the session is {}, and has no verdict to show", view.status.name()))?;
    let (commit, base, is_dirty) = match delivery_of(store, &view)? {
        Some((commit, start)) => (Some(commit), Some(start), false),
        None => {
            let advice = format!("run `donewatch verify --session {}` first", id.short());
            ensure!(!view.standing.is_outdated, "the files have changed since the verdict: {advice}");
            let place = folder.place(&task.root);
            match folder.baseline(&task).and_then(|it| it.changes(&place).ok()) {
                Some(changes) => {
                    let is_dirty = !uncommitted_work(store, id)?.is_empty();
                    (place.git()?.commit("HEAD")?, Some(changes.base), is_dirty)
                }
                None => (None, None, false),
            }
        }
    };
    let (state, contract) = (view.status.name(), &task.contract()?);
    let untracked_outputs = untracked_outputs(&task.root, &contract.watched_files().outputs);
    output::print(
        Proof {
            untracked_outputs,
            state,
            commit,
            is_dirty,
            base,
            contract,
            arguments: &task.arguments,
            report: &report,
        }
        .markdown(),
    )?;
    Ok(if view.status.is_still_going() { State::Uncertain } else { view.status.state }.into())
}

/// The commit that a batch made of the session's last verdict, and where the work began.
fn delivery_of(store: &Store, view: &SessionView) -> Result<Option<(String, String)>> {
    for (folder, batch) in BatchFolder::all(store) {
        for name in &batch.tasks {
            let record = folder.task(name)?;
            let is_its = record.session == Some(view.id) && record.ended_at >= Some(view.session.last_active_at().wall);
            let Some((done, (start, _))) = record.delivery().cloned().zip(record.start).filter(|_| is_its) else {
                continue;
            };
            let branch = format!("{}/{name}", batch.name);
            let tip = Git::at(&batch.repository).commit(&format!("refs/heads/{branch}"))?;
            let advice = "check it out, and run `donewatch verify --format proof`";
            ensure!(tip.is_none_or(|tip| tip == done.commit), "{branch} has changed since the verdict: {advice}");
            return Ok(Some((done.commit, start)));
        }
    }
    Ok(None)
}
