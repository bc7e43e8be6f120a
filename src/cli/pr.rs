//! `donewatch pr`: pushes verified work, and opens its pull request.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, ensure};

use super::exit::Exit;
use super::{output, proof, session_argument};
use crate::observe::sessions::SessionReader;
use crate::platform::WorkTree;
use crate::ship::{BranchWork, PullRequest};
use crate::verify::task::BatchFolder;
use crate::view::{BatchSummary, plain};

/// Push a branch, and open a pull request that shows its check results
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch pr\n  donewatch pr fix-dates --draft\n  donewatch pr --batch night")]
pub struct Args {
    /// Use the work of this session or branch [default: the current branch]
    #[arg(add = session_argument::candidates())]
    session: Option<String>,
    /// Open a pull request for each complete task of this batch. A task with `after` targets the earlier task's branch
    #[arg(long, value_name = "NAME", conflicts_with = "session")]
    batch: Option<String>,
    /// Open a draft pull request, even if the work is not complete
    #[arg(long)]
    draft: bool,
    /// Push without asking
    #[arg(long, short)]
    yes: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let reader = SessionReader::locate()?;
    let plan = |name: Option<&str>, earlier: &[(String, String)]| {
        let work = BranchWork::named(&reader, name)?;
        PullRequest::plan(&work, &proof::with_progress(&reader, &work)?, args.draft, earlier)
    };
    let (mut requests, mut exit) = (Vec::new(), Exit::SUCCESS);
    if let Some(name) = &args.batch {
        let found = BatchFolder::named(&reader.store, name, Some(&WorkTree::current()?.repository));
        let (folder, batch) = found
            .with_context(|| format!("no batch is called {name}: use the name of the batch's file, without .toml"))?;
        let mut earlier = Vec::new();
        for task in BatchSummary::read(&reader, &folder, &batch)?.tasks {
            let (Some(commit), Some(id)) = (&task.commit, task.session) else {
                output::remark(format_args!(
                    "{} gets no pull request, since its state is {}.",
                    task.branch,
                    task.state_name()
                ));
                continue;
            };
            match plan(Some(&id.to_string()), &earlier) {
                Ok(request) => {
                    earlier.push((task.branch, commit.clone()));
                    requests.push(request);
                }
                Err(error) => {
                    output::complain(&error.context(format!("cannot open a pull request for {}", task.branch)));
                    exit = Exit::UNMET;
                }
            }
        }
        ensure!(!requests.is_empty(), "no task of the batch {name} could be pushed");
    } else {
        requests.push(plan(args.session.as_deref(), &[])?);
    }

    for PullRequest { branch, remote, target, commits, existing, is_draft, .. } in &requests {
        let then = match existing {
            Some(open) => format!("update {}", open.url),
            None => format!("open a {}pull request into {target}", if *is_draft { "draft " } else { "" }),
        };
        output::print(plain(&format!("This will push {branch} to {remote}, and {then}:")))?;
        commits.iter().try_for_each(|commit| output::print(format_args!("  {}", plain(commit))))?;
    }
    ensure!(
        args.yes || io::stdin().is_terminal(),
        "nothing was pushed, since there is no terminal to ask on: pass --yes"
    );
    if !args.yes && !output::confirm("Continue?")? {
        output::print("Nothing was pushed.")?;
        return Ok(Exit::UNMET);
    }
    for request in &requests {
        output::print(plain(&request.publish()?))?;
    }
    Ok(exit)
}
