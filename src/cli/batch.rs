//! `donewatch batch`: runs a list of tasks, and commits each verified one to its own branch.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use anyhow::Result;
use indicatif::{MultiProgress, ProgressBar};
use serde_json::json;

use super::exit::Exit;
use super::output;
use crate::alerts::board::check_actor_name;
use crate::alerts::route::tell_of_batch;
use crate::clients::{Client, chosen_client, client_help, client_named};
use crate::observe::sessions::{SessionReader, SessionView};
use crate::platform::WorkTree;
use crate::storage::config::StoredPath;
use crate::unattended::batch::{
    Batch, BatchProgress, GivenClient, Plan, TaskOfABatch, clean, combine, dry_run, open_board, run_tasks,
    work_off_board,
};
use crate::unattended::run::{Cutoff, Progress};
use crate::verify::task::BatchOrigin;
use crate::view::plain;

/// Run a list of tasks, and commit each one that passes to its own branch
#[derive(clap::Args)]
#[command(after_help = "\
Exit codes:
  0 every task is complete, 1 some task is not complete, 2 usage or file error

Example:
  donewatch batch night.toml --dry-run
  donewatch batch night.toml
  donewatch batch night.toml --combine --clean
  donewatch batch --board team --as worker-1 -- --permission-mode acceptEdits")]
pub struct Args {
    /// Read the tasks from this TOML file. The batch takes its name from the file. With --board, the file holds only settings
    #[arg(required_unless_present = "board")]
    file: Option<PathBuf>,
    /// Print the plan and try the setup and the checks once, without starting an agent
    #[arg(long, conflicts_with_all = ["combine", "clean", "only"])]
    dry_run: bool,
    /// Merge the branches of the complete tasks into one branch, BATCH/combined. A branch is left out if it conflicts or breaks a check
    #[arg(long, conflicts_with_all = ["board", "only"])]
    combine: bool,
    /// Remove the worktrees of complete tasks. A worktree with uncommitted files is kept
    #[arg(long, conflicts_with = "only")]
    clean: bool,
    /// Run only this task. It may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "board")]
    only: Vec<String>,
    /// Take the tasks from this board. A task's subject must name an approved contract, as in done:bugfix
    #[arg(long, value_name = "NAME", requires = "actor")]
    board: Option<String>,
    /// Claim the board's tasks under this name
    #[arg(long = "as", value_name = "NAME", requires = "board")]
    actor: Option<String>,
    /// Run this many tasks at once, whatever the file says
    #[arg(long, value_name = "N")]
    parallel: Option<NonZeroU32>,
    #[arg(long, value_name = "NAME", help = client_help("Start this client. Give its name, its path, or a wrapper script"))]
    client: Option<PathBuf>,
    #[arg(long, help = client_help("Use this only if --client is a wrapper script, to name the client that the script starts"), value_parser = client_named)]
    agent: Option<&'static dyn Client>,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
    /// Pass these arguments to the client, after the file's `client_args`
    #[arg(last = true, value_name = "CLIENT_ARGS")]
    client_args: Vec<OsString>,
}

pub fn run(args: Args) -> Result<Exit> {
    let reader = SessionReader::locate()?;
    let origin = BatchOrigin {
        root: StoredPath(WorkTree::current()?.root),
        file: args.file.clone().map(StoredPath),
        board: args.board.clone().zip(args.actor.clone()),
    };
    let mut plan = Plan::read(origin, &reader.store)?;
    // Messages so far name the file as it was typed. Make it absolute, since a later command may run in another folder.
    plan.origin.file = args.file.as_ref().map(std::path::absolute).transpose()?.map(StoredPath);
    plan.keys.parallel = args.parallel.or(plan.keys.parallel);
    let given = GivenClient {
        agent: chosen_client(args.agent, args.client.as_deref())?,
        program: args.client.clone(),
        arguments: args.client_args.clone(),
    };
    plan.tasks.iter().try_for_each(|task| plan.client_for(Some(task), &given).map(drop))?;
    if let Some(Err(error)) = args.dry_run.then(|| plan.check_clients(&given)) {
        output::remark(format_args!("warning: {}", plain(&format!("{error:#}"))));
    }
    let is_met = if args.dry_run || args.combine || args.clean {
        without_a_client(&args, &plan, &reader)?
    } else {
        plan.check_clients(&given)?;
        with_a_client(&args, &plan, &reader, given)?
    };
    Ok(if is_met { Exit::SUCCESS } else { Exit::UNMET })
}

