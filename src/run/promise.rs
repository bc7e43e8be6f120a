//! Which contract a run answers to. One that the user named needs no approval.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::config::Source;
use crate::contract::{Arguments, COMMAND_LINE, Folders, Markup, Naming, Shelf, approved_at, load};
use crate::journal::Store;
use crate::process::WorkTree;
use crate::record::DEFAULT_TASK;
use crate::verify::Contract;

/// The task of a run whose contract is its `--check` commands.
const CHECKS_TASK: &str = "checks";

/// What the command line says about the contract.
pub enum Terms {
    /// With its arguments, as in `bugfix test=r9001`.
    Task(String),
    File(PathBuf),
    Commands(Vec<String>),
    Unstated,
}

pub struct Promise {
    pub(super) contract: Contract,
    pub(super) arguments: Arguments,
    pub(super) is_shelved: bool,
}

impl Promise {
    /// None where nothing will check the work.
    pub fn of(terms: &Terms, prompt: &str, tree: &WorkTree, store: &Store) -> Result<Option<Self>> {
        let shelf = Folders::of(tree);
        let promise = match terms {
            Terms::Task(words) => {
                let words = shlex::split(words).context("--task has a quote that is not closed")?;
                let (task, arguments) = words.split_first().context("--task is empty: name a contract")?;
                let mut naming = Naming::with_arguments(&shelf.resolve(task)?, arguments)?;
                let in_prompt = Naming::all_in(prompt).into_iter().filter(|it| it.markup != Markup::Quotation);
                let of_this_task = in_prompt.filter(|it| shelf.spelling(&it.task).as_ref() == Some(&naming.task));
                naming.arguments = of_this_task.flat_map(|it| it.arguments).chain(naming.arguments).collect();
                Self::shelved(&shelf, naming)?
            }
            Terms::File(path) => {
                let source = Source::read(path)?.with_context(|| format!("there is no file {}", path.display()))?;
                let task = path.file_stem().unwrap_or_default().to_string_lossy();
                Loose { task: &task, source, folder: path.parent(), shelf }.promise()?
            }
            Terms::Commands(commands) => {
                let source = Source { origin: COMMAND_LINE.into(), text: contract_of(commands) };
                Loose { task: CHECKS_TASK, source, folder: None, shelf }.promise()?
            }
            Terms::Unstated => return Self::implied(&shelf, prompt, tree, store),
        };
        Ok(Some(promise))
    }

    /// As in any session: `done:<task>` in the prompt, else `DONEWATCH_TASK`, else `default.toml`.
    fn implied(shelf: &Folders, prompt: &str, tree: &WorkTree, store: &Store) -> Result<Option<Self>> {
        let named = Naming::all_in(prompt);
        if let Some(naming) = Naming::meant(&named, shelf).cloned().or_else(Naming::from_environment) {
            return Self::shelved(shelf, naming).map(Some);
        }
        if !shelf.has(DEFAULT_TASK) {
            return Ok(None);
        }
        let promise = Self::shelved(shelf, Naming::of(DEFAULT_TASK))?;
        ensure!(
            approved_at(store, tree, &promise.contract.frozen.hash()).is_some(),
            "the contract \"default\" is not approved: read it, then run `donewatch allow default` or pass --task default"
        );
        Ok(Some(promise))
    }

    fn shelved(shelf: &Folders, Naming { task, arguments, .. }: Naming) -> Result<Self> {
        let contract = load(shelf, &shelf.resolve(&task)?)?.context("the contract's file is gone")?;
        Ok(Self { contract, arguments, is_shelved: true })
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
struct Loose<'a> {
    task: &'a str,
    source: Source,
    folder: Option<&'a Path>,
    shelf: Folders,
}

impl Loose<'_> {
    fn promise(&self) -> Result<Promise> {
        let contract = load(self, self.task)?.context("the contract's file is gone")?;
        Ok(Promise { contract, arguments: Arguments::new(), is_shelved: false })
    }

    fn beside(&self, name: &str) -> Option<Result<Source>> {
        Source::read(&self.folder?.join(name)).transpose()
    }
}

impl Shelf for Loose<'_> {
    fn contract(&self, task: &str) -> Result<Option<Source>> {
        if task == self.task {
            return Ok(Some(self.source.clone()));
        }
        self.beside(&format!("{task}.toml")).or_else(|| self.shelf.contract(task).transpose()).transpose()
    }

    fn file(&self, path: &str) -> Result<Option<Source>> {
        self.beside(path).or_else(|| self.shelf.file(path).transpose()).transpose()
    }
}
