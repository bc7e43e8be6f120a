//! `donewatch init`: writes a recipe as a contract of this project.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::allow::allow;
use super::exit::Exit;
use super::output;
use crate::clients::enclosing_client;
use crate::core::record::DEFAULT_TASK;
use crate::core::words::quoted;
use crate::platform::WorkTree;
use crate::setup::recipes::{Recipe, batch_file, package_around};
use crate::storage::config::SourceFile;
use crate::storage::journal::Store;
use crate::verify::check::RunOptions;
use crate::verify::contract::{ContractFolders, FOLDER, LooseContract, load_existing};
use crate::verify::kinds::Contract;
use crate::view::plain;

/// Write a contract for this project, approve it, and run the tests once
#[derive(clap::Args)]
#[command(
    disable_help_subcommand = true,
    args_conflicts_with_subcommands = true,
    after_help = "Example:\n  donewatch init\n  donewatch init data-export\n  donewatch init batch"
)]
pub struct Args {
    /// Write this ready-made contract as .donewatch/RECIPE.toml [default: `code`, which is written as default.toml]
    #[arg(value_enum, ignore_case = true)]
    recipe: Option<Recipe>,
    #[command(subcommand)]
    other: Option<Other>,
}

#[derive(clap::Subcommand)]
enum Other {
    /// Write an example batch file, with the command that installs this repository's packages
    #[command(after_help = "Example:\n  donewatch init batch")]
    Batch {
        /// Write to this file. The batch takes its name from the file
        #[arg(default_value = "night.toml")]
        file: PathBuf,
    },
}

pub fn run(args: Args) -> Result<Exit> {
    match args.other {
        Some(Other::Batch { file }) => write_batch(&file),
        None => write_contract(args.recipe),
    }
}

fn write_batch(file: &Path) -> Result<Exit> {
    let (text, name) = (batch_file(&WorkTree::current()?)?, quoted(file));
    ensure!(!file.exists(), "{name} exists already: edit it, or name another file");
    fs_err::File::create_new(file)?.write_all(text.as_bytes())?;
    output::print(format_args!(
        "Wrote {name}. Put your tasks in it, and then run:\n  donewatch batch {name} --dry-run\n  donewatch batch {name}"
    ))?;
    Ok(Exit::SUCCESS)
}

/// Returns the work tree. If the current folder is inside one of its packages, that package is the root.
pub fn tree_for_contracts() -> Result<WorkTree> {
    let (mut tree, here) = (WorkTree::current()?, std::env::current_dir()?.canonicalize()?);
    tree.root = package_around(&here, &tree.root).map_or(tree.root.clone(), Path::to_owned);
    Ok(tree)
}

/// Writes the contract and returns its name. It also approves the contract, unless an agent ran the command.
pub fn create_contract(tree: &WorkTree, chosen: Option<Recipe>) -> Result<String> {
    let folders = ContractFolders::of(tree);
    let task = chosen.map_or(DEFAULT_TASK.into(), |recipe| recipe.to_string());
    let exists = format!("the contract {task}.toml exists already: edit it, or delete it first");
    ensure!(!folders.has(&task), exists);
    let (text, lines) = fit(chosen.unwrap_or(Recipe::Code), tree, &folders)?;
    ensure!(create(&tree.root, &format!("{task}.toml"), &text)?, exists);
    if enclosing_client().is_none() {
        allow(tree, &task, false)?;
    }
    lines.iter().flat_map(|text| text.lines()).try_for_each(|line| output::print(plain(line)))?;
    Ok(task)
}

fn write_contract(chosen: Option<Recipe>) -> Result<Exit> {
    let task = create_contract(&tree_for_contracts()?, chosen)?;
    let steps = [
        chosen
            .is_some_and(Recipe::has_examples)
            .then(|| "Replace the examples in the contract with your own values.".into()),
        Some(match enclosing_client() {
            None => format!("If you edit the contract, approve it again with `donewatch allow {task}`."),
            Some(client) => format!("Read the contract, and then run `donewatch allow {task}` outside {client}."),
        }),
        Some(format!("Commit {FOLDER}/, so that your team gets the same checks.")),
        Some(match chosen {
            Some(_) => format!("To use the contract, put done:{task} in a prompt."),
            None => "Use your agent as usual. The checks run whenever it changes a file and stops.".into(),
        }),
    ];
    output::print(format_args!("\nNext:\n  {}", steps.into_iter().flatten().collect::<Vec<_>>().join("\n  ")))?;
    Ok(Exit::SUCCESS)
}

/// Writes a new contract file. Returns false if the file exists already.
fn create(root: &Path, name: &str, text: &str) -> Result<bool> {
    fs_err::create_dir_all(root.join(FOLDER))?;
    match fs_err::File::create_new(root.join(FOLDER).join(name)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
        file => file?.write_all(text.as_bytes())?,
    }
    output::print(format_args!("Wrote {FOLDER}/{name}"))?;
    Ok(true)
}

fn fit(recipe: Recipe, tree: &WorkTree, folders: &ContractFolders) -> Result<(String, Vec<String>)> {
    let source = SourceFile { origin: Recipe::Code.to_string(), text: Recipe::Code.text().into() };
    let contract: Contract =
        load_existing(&LooseContract { task: DEFAULT_TASK, source, folder: None, folders }, DEFAULT_TASK)?;
    let (store, arguments, spinner) = (&Store::locate()?, &Default::default(), output::spinner());
    spinner.set_message("trying the project's tools");
    let fitted = recipe.fitted_to(&contract, &tree.root, RunOptions::by_hand(store, arguments));
    spinner.finish_and_clear();
    fitted
}
