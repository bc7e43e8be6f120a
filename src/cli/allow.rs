//! `donewatch allow`: lets hooks use a repository's contracts as they now stand.

use anyhow::{Context, Result, bail, ensure};

use super::exit::Exit;
use super::output;
use crate::clients::enclosing_client;
use crate::platform::WorkTree;
use crate::storage::journal::Store;
use crate::verify::contract::{ContractFolders, Service, approve, approve_command, load_existing};
use crate::verify::kinds::Contract;
use crate::verify::task::timeout_mismatch;
use crate::view::plain;

/// Approve this repository's contracts, and print what they run
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch allow\n  donewatch allow export\n  donewatch allow --command pytest")]
pub struct Args {
    /// Approve only this contract
    task: Option<String>,
    /// Let a prompt's done:"COMMAND" run any command that starts with these words
    #[arg(long, value_name = "WORDS", conflicts_with = "task")]
    command: Option<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    if let Some(client) = enclosing_client() {
        bail!("only a person approves a contract: run `donewatch allow` outside {client}");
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
            "Approved: in this repository, a prompt can hold done:\"{} …\"",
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
        if let Err(error) = allow(&tree, &task) {
            output::complain(&error);
            exit = Exit::BAD_CALL;
        }
    }
    Ok(exit)
}

pub fn allow(tree: &WorkTree, task: &str) -> Result<()> {
    let contract: Contract = load_existing(&ContractFolders::of(tree), task)?;
    let store = Store::locate()?;
    approve(&store, tree, &contract.frozen.hash())
        .with_context(|| format!("cannot write in {}", store.root().display()))?;
    let description = contract.description.as_ref().map(|text| format!(": {}", plain(text)));
    output::print(format_args!("Approved {task}{}", description.unwrap_or_default()))?;
    let of_a_service = |service: &Service| {
        String::from_iter(service.env.iter().map(|(name, value)| format!("{name}={value} "))) + &service.run.to_string()
    };
    let services = contract.services.iter().map(|service| (&service.name, of_a_service(service)));
    for (name, line) in
        services.chain(contract.checks.iter().filter_map(|check| Some((&check.name, check.spec.needs().command?))))
    {
        // Spelt out and not dropped: the user must see all that will run.
        let spelt = |c: char| match c {
            '\n' => "\n      ".to_owned(),
            c if plain(&c.to_string()).is_empty() || c.is_control() => c.escape_default().to_string(),
            c => c.to_string(),
        };
        let line: String = line.chars().map(spelt).collect();
        output::print(format_args!("  \"{}\" runs: {line}", plain(name)))?;
    }
    if let Some(mismatch) = timeout_mismatch(&contract, &tree.root) {
        output::remark(format_args!("warning: {mismatch}"));
    }
    Ok(())
}
