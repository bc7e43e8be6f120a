//! The places that a contract can be read from.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::approval::repository_hash;
use super::model::FrozenContract;
use super::task_ref::is_task_name;
use crate::platform::files::names_in;
use crate::platform::{Git, WorkTree, resolve};
use crate::storage::config::{SourceFile, config_file, nearest};

pub const FOLDER: &str = ".donewatch";

pub trait ContractSource {
    fn contract(&self, task: &str) -> Result<Option<SourceFile>>;

    /// A file that a contract refers to, such as a schema.
    fn file(&self, path: &str) -> Result<Option<SourceFile>>;
}

impl ContractSource for FrozenContract {
    fn contract(&self, task: &str) -> Result<Option<SourceFile>> {
        Ok(self.contracts.get(task).cloned())
    }

    fn file(&self, path: &str) -> Result<Option<SourceFile>> {
        Ok(self.files.get(path).cloned())
    }
}

/// The folders that are searched for contracts, in order: the work tree's, its main checkout's, and the user's own
/// folder for the repository.
pub struct ContractFolders {
    roots: Vec<PathBuf>,
    pub users_own: Option<PathBuf>,
}

impl ContractFolders {
    pub fn of(tree: &WorkTree) -> Self {
        let project = tree.repository.file_name().unwrap_or_default().to_string_lossy();
        let name = format!("contracts/{project}-{}", &repository_hash(tree)[..8]);
        let mut roots = vec![tree.root.clone(), resolve(&tree.repository, tree.package())];
        roots.dedup();
        Self { roots, users_own: config_file().ok().map(|file| resolve(&file.with_file_name(name), tree.package())) }
    }

    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.roots.iter().map(|root| root.join(FOLDER)).chain(self.users_own.clone())
    }

    fn candidates(&self, task: &str) -> impl Iterator<Item = PathBuf> {
        self.folders().filter(|_| is_task_name(task)).map(move |folder| folder.join(format!("{task}.toml")))
    }

    pub fn has(&self, task: &str) -> bool {
        self.candidates(task).any(|path| path.exists())
    }

    pub fn tasks(&self) -> BTreeSet<String> {
        let names = self.folders().flat_map(|folder| names_in(&folder).unwrap_or_default());
        names
            .filter_map(|name| Some(name.strip_suffix(".toml")?.to_owned()))
            .filter(|task| is_task_name(task))
            .collect()
    }

    /// Returns the task's name as its file spells it, matching `typed` in any letter case.
    pub fn spelling(&self, typed: &str) -> Option<String> {
        let tasks = self.tasks();
        tasks.get(typed).or_else(|| tasks.iter().find(|task| task.to_lowercase() == typed.to_lowercase())).cloned()
    }

    /// Finds the task that a person means, who may have typed its name, `done:export` or the file's path.
    pub fn resolve(&self, typed: &str) -> Result<String> {
        let name = typed.trim_start_matches("done:").trim_start_matches("./");
        let name = name.trim_start_matches(".donewatch/").trim_end_matches(".toml");
        self.spelling(name).with_context(|| {
            let tasks = self.tasks();
            let advice = match nearest(name, tasks.iter().map(String::as_str)) {
                Some(task) => format!("did you mean `{task}`?"),
                None if tasks.is_empty() => "`donewatch init` writes one".into(),
                None => format!("name one of {}", Vec::from_iter(tasks.iter().cloned()).join(", ")),
            };
            format!("there is no contract {FOLDER}/{name}.toml: {advice}")
        })
    }

    fn first(&self, mut paths: impl Iterator<Item = PathBuf>) -> Result<Option<SourceFile>> {
        let found = paths.find_map(|path| SourceFile::read(&path).transpose()).transpose()?;
        let inside = format!("{}/", self.roots[0].display());
        Ok(found.map(|source| SourceFile { origin: source.origin.replacen(&inside, "", 1), ..source }))
    }
}

impl ContractSource for ContractFolders {
    fn contract(&self, task: &str) -> Result<Option<SourceFile>> {
        self.first(self.candidates(task))
    }

    fn file(&self, path: &str) -> Result<Option<SourceFile>> {
        self.first(self.roots.iter().cloned().chain(self.folders()).map(|base| base.join(path)))
    }
}

/// A contract from outside the usual folders.
/// The files that it refers to are looked for beside it, and then where the repository's contracts are.
pub struct LooseContract<'a> {
    pub task: &'a str,
    pub source: SourceFile,
    pub folder: Option<&'a Path>,
    pub folders: &'a ContractFolders,
}

impl LooseContract<'_> {
    fn beside(&self, name: &str) -> Option<Result<SourceFile>> {
        SourceFile::read(&self.folder?.join(name)).transpose()
    }
}

impl ContractSource for LooseContract<'_> {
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

/// Reads contracts as a commit has them, so that a pull request cannot weaken its own contract.
pub struct ContractsAtCommit {
    git: Git,
    revision: String,
    commit: String,
    /// The files whose change a person has accepted, as paths from the root. These are read from the work tree.
    pub accepted_files: Vec<String>,
}

impl ContractsAtCommit {
    pub fn new(tree: &WorkTree, revision: &str) -> Result<Self> {
        let git = Git::at(&tree.root);
        let commit = git
            .commit(revision)?
            .with_context(|| format!("git does not know the revision `{revision}`: fetch it first"))?;
        Ok(Self { git, revision: revision.to_owned(), commit, accepted_files: Vec::new() })
    }

    fn read(&self, path: &str) -> Result<Option<SourceFile>> {
        let name = format!("{}:./{path}", self.commit);
        let Some(blob) = self.git.answer(&["rev-parse", "--quiet", "--verify", &name])? else { return Ok(None) };
        SourceFile::decode(format!("{}:{path}", self.revision), &self.git.bytes(&["cat-file", "blob", &blob])?)
            .map(Some)
    }
}

impl ContractSource for ContractsAtCommit {
    fn contract(&self, task: &str) -> Result<Option<SourceFile>> {
        if is_task_name(task) { self.read(&format!("{FOLDER}/{task}.toml")) } else { Ok(None) }
    }

    fn file(&self, path: &str) -> Result<Option<SourceFile>> {
        let accepted = self.accepted_files.iter().find(|file| *file == path && is_among_contracts(path.as_ref()));
        if let Some(file) = accepted.map(|file| SourceFile::read(&self.git.root.join(file))).transpose()?.flatten() {
            return Ok(Some(file));
        }
        self.read(path)?.map_or_else(|| self.read(&format!("{FOLDER}/{path}")), |source| Ok(Some(source)))
    }
}

/// Whether a path leads through the contracts' folder of the repository, or of a package.
pub fn is_among_contracts(path: &Path) -> bool {
    path.iter().any(|part| part == FOLDER)
}
