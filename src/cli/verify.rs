//! `donewatch verify`: runs a contract's checks now, by hand or in CI, or again for a session.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::exit::Exit;
use super::{output, session_argument};
use crate::core::record::DEFAULT_TASK;
use crate::core::state::{Reason, State};
use crate::core::words::state_name;
use crate::observe::sessions::SessionReader;
use crate::platform::{Git, WorkTree};
use crate::ship::proof_of_report;
use crate::storage::config::Settings;
use crate::storage::journal::{JournalReader, Store};
use crate::unattended::run::{ContractChoice, RunContract};
use crate::verify::check::{Finding, RunOptions};
use crate::verify::contract::{ContractFolders, ContractsAtCommit, TaskRef, choose_task, load, load_existing};
use crate::verify::judge::{Trigger, Verification, judge_work_tree, review_of_contracts};
use crate::verify::kinds::Contract;
use crate::verify::task::VerdictReport;
use crate::view::checks::CheckDetail;
use crate::view::proof::{Proof, annotations};
use crate::view::{checks, markdown_text, plain};

/// Run a contract's checks now
#[derive(clap::Args)]
#[command(after_help = "\
Exit codes:
  0 complete, 1 outcome_missing, 2 usage or contract error, 3 uncertain;
  with --session also 4 failed, 5 stalled, 6 waiting_human, 7 still going

Example:
  donewatch verify bugfix test=test_dates
  donewatch verify --base origin/main --contract-from origin/main --format junit")]
pub struct Args {
    /// Run this contract [default: the one in DONEWATCH_TASK, or else `default`]
    #[arg(value_name = "CONTRACT")]
    task: Option<String>,
    /// Pass these arguments to the contract, such as test=NAME for `bugfix`
    #[arg(value_name = "KEY=VALUE", conflicts_with = "session")]
    arguments: Vec<String>,
    /// Use no contract, and only check that this shell command exits 0. It may be repeated
    #[arg(long, value_name = "CMD", conflicts_with_all = ["task", "session", "contract_from"])]
    check: Vec<String>,
    /// Check this session's work again, and record the result
    #[arg(long, conflicts_with_all = ["base", "contract_from"], add = session_argument::candidates())]
    session: Option<String>,
    /// Check all changes since the branch left this revision [default: HEAD, so only uncommitted changes]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Read the contract from this revision, so that edits to it on the branch have no effect
    #[arg(long, value_name = "REF")]
    contract_from: Option<String>,
    /// Accept the finding with this id. Write ID=NAME to record who accepted it. It may be repeated
    #[arg(long, value_name = "ID", conflicts_with = "session", value_delimiter = ',')]
    accept: Vec<String>,
    /// Also print the findings as annotations for GitHub Actions, to standard error
    #[arg(long)]
    annotate: bool,
    /// Print the results in this format
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// Print JSON, as --format json does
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
    /// Markdown as `donewatch proof` prints it
    Proof,
}

/// The report, state and reason, and then the proof as Markdown. Only `--format proof` without a session has a proof.
type Outcome = (VerdictReport, State, Option<Reason>, Option<String>);

pub fn run(args: Args) -> Result<Exit> {
    let (store, spinner) = (Store::locate()?, output::spinner());
    let on_check = &|name: &str| spinner.set_message(plain(name));
    let (report, state, reason, proof) = match &args.session {
        Some(session) => of_session(&args, store, session, on_check)?,
        None => of_work_tree(&args, &store, on_check)?,
    };
    spinner.finish_and_clear();
    report.doubt.iter().for_each(|(_, cause)| output::remark(plain(cause)));
    if args.annotate {
        annotations(&report).lines().for_each(output::remark);
    }
    let name = state_name(state, reason);
    let VerdictReport { task, checks: results, .. } = &report;
    match if args.json { Format::Json } else { args.format } {
        Format::Text => {
            let advice = match (reason, &args.session) {
                (Some(Reason::NeedsReview), None) => {
                    let ids = Vec::from_iter(report.reviews().map(|finding| &*finding.id)).join(",");
                    format!("To accept what needs a review, run the command again with `--accept {ids}`.\n")
                }
                _ => String::new(),
            };
            output::print(format_args!("{}{advice}{name}", checks::text(results)))?
        }
        Format::Proof => output::print(proof.context("for the proof of a session, run `donewatch proof`")?)?,
        Format::Markdown => output::print(format_args!(
            "### {}: `{name}`\n\n{}",
            markdown_text(task),
            checks::markdown(results).trim_end()
        ))?,
        Format::Junit => output::print(checks::junit(checks::junit_suite(task, results))?.trim_end())?,
        Format::Json => {
            let details: Vec<_> = results.iter().map(CheckDetail::from).collect();
            output::print_json(&json!({"task": task, "state": state, "reason": reason, "checks": details}))?
        }
    }
    Ok(state.into())
}

