//! `donewatch init`: writes a recipe as a contract of this project.

use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Result, ensure};

use super::allow::allow;
use super::exit::Exit;
use super::output;
use crate::claude::environment::is_inside_a_session;
use crate::contract::{FOLDER, Folders};
use crate::process::WorkTree;
use crate::record::DEFAULT_TASK;
use crate::verify::recipes::{Recipe, SCHEMA_FILE, Toolchain, contract_schema};

/// Write a contract for this project, and approve it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch init\n  donewatch init data-export")]
pub struct Args {
    /// Written as .donewatch/RECIPE.toml [default: `code`, as default.toml, which checks every turn]
    #[arg(value_enum, ignore_case = true)]
    recipe: Option<Recipe>,
}

pub fn run(args: Args) -> Result<Exit> {
    let tree = WorkTree::current()?;
    let (shelf, toolchain) = (Folders::of(&tree), Toolchain::of(&tree.root));
    let recipe = args.recipe.unwrap_or(Recipe::Code);
    let task = args.recipe.map_or(DEFAULT_TASK.into(), |recipe| recipe.to_string());
    ensure!(!shelf.has(&task), "a contract {task}.toml exists already: edit it, or delete it first");

    let mut is_all_ours = true;
    let parent = recipe.extends().map(|parent| (parent.to_string(), parent));
    for (name, recipe) in parent.into_iter().chain([(task.clone(), recipe)]) {
        is_all_ours &=
            !shelf.has(&name) && create(&tree.root, &format!("{name}.toml"), &toolchain.fill(recipe.text()))?;
    }
    create(&tree.root, SCHEMA_FILE, &contract_schema())?;

    // A contract that was there may have come with a clone, and nobody has read it.
    let approves = is_all_ours && !is_inside_a_session();
    if approves {
        allow(&tree, &task)?;
    }
    let lacks_command = !toolchain.is_known && recipe.extends().unwrap_or(recipe) == Recipe::Code;
    let steps = [
        lacks_command.then(|| "No Cargo, Go, npm, pytest or Make tests were found: put in your test command.".into()),
        recipe.has_examples().then(|| "Replace the examples in it with your own values.".into()),
        Some(match approves {
            true => format!("After any edit, approve it again: donewatch allow {task}"),
            false => format!("Read it, and approve it outside Claude Code: donewatch allow {task}"),
        }),
        Some(format!("Commit {FOLDER}/, change something, and try it: donewatch verify {task}")),
        Some(match args.recipe {
            Some(_) => format!("Put done:{task} in a prompt."),
            None => "Prompt as usual: each turn that changes a file is checked.".into(),
        }),
    ];
    output::print(format_args!("\nNext:\n  {}", steps.into_iter().flatten().collect::<Vec<_>>().join("\n  ")))?;
    Ok(Exit::SUCCESS)
}

/// False if the file is there already.
fn create(root: &Path, name: &str, text: &str) -> Result<bool> {
    fs_err::create_dir_all(root.join(FOLDER))?;
    match fs_err::File::create_new(root.join(FOLDER).join(name)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
        file => file?.write_all(text.as_bytes())?,
    }
    output::print(format_args!("Wrote {FOLDER}/{name}"))?;
    Ok(true)
}
