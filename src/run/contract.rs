//! Which contract a run answers to. One that the user named needs no approval.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::config::SourceFile;
use crate::contract::{
    Arguments, COMMAND_LINE, ContractFolders, ContractSource, Markup, TaskChoice, TaskRef, approved_at, choose_task,
    load_existing,
};
use crate::journal::Store;
use crate::kinds::Contract;
use crate::platform::WorkTree;

/// The task of a run whose contract is its `--check` commands.
const CHECKS_TASK: &str = "checks";

/// What the command line says about the contract.
pub enum ContractChoice {
    /// With its arguments, as in `bugfix test=r9001`.
    Task(String),
    File(PathBuf),
    Commands(Vec<String>),
    Unstated,
}

pub struct RunContract {
    pub(super) contract: Contract,
    pub(super) arguments: Arguments,
    pub(super) has_file: bool,
}

impl RunContract {
    /// None where nothing will check the work.
    pub fn of(choice: &ContractChoice, prompt: &str, tree: &WorkTree, store: &Store) -> Result<Option<Self>> {
        let folders = ContractFolders::of(tree);
        let load = match choice {
            ContractChoice::Task(words) => {
                let words = shlex::split(words).context("--task has a quote that is not closed")?;
                let (task, arguments) = words.split_first().context("--task is empty: name a contract")?;
                let mut task_ref = TaskRef::with_arguments(&folders.resolve(task)?, arguments)?;
                let in_prompt = TaskRef::all_in(prompt).into_iter().filter(|it| it.markup != Markup::Quotation);
                let of_this_task = in_prompt.filter(|it| folders.spelling(&it.task).as_ref() == Some(&task_ref.task));
                task_ref.arguments = of_this_task.flat_map(|it| it.arguments).chain(task_ref.arguments).collect();
                Self::from_folders(&folders, task_ref)?
            }
            ContractChoice::File(path) => {
                let source = SourceFile::read(path)?.with_context(|| format!("there is no file {}", path.display()))?;
                let task = path.file_stem().unwrap_or_default().to_string_lossy();
                ContractFile { task: &task, source, folder: path.parent(), folders }.load()?
            }
            ContractChoice::Commands(commands) => {
                let source = SourceFile { origin: COMMAND_LINE.into(), text: contract_of(commands) };
                ContractFile { task: CHECKS_TASK, source, folder: None, folders }.load()?
            }
            ContractChoice::Unstated => return Self::implied(&folders, prompt, tree, store),
        };
        Ok(Some(load))
    }

    /// As in any session. Only a contract that nobody named needs an approval.
    fn implied(folders: &ContractFolders, prompt: &str, tree: &WorkTree, store: &Store) -> Result<Option<Self>> {
        let Some(TaskChoice { task, is_default }) = choose_task(&TaskRef::all_in(prompt), folders) else {
            return Ok(None);
        };
        let chosen = Self::from_folders(folders, task)?;
        ensure!(
            !is_default || approved_at(store, tree, &chosen.contract.frozen.hash()).is_some(),
            "the contract \"default\" is not approved: read it, then run `donewatch allow default` or pass --task default"
        );
        Ok(Some(chosen))
    }

    fn from_folders(folders: &ContractFolders, TaskRef { task, arguments, .. }: TaskRef) -> Result<Self> {
        let contract = load_existing(folders, &folders.resolve(&task)?)?;
        Ok(Self { contract, arguments, has_file: true })
    }
}

/// The checks are numbered, since a name goes into the journal and into alerts, and a command may hold a secret.
fn contract_of(commands: &[String]) -> String {
    let check = |(index, command): (usize, &String)| {
        let run = toml::Value::from(command.as_str());
        format!("[[check]]\nname = \"check {}\"\nkind = \"command\"\nrun = {run}\n", index + 1)
    };
    commands.iter().enumerate().map(check).collect()
}

/// A contract from anywhere. What it refers to is looked for beside it, then where the repository's contracts are.
struct ContractFile<'a> {
    task: &'a str,
    source: SourceFile,
    folder: Option<&'a Path>,
    folders: ContractFolders,
}

impl ContractFile<'_> {
    fn load(&self) -> Result<RunContract> {
        let contract = load_existing(self, self.task)?;
        Ok(RunContract { contract, arguments: Arguments::new(), has_file: false })
    }

    fn beside(&self, name: &str) -> Option<Result<SourceFile>> {
        SourceFile::read(&self.folder?.join(name)).transpose()
    }
}

impl ContractSource for ContractFile<'_> {
    fn contract(&self, task: &str) -> Result<Option<SourceFile>> {
        if task == self.task {
            return Ok(Some(self.source.clone()));
        }
        self.beside(&format!("{task}.toml")).or_else(|| self.folders.contract(task).transpose()).transpose()
    }

    fn file(&self, path: &str) -> Result<Option<SourceFile>> {
        self.beside(path).or_else(|| self.folders.file(path).transpose()).transpose()
    }
}
