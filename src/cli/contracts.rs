//! `donewatch contracts`: lists the contracts and commands that a prompt can name in this repository.

use anyhow::Result;
use serde::Serialize;

use super::exit::Exit;
use super::output;
use crate::core::record::DEFAULT_TASK;
use crate::platform::WorkTree;
use crate::setup::recipes::contract_schema;
use crate::storage::config::CommandLine;
use crate::storage::journal::Store;
use crate::verify::contract::{ContractFolders, approved_at, approved_commands, load_existing};
use crate::verify::kinds::Contract;
use crate::verify::task::{Acceptance, Acceptances};
use crate::view::plain;

/// List this repository's contracts, and the findings that you have accepted
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch contracts")]
pub struct Args {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    /// Print the JSON Schema of a contract, for an editor
    #[arg(long, conflicts_with = "json")]
    schema: bool,
}

/// Programs depend on these fields: add, but never rename or remove.
#[derive(Default, Serialize)]
struct Entry {
    name: Option<String>,
    /// An approved prefix. A prompt may name any command that starts with these words.
    command: Option<String>,
    description: Option<String>,
    approved: bool,
    error: Option<String>,
    /// The id of a finding that was accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    finding: Option<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    if args.schema {
        output::print(contract_schema().trim_end())?;
        return Ok(Exit::SUCCESS);
    }
    let (store, tree) = (Store::locate()?, WorkTree::current()?);
    let folders = ContractFolders::of(&tree);
    let of_task = |task: String| {
        let found = load_existing(&folders, &task).map(|Contract { description, frozen, .. }| Entry {
            description,
            approved: approved_at(&store, &tree, &frozen).is_some(),
            ..Entry::default()
        });
        Entry {
            name: Some(task),
            ..found.unwrap_or_else(|error| Entry { error: Some(format!("{error:#}")), ..Entry::default() })
        }
    };
    let of_command =
        |words| Entry { command: Some(CommandLine::of_words(words).to_string()), approved: true, ..Entry::default() };
    let commands = approved_commands(&store, &tree).into_iter().map(of_command);
    let accepted = Acceptances::of(&store, &tree).all().into_iter().map(|Acceptance { id, message, why, .. }| {
        let description = Some(if why.is_empty() { message } else { format!("{message} ({why})") });
        Entry { finding: Some(id), description, approved: true, ..Entry::default() }
    });
    let entries: Vec<_> = folders.tasks().into_iter().map(of_task).chain(commands).chain(accepted).collect();
    if args.json {
        output::print_json(&entries)?;
    } else if entries.is_empty() {
        output::print(
            "There is no contract here. `donewatch init` writes one, and `donewatch allow --command` approves a command.",
        )?;
    } else {
        let lines: Vec<_> = entries.iter().map(cells).collect();
        let width = lines.iter().map(|[name, ..]| name.chars().count()).max().unwrap_or(0);
        for [name, approval, description] in lines {
            output::print(format!("{name:width$}  {approval:12}  {description}").trim_end())?;
        }
    }
    Ok(Exit::SUCCESS)
}

fn cells(Entry { name, command, description, approved, error, finding }: &Entry) -> [String; 3] {
    let (task, description) = (name.as_deref().unwrap_or_default(), description.clone().unwrap_or_default());
    let approval = if *approved { "approved" } else { "not approved" };
    let cells = match (command, error) {
        _ if finding.is_some() => [finding.clone().unwrap_or_default(), "accepted".into(), description],
        (Some(start), _) => {
            [format!("done:\"{start} …\""), approval.into(), "any command that starts with these words".into()]
        }
        (_, Some(error)) => {
            [format!("done:{task}"), "has an error".into(), error.lines().next().unwrap_or_default().into()]
        }
        _ if task == DEFAULT_TASK => [
            format!("done:{task}"),
            approval.into(),
            format!("{description} (used when a prompt names no contract)").trim().into(),
        ],
        _ => [format!("done:{task}"), approval.into(), description],
    };
    cells.map(|cell| plain(&cell))
}