fn with_a_client(args: &Args, plan: &Plan, reader: &SessionReader, given: GivenClient) -> Result<bool> {
    let lines = Lines(MultiProgress::new());
    let batch = Batch::begin(plan, reader, given, &lines)?;
    let summary = match args.board.as_ref().zip(args.actor.as_ref()) {
        Some((board, actor)) => {
            check_actor_name(actor)?;
            work_off_board(&batch, &open_board(board)?, actor)?
        }
        None => run_tasks(&batch, &args.only)?,
    };
    if args.json { output::print_json(&summary) } else { output::print(summary.text()) }?;
    let stopped_by = batch.stopped_by.get().map(String::as_str);
    stopped_by.inspect(|cause| output::remark(format_args!("The batch stopped early: {}", plain(cause))));
    batch.cutoff.pass_on()?;
    if batch.has_worked.load(Ordering::Relaxed) {
        match tell_of_batch(&summary, stopped_by) {
            Ok(failures) => failures.iter().for_each(|(sink, cause)| {
                output::remark(format_args!("warning: the alert could not be sent to {sink}: {cause}"))
            }),
            Err(error) => output::remark(format_args!("warning: no alert was sent: {error:#}")),
        }
    }
    Ok(summary.complete)
}

/// Commits one task that is complete, and returns whether that worked.
pub fn commit(reader: &SessionReader, task: &TaskOfABatch, is_beside_json: bool) -> Result<bool> {
    let summary = task.commit(reader, &Lines(MultiProgress::new()))?;
    let words = plain(&match &summary.commit {
        Some(commit) => format!("Committed {commit:.12} on {}.", summary.branch),
        None => format!("{} is not committed: {}", summary.branch, summary.next_action),
    });
    if is_beside_json {
        output::remark(words)
    } else {
        output::print(words)?
    }
    Ok(summary.commit.is_some())
}

fn without_a_client(args: &Args, plan: &Plan, reader: &SessionReader) -> Result<bool> {
    let (store, cutoff) = (&reader.store, Cutoff::after(None)?);
    let tell = &|line: &str| if args.json { output::remark(plain(line)) } else { drop(output::print(plain(line))) };
    let work = || {
        if args.dry_run {
            let can_run = dry_run(plan, store, &cutoff, tell)?;
            let tasks = plan
                .tasks
                .iter()
                .map(|it| json!({"name": it.name(), "branch": plan.branch(it.name()), "after": it.keys.after}));
            return Ok((can_run, json!({"can_run": can_run, "tasks": Vec::from_iter(tasks)})));
        }
        let combination = args.combine.then(|| combine(plan, store, &cutoff, tell)).transpose()?;
        let mut answer = combination.as_ref().map_or(json!({}), |it| json!(it));
        if let Some(it) = &combination {
            tell(&format!("Merged {} of {} tasks into {}.", it.merged.len(), plan.tasks.len(), it.branch));
        }
        if args.clean {
            answer["removed"] = json!(clean(plan, store, &cutoff, tell)?);
        }
        anyhow::Ok((combination.is_none_or(|it| it.left_out.is_empty() && !it.merged.is_empty()), answer))
    };
    let went = work();
    cutoff.pass_on()?;
    let (is_met, answer) = went?;
    args.json.then(|| output::print_json(&answer)).transpose()?;
    Ok(is_met)
}

/// Shows a live line for each running task on a terminal. A task's news is printed as plain lines, terminal or not.
struct Lines(MultiProgress);

struct TaskLine<'a> {
    all: &'a MultiProgress,
    spinner: ProgressBar,
    name: String,
}

impl BatchProgress for Lines {
    fn of_task(&self, name: &str) -> Box<dyn Progress + '_> {
        Box::new(TaskLine {
            all: &self.0,
            spinner: output::spinner_among(&self.0).with_message(name.to_owned()),
            name: name.into(),
        })
    }
}

impl Progress for TaskLine<'_> {
    fn show(&self, SessionView { status, .. }: &SessionView) {
        let tool = status.tool.as_ref().map(|tool| format!(" ({tool})")).unwrap_or_default();
        self.spinner.set_message(format!("{} {}{tool}", self.name, status.name()));
    }

    fn tell(&self, news: &str) {
        self.all.suspend(|| output::remark(format_args!("{}: {}", self.name, plain(news))));
    }
}
