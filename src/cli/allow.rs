//! `donewatch allow`: lets hooks use a repository's contracts as they now stand.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use similar::TextDiff;

use super::exit::Exit;
use super::output;
use super::session_argument::lenient_reader;
use crate::clients::enclosing_client;
use crate::core::state::Reason;
use crate::core::words::counted;
use crate::platform::{WorkTree, detach, sibling};
use crate::storage::journal::Store;
use crate::verify::contract::{
    ContractFolders, FrozenContract, Service, approve, approve_command, approved_at, last_approved, load_existing,
};
use crate::verify::kinds::Contract;
use crate::verify::task::{ContractEdit, TaskFolder, timeout_mismatch};
use crate::view::checks::styled_diff;
use crate::view::plain;

/// Approve this repository's contracts, after showing the commands in them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch allow\n  donewatch allow export\n  donewatch allow --command pytest")]
pub struct Args {
    /// Approve only this contract
    #[arg(value_name = "CONTRACT")]
    task: Option<String>,
    /// Approve every command that starts with these words, for use as done:"COMMAND" in a prompt
    #[arg(long, value_name = "WORDS", conflicts_with = "task")]
    command: Option<String>,
    /// Approve without asking
    #[arg(long, short)]
    yes: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    if let Some(client) = enclosing_client() {
        bail!("only a person can approve a contract: run `donewatch allow` outside {client}");
    }
    let tree = WorkTree::current()?;
    if let Some(line) = &args.command {
        let words = shlex::split(line).filter(|words| !words.is_empty());
        approve_command(
            &Store::locate()?,
            &tree,
            &words.context("--command is empty, or has a quote that is not closed")?,
        )?;
        output::print(format_args!(
            "Approved. A prompt in this repository can now contain done:\"{} …\"",
            plain(line.trim())
        ))?;
        return Ok(Exit::SUCCESS);
    }
    let folders = ContractFolders::of(&tree);
    let tasks = match &args.task {
        Some(task) => [folders.resolve(task)?].into(),
        None => folders.tasks(),
    };
    let own = folders.users_own.as_ref().map(|folder| format!(", or put one in {}", folder.display()));
    ensure!(!tasks.is_empty(), "there is no contract in .donewatch/: run `donewatch init`{}", own.unwrap_or_default());
    let mut exit = Exit::SUCCESS;
    for task in tasks {
        match allow(&tree, &task, !args.yes && io::stdin().is_terminal()) {
            Ok(true) => check_waiting_sessions(&tree, &task)?,
            Ok(false) => exit = Exit::UNMET,
            Err(error) => {
                output::complain(&error);
                exit = Exit::BAD_CALL;
            }
        }
    }
    Ok(exit)
}

/// Shows a contract and approves it, asking first if `asks` is set. Returns false if the person says no.
pub fn allow(tree: &WorkTree, task: &str, asks: bool) -> Result<bool> {
    let (contract, store): (Contract, _) = (load_existing(&ContractFolders::of(tree), task)?, Store::locate()?);
    let is_approved = approved_at(&store, tree, &contract.frozen).is_some();
    output::print(match &contract.description {
        Some(text) => format!("In the contract \"{task}\", done means: {}", plain(text)),
        None => format!("The contract \"{task}\" has {}.", counted(contract.checks.len() as u64, "check")),
    })?;
    print_commands(&contract)?;
    let earlier = last_approved(&store, tree, task).filter(|earlier| earlier.meaning() != contract.frozen.meaning());
    if let Some(earlier) = earlier.filter(|_| !is_approved) {
        output::print(format_args!(
            "  The contract has changed since you last approved it:\n{}",
            styled_diff(&diff_of(&earlier, &contract.frozen), "  ").trim_end()
        ))?;
    }
    if let Some(mismatch) = timeout_mismatch(&contract, &tree.root) {
        output::remark(format_args!("warning: {mismatch}"));
    }
    if asks && !is_approved && !output::confirm(&format!("Approve {task}?"))? {
        return Ok(false);
    }
    approve(&store, tree, &contract.frozen).with_context(|| format!("cannot write in {}", store.root().display()))?;
    output::print(match is_approved {
        true => format!("The contract \"{task}\" is already approved."),
        false => format!("Approved the contract \"{task}\"."),
    })?;
    Ok(true)
}

fn diff_of(earlier: &FrozenContract, now: &FrozenContract) -> String {
    let texts = |contract: &FrozenContract| {
        let contracts = contract.contracts.iter().map(|(task, source)| (format!("{task}.toml"), source.text.clone()));
        BTreeMap::from_iter(
            contracts.chain(contract.files.iter().map(|(path, source)| (path.clone(), source.text.clone()))),
        )
    };
    let (earlier, now) = (texts(earlier), texts(now));
    let of_file = |name: &String| {
        let [old, new] = [&earlier, &now].map(|texts| texts.get(name).map_or("", String::as_str));
        TextDiff::from_lines(old, new).unified_diff().header(name, name).to_string()
    };
    BTreeSet::from_iter(earlier.keys().chain(now.keys())).into_iter().map(of_file).collect()
}

/// Starts the checks of each session here that has waited for this approval.
fn check_waiting_sessions(tree: &WorkTree, task: &str) -> Result<()> {
    let reader = lenient_reader(drop)?;
    for view in reader.current()? {
        let is_edited = || {
            let bound = view.session.binding().and_then(|binding| TaskFolder::of(&reader.store, view.id).task(binding));
            bound.is_some_and(|bound| matches!(bound.edit(&reader.store), ContractEdit::Approved(_)))
        };
        let is_refused = view.status.reason == Some(Reason::NotApproved)
            && view.session.binding().is_some_and(|binding| !binding.has_arguments);
        let is_its = view.task() == Some(task)
            && view.names.repository.as_ref().is_none_or(|repository| *repository == tree.repository);
        let folder = view.label.as_ref().and_then(|label| label.folder.clone()).filter(|_| is_refused);
        if is_its && !view.is_history() && !view.status.is_still_going() && (folder.is_some() || is_edited()) {
            detach(
                Command::new(sibling("donewatch")?).args(["check-again", &view.id.to_string()]).args(folder),
                Stdio::null(),
            )?;
            output::print(format_args!(
                "  Session {} was waiting for this approval, and its checks are now running.",
                view.id.short()
            ))?;
        }
    }
    Ok(())
}

fn print_commands(contract: &Contract) -> Result<()> {
    let of_a_service = |service: &Service| {
        String::from_iter(service.env.iter().map(|(name, value)| format!("{name}={value} "))) + &service.run.to_string()
    };
    let services = contract.services.iter().map(|service| ("service", &service.name, of_a_service(service)));
    for (what, name, line) in services
        .chain(contract.checks.iter().filter_map(|check| Some(("check", &check.name, check.spec.needs().command?))))
    {
        // Escape unprintable characters rather than drop them, since the user must see all that will run.
        let spelt = |c: char| match c {
            '\n' => "\n      ".to_owned(),
            c if plain(&c.to_string()).is_empty() || c.is_control() => c.escape_default().to_string(),
            c => c.to_string(),
        };
        let line: String = line.chars().map(spelt).collect();
        output::print(format_args!("  The {what} \"{}\" runs: {line}", plain(name)))?;
    }
    Ok(())
}