fn of_work_tree(args: &Args, store: &Store, on_check: &dyn Fn(&str)) -> Result<Outcome> {
    let tree = WorkTree::current()?;
    let folders = ContractFolders::of(&tree);
    let TaskRef { task, arguments, .. } = match &args.task {
        Some(task) => TaskRef::with_arguments(task, &args.arguments)?,
        None => choose_task(&[], &folders).map_or_else(|| TaskRef::of(DEFAULT_TASK), |choice| choice.task),
    };
    let accepted = args.accept.iter().map(|word| word.split_once('=').unwrap_or((word, "")));
    let acceptance = |finding: &Finding| {
        let (_, name) = accepted.clone().find(|(given, _)| given.trim().eq_ignore_ascii_case(&finding.id))?;
        Some(if name.is_empty() { String::new() } else { format!("by {name}") })
    };
    let mut of_contracts = None;
    let contract: Contract = match &args.contract_from {
        _ if !args.check.is_empty() => {
            RunContract::of(&ContractChoice::Commands(args.check.clone()), "", &tree, store)?
                .context("no check was given")?
                .contract
        }
        Some(revision) => {
            let mut source = ContractsAtCommit::new(&tree, revision)?;
            let at_the_base = |source: &ContractsAtCommit| -> Result<Contract> {
                load(source, &task)?
                    .with_context(|| format!("{revision} has no .donewatch/{task}.toml: merge the contract first"))
            };
            of_contracts = review_of_contracts(&tree, revision, &at_the_base(&source)?.frozen)?;
            let changes = of_contracts.iter().flat_map(|check| &check.findings);
            source.accepted_files =
                changes.filter(|it| acceptance(it).is_some()).map(|it| it.subject.clone()).collect();
            at_the_base(&source)?
        }
        None => load_existing(&folders, &folders.resolve(&task)?)?,
    };
    let options = RunOptions {
        on_check,
        reviews_contracts: args.contract_from.is_some(),
        ..RunOptions::by_hand(store, &arguments)
    };
    let mut report = judge_work_tree(&contract, &tree.root, args.base.as_deref(), options)?;
    report.checks.extend(of_contracts);
    let known =
        Vec::from_iter(report.checks.iter().flat_map(|check| &check.findings).map(|finding| finding.id.clone()));
    for (id, _) in accepted.clone().filter(|(id, _)| !known.contains(&id.trim().to_lowercase())) {
        output::remark(format_args!(
            "note: no finding has the id {}. An id has 12 digits, and changes when its finding does",
            plain(id)
        ));
    }
    report.accept_findings(acceptance);
    let reason = report.reason();
    let proof = matches!(args.format, Format::Proof).then(|| {
        let git = Git::at(&tree.root);
        let changed = git.text(&["status", "--porcelain", "--untracked-files=no"]).unwrap_or_default();
        Proof {
            is_accepted_by_flags: !args.accept.is_empty(),
            uncommitted: changed.lines().map(String::from).collect(),
            base: args
                .base
                .as_ref()
                .and_then(|base| git.answer(&["merge-base", "--end-of-options", base, "HEAD"]).ok()?),
            ..proof_of_report(&tree, contract, arguments.clone(), report.clone())
        }
        .markdown()
    });
    Ok((report, reason.state(), Some(reason), proof))
}

fn of_session(args: &Args, store: Store, name: &str, on_check: &dyn Fn(&str)) -> Result<Outcome> {
    let reader = SessionReader { store, leases: Settings::load()?.leases() };
    let mut journal_reader = JournalReader::new(reader.find(name)?);
    let bound = reader.read(&mut journal_reader)?.task().map(str::to_owned);
    if let Some(task) = &args.task {
        let is_bound = bound.as_ref().is_some_and(|bound| bound.eq_ignore_ascii_case(task));
        ensure!(
            is_bound,
            "the session does not use the contract {task}: put done:{task} in its prompt, or leave out --session"
        );
    }
    let judged =
        Verification { on_check, ..Verification::new(&reader.store, journal_reader.id, None, Trigger::Request) }
            .run()?;
    let status = reader.read(&mut journal_reader)?.status;
    if judged.is_none() {
        output::remark(format_args!("No checks ran. Next: {}", plain(&status.next_action)));
    }
    let report = judged
        .map_or_else(|| VerdictReport { task: bound.unwrap_or_default(), ..VerdictReport::default() }, |it| it.report);
    Ok((report, status.state, status.reason, None))
}
