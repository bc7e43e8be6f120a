//! Chooses the contract of a run. A contract that the user named needs no approval, unless an agent has edited it.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::platform::WorkTree;
use crate::storage::config::SourceFile;
use crate::storage::journal::Store;
use crate::verify::contract::{
    Arguments, COMMAND_LINE, ContractFolders, LooseContract, TaskChoice, TaskRef, approved_at, choose_task,
    is_an_unapproved_edit, load_existing, typed_contract,
};
use crate::verify::kinds::Contract;

/// The task name of a run whose contract is made from its `--check` commands.
const CHECKS_TASK: &str = "checks";

/// What the command line says about the contract.
pub enum ContractChoice {
    /// A task's name with its arguments, as in `bugfix test=r9001`.
    Task(String),
    File(PathBuf),
    Commands(Vec<String>),
    Unstated,
}

pub struct RunContract {
    pub contract: Contract,
    pub arguments: Arguments,
    /// Whether the contract's file is watched, so that an edit of it is noticed and needs an approval.
    pub has_file: bool,
}

impl RunContract {
    /// Loads the contract that `choice` asks for. Returns None if nothing will check the work.
    pub fn of(choice: &ContractChoice, prompt: &str, tree: &WorkTree, store: &Store) -> Result<Option<Self>> {
        let folders = ContractFolders::of(tree);
        let load = match choice {
            ContractChoice::Task(words) => {
                let words = shlex::split(words).context("--task has a quote that is not closed")?;
                let (task, arguments) = words.split_first().context("--task is empty: name a contract")?;
                let mut task_ref = TaskRef::with_arguments(&folders.resolve(task)?, arguments)?;
                let in_prompt = TaskRef::all_in(prompt).into_iter().filter(|it| it.markup.can_bind());
                let of_this_task = in_prompt.filter(|it| folders.spelling(&it.task).as_ref() == Some(&task_ref.task));
                task_ref.arguments = of_this_task.flat_map(|it| it.arguments).chain(task_ref.arguments).collect();
                Self::from_folders(tree, store, task_ref)?
            }
            ContractChoice::File(path) => {
                let source = SourceFile::read(path)?.with_context(|| format!("there is no file {}", path.display()))?;
                let task = path.file_stem().unwrap_or_default().to_string_lossy();
                Self::loose(LooseContract { task: &task, source, folder: path.parent(), folders: &folders })?
            }
            ContractChoice::Commands(commands) => {
                let source = SourceFile { origin: COMMAND_LINE.into(), text: contract_of(commands) };
                Self::loose(LooseContract { task: CHECKS_TASK, source, folder: None, folders: &folders })?
            }
            ContractChoice::Unstated => return Self::implied(&folders, prompt, tree, store),
        };
        Ok(Some(load))
    }

    /// Chooses the contract as any session does. Only a typed command, or a default that nobody named, needs approval.
    fn implied(folders: &ContractFolders, prompt: &str, tree: &WorkTree, store: &Store) -> Result<Option<Self>> {
        let Some(TaskChoice { task, is_default }) = choose_task(&TaskRef::all_in(prompt), folders) else {
            return Ok(None);
        };
        if let Some(words) = &task.command {
            let contract = typed_contract(words, store, tree)?;
            return Ok(Some(Self { contract, arguments: Arguments::new(), has_file: false }));
        }
        let chosen = Self::from_folders(tree, store, task)?;
        ensure!(
            !is_default || approved_at(store, tree, &chosen.contract.frozen).is_some(),
            "the contract \"default\" is not approved: read it, then run `donewatch allow default` or pass --task default"
        );
        Ok(Some(chosen))
    }

    fn loose(source: LooseContract) -> Result<Self> {
        Ok(Self { contract: load_existing(&source, source.task)?, arguments: Arguments::new(), has_file: false })
    }

    fn from_folders(tree: &WorkTree, store: &Store, TaskRef { task, arguments, .. }: TaskRef) -> Result<Self> {
        let folders = ContractFolders::of(tree);
        let contract: Contract = load_existing(&folders, &folders.resolve(&task)?)?;
        ensure!(
            !is_an_unapproved_edit(store, tree, &contract.frozen),
            "the contract \"{0}\" was edited while an agent was at work: revert the edit, or read it and run `donewatch allow {0}`",
            contract.frozen.task
        );
        Ok(Self { contract, arguments, has_file: true })
    }
}

/// Writes a contract with one check for each command.
/// The checks are named by number, since a name goes into the journal and into alerts, and a command may hold a secret.
fn contract_of(commands: &[String]) -> String {
    let check = |(index, command): (usize, &String)| {
        let run = toml::Value::from(command.as_str());
        format!("[[check]]\nname = \"check {}\"\nkind = \"command\"\nrun = {run}\n", index + 1)
    };
    commands.iter().enumerate().map(check).collect()
}
