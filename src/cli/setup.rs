//! `donewatch setup`: `install` and `init` in one command, for a user's first five minutes.

use std::io::{self, IsTerminal};

use anyhow::Result;

use super::allow::allow;
use super::exit::Exit;
use super::init::{create_contract, tree_for_contracts};
use super::install::install_for;
use super::output;
use crate::clients::{DEFAULT_CLIENT, InstallOptions, Scope, enclosing_client, installable_clients};
use crate::core::record::DEFAULT_TASK;
use crate::core::words::listed;
use crate::platform::{WorkTree, git_folder, on_path, top_of};
use crate::storage::journal::Store;
use crate::verify::contract::{ContractFolders, FOLDER, approved_at, load_existing};
use crate::verify::kinds::Contract;
use crate::view::plain;

/// Add the hook to your clients, and write this repository's contract
#[derive(clap::Args)]
#[command(
    long_about = "Add the hook to your clients, and write this repository's contract\n\n\
        This runs `donewatch install` for each client on the PATH, and then `donewatch init`. It is safe to run again.",
    after_help = "Example:\n  donewatch setup"
)]
pub struct Args {}

pub fn run(Args {}: Args) -> Result<Exit> {
    let names = installable_clients().map(|client| client.facts().name);
    let found = Vec::from_iter(names.filter(|name| on_path(name).next().is_some()));
    let status_line = found.is_empty() || found.contains(&DEFAULT_CLIENT.facts().name);
    let installed =
        install_for(None, InstallOptions { scope: Scope::User, minimal: false, telemetry: false, status_line })?;

    let tree = tree_for_contracts()?;
    if git_folder(top_of(&tree.root)).is_none() {
        output::print(
            "\nThis folder is not in a git repository, so no work is checked yet. Run `donewatch setup` in your project.",
        )?;
        return Ok(installed);
    }
    let folders = ContractFolders::of(&tree);
    let is_new = !folders.has(DEFAULT_TASK);
    if is_new {
        create_contract(&tree, None)?;
    }
    let contract: Contract = load_existing(&folders, DEFAULT_TASK)?;
    if !is_approved(&tree, &contract)? {
        output::print(format_args!(
            "\nNo work is checked yet. Read {FOLDER}/{DEFAULT_TASK}.toml, and then run `donewatch allow` in a terminal of your own."
        ))?;
        return Ok(installed);
    }
    let checks = listed(contract.checks.iter().map(|check| format!("\"{}\"", plain(&check.name))));
    let client = found.first().copied().unwrap_or(DEFAULT_CLIENT.facts().name);
    output::print(format_args!(
        "\nWhen an agent changes a file here and stops, donewatch now runs these checks: {checks}.\n\nNext:\n  \
         Start `{client}` here, and ask it for a change.\n  Run `donewatch top` in another terminal to see the result."
    ))?;
    if is_new {
        output::print(format_args!("  Commit {FOLDER}/, so that your team gets the same checks."))?;
    }
    Ok(installed)
}

/// Whether the contract is approved, after asking the user if that is possible.
/// A contract that came with the repository runs its commands as the user, so it needs their consent.
fn is_approved(tree: &WorkTree, contract: &Contract) -> Result<bool> {
    let can_ask = io::stdin().is_terminal() && enclosing_client().is_none();
    Ok(approved_at(&Store::locate()?, tree, &contract.frozen).is_some()
        || (can_ask && allow(tree, DEFAULT_TASK, true)?))
}
