//! `donewatch verify`: runs a contract's checks now, by hand or in CI, or again for a session.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::exit::Exit;
use super::{output, progress};
use crate::config::Settings;
use crate::contract::{AtCommit, Folders, Naming, load};
use crate::journal::{Follower, Store};
use crate::process::WorkTree;
use crate::record::DEFAULT_TASK;
use crate::state::{Reason, State};
use crate::survey::Survey;
use crate::verify::{Contract, Occasion, Report, Setting, Verification, by_hand};
use crate::view::checks::{self, Detail};
use crate::view::{markdown_text, plain};

/// Run a contract's checks now
#[derive(clap::Args)]
#[command(after_help = "\
Exit codes:
  0 complete, 1 outcome_missing, 2 bad call or contract, 3 uncertain;
  with --session also 4 failed, 5 stalled, 6 waiting_human, 7 still going

Example:
  donewatch verify bugfix test=r9001
  donewatch verify --base origin/main --contract-from origin/main --format junit")]
pub struct Args {
    /// The contract [default: DONEWATCH_TASK, else default]
    task: Option<String>,
    /// Its arguments
    #[arg(value_name = "KEY=VALUE", conflicts_with = "session")]
    arguments: Vec<String>,
    /// Judge this session against its own baseline, and record the verdict
    #[arg(long, conflicts_with_all = ["base", "contract_from"])]
    session: Option<String>,
    /// Count what changed since HEAD left this revision [default: HEAD]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Read the contract from this revision, so that the work cannot weaken it
    #[arg(long, value_name = "REF")]
    contract_from: Option<String>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    Junit,
}

type Outcome = (Report, State, Option<Reason>);

pub fn run(args: Args) -> Result<Exit> {
    let (store, spinner) = (Store::locate()?, progress::spinner());
    let on_check = &|name: &str| spinner.set_message(plain(name));
    let (report, state, reason) = match &args.session {
        Some(session) => of_session(&args, store, session, on_check)?,
        None => of_work_tree(&args, &store, on_check)?,
    };
    spinner.finish_and_clear();
    report.doubt.iter().for_each(|(_, cause)| output::remark(plain(cause)));
    let name = reason.map_or_else(|| state.to_string(), |reason| format!("{state}/{reason}"));
    let Report { task, checks: results, .. } = &report;
    match if args.json { Format::Json } else { args.format } {
        Format::Text => output::print(format_args!("{}{name}", checks::text(results)))?,
        Format::Markdown => output::print(format_args!(
            "### {}: `{name}`\n\n{}",
            markdown_text(task),
            checks::markdown(results).trim_end()
        ))?,
        Format::Junit => output::print(checks::junit(checks::junit_suite(task, results))?.trim_end())?,
        Format::Json => {
            let details: Vec<_> = results.iter().map(Detail::from).collect();
            output::print_json(&json!({"task": task, "state": state, "reason": reason, "checks": details}))?
        }
    }
    Ok(state.into())
}

fn of_work_tree(args: &Args, store: &Store, on_check: &dyn Fn(&str)) -> Result<Outcome> {
    let tree = WorkTree::current()?;
    let Naming { task, arguments, .. } = match &args.task {
        Some(task) => Naming::with_arguments(task, &args.arguments)?,
        None => Naming::from_environment().unwrap_or_else(|| Naming::of(DEFAULT_TASK)),
    };
    let contract: Contract = match &args.contract_from {
        Some(revision) => load(&AtCommit::new(&tree, revision)?, &task)?
            .with_context(|| format!("{revision} has no .donewatch/{task}.toml: merge the contract first"))?,
        None => {
            let shelf = Folders::of(&tree);
            load(&shelf, &shelf.resolve(&task)?)?.context("the contract's file is gone")?
        }
    };
    let setting =
        Setting { store, arguments: &arguments, variable_files: &[], slots: None, is_cancelled: &|| false, on_check };
    let report = by_hand(&contract, &tree.root, args.base.as_deref(), setting)?;
    let reason = Reason::from(report.verdict().conclusion());
    Ok((report, reason.state(), Some(reason)))
}

fn of_session(args: &Args, store: Store, name: &str, on_check: &dyn Fn(&str)) -> Result<Outcome> {
    let survey = Survey::new(store, Settings::load()?.leases())?;
    let mut follower = Follower::new(survey.find(name)?);
    let bound = survey.look(&mut follower)?.task().map(str::to_owned);
    if let Some(task) = &args.task {
        let is_bound = bound.as_ref().is_some_and(|bound| bound.eq_ignore_ascii_case(task));
        ensure!(is_bound, "the session is not bound to {task}: put done:{task} in its prompt, or leave out --session");
    }
    let judged =
        Verification { on_check, ..Verification::new(&survey.store, follower.id, None, Occasion::Request) }.run()?;
    let status = survey.look(&mut follower)?.status;
    if judged.is_none() {
        output::remark(format_args!("No checks ran. Next: {}", plain(&status.next_action)));
    }
    let report = judged.map_or_else(|| Report { task: bound.unwrap_or_default(), ..Report::default() }, |it| it.report);
    Ok((report, status.state, status.reason))
}
