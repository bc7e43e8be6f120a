//! Reads a batch's file, and checks all of it before any client is launched.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use toml::Spanned;
use walkdir::WalkDir;

use super::file::{Agent, BatchFile, TaskKeys};
use crate::clients::{Client, ClientCommand, DEFAULT_CLIENT, Facts, Reports};
use crate::core::words::{listed, pattern};
use crate::observe::sessions::project_name;
use crate::platform::{Git, WorkTree, on_path, os_text, relative, resolve, top_of};
use crate::storage::config::{SourceError, SourceFile, home_dir, is_literal, nearest};
use crate::storage::journal::Store;
use crate::unattended::run::{ContractChoice, RunContract};
use crate::verify::contract::{Arguments, FrozenContract, load_existing};
use crate::verify::kinds::Contract;
use crate::verify::task::{BatchFolder, BatchOrigin};
use crate::view::plain;
use crate::work::baseline::find;
use crate::work::tree::tracked_files;

const MAX_TASKS: usize = 1_000;
const MAX_NAME: usize = 100;
const MAX_SUBJECT: usize = 71;
/// The branch that `--combine` makes.
pub const COMBINED: &str = "combined";

/// What the command line says about the client.
#[derive(Default)]
pub struct GivenClient {
    pub agent: Option<&'static dyn Client>,
    pub program: Option<PathBuf>,
    pub arguments: Vec<OsString>,
}

pub struct Plan {
    pub name: String,
    pub origin: BatchOrigin,
    /// The user's own checkout.
    pub tree: WorkTree,
    pub keys: BatchFile,
    /// The folder that the worktrees are made in.
    pub worktrees: PathBuf,
    /// The tasks in the file's order, except that each follows the tasks in its `after` list.
    pub tasks: Vec<PlannedTask>,
    /// The files that each worktree gets from the checkout, by their paths from the top.
    pub copied: BTreeSet<PathBuf>,
}

#[derive(Clone)]
pub struct PlannedTask {
    pub keys: TaskKeys,
    pub prompt: String,
    /// The contract as the user's checkout has it, so that no agent's edit of it counts.
    pub contract: FrozenContract,
    pub arguments: Arguments,
}

impl PlannedTask {
    pub fn new(keys: TaskKeys, prompt: String, RunContract { contract, arguments, .. }: RunContract) -> Self {
        Self { keys, prompt, contract: contract.frozen, arguments }
    }

    pub fn name(&self) -> &str {
        &self.keys.name
    }

    pub fn message(&self) -> String {
        self.keys.message.clone().or_else(|| subject_of(&self.prompt)).unwrap_or(self.name().into())
    }

    pub fn contract(&self) -> Result<Contract> {
        load_existing(&self.contract, &self.contract.task)
    }
}

impl Plan {
    /// Reads and checks the batch's file. A board's batch is named after the board, and its file holds only settings.
    pub fn read(origin: BatchOrigin, store: &Store) -> Result<Self> {
        let tree = WorkTree::around(&origin.root).with_context(|| format!("{} is gone", origin.root.display()))?;
        let (path, board) = (origin.file.as_deref(), origin.board.as_ref().map(|(board, _)| board.as_str()));
        let top = top_of(&tree.root).to_owned();
        ensure!(top.join(".git").exists(), "a batch needs a git repository: start it in one");
        Git::at(&top).commit("HEAD")?.context("this repository has no commit to start from: make one")?;
        let read =
            |path: &Path| SourceFile::read(path)?.with_context(|| format!("there is no file {}", path.display()));
        let source = path.map(read).transpose()?.unwrap_or(SourceFile { origin: String::new(), text: String::new() });
        ensure!(
            !pattern(r#"^\W*?[{\[]\s*[{"]"#).is_match(&source.text),
            "{} is JSON, and a batch is written in TOML: give each task a `[[task]]` with its `name` and `prompt`",
            source.origin
        );
        let mut keys = BatchFile::parse(&source).map_err(|error| source.blame(error))?;
        let stem = || Some(path?.file_stem()?.to_string_lossy().into_owned());
        let name = board.map(str::to_lowercase).or_else(stem).context("name a batch's file, or a board")?;
        ensure!(makes_a_branch(&name), "the batch's name `{name}` is not valid as a git branch: rename the file");

        let beside = std::path::absolute(path.unwrap_or("./-".as_ref()))?.with_file_name("");
        let usual =
            || tree.repository.with_file_name(format!("{}-{name}", project_name(&tree.repository).unwrap_or_default()));
        let worktrees = match &keys.worktrees {
            Some(folder) => {
                folder.strip_prefix("~/").map_or(Ok(beside.join(folder)), |rest| home_dir().map(|it| it.join(rest)))?
            }
            None => usual(),
        };
        for entry in &keys.copy {
            let file = Path::new(entry.get_ref());
            let is_inside = file.file_name().is_some()
                && file.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
            let is_there = || {
                tree.root.join(file).symlink_metadata().is_ok()
                    || find(&tree.root, entry.get_ref()).is_ok_and(|found| !found.is_empty())
            };
            if !is_inside || !is_there() {
                bail!(source.blame(SourceError::new(
                    entry.span(),
                    "there is no such file in this checkout: give a path from its root"
                )));
            }
        }
        let written = std::mem::take(&mut keys.tasks);
        ensure!(written.len() <= MAX_TASKS, "{} is over the limit of {MAX_TASKS} tasks: split it", source.origin);
        ensure!(board.is_some() || !written.is_empty(), "{} has no task: add a `[[task]]`", source.origin);
        ensure!(
            board.is_none() || written.is_empty(),
            "the tasks come from the board: take those out of {}",
            source.origin
        );
        let names: Vec<_> = written.iter().map(|task| task.get_ref().name.as_str()).collect();
        let mut tasks = Vec::new();
        for (place, task) in written.iter().enumerate() {
            let blame = |error: anyhow::Error| source.blame(SourceError::new(task.span(), format!("{error:#}")));
            check_names(task.get_ref(), &names[..place], &names).map_err(blame)?;
            let of_this = format!("task `{}`", task.get_ref().name);
            tasks.push(plan_task(task.get_ref(), &beside, &tree, store).context(of_this).map_err(blame)?);
        }
        let tasks = in_order(tasks).with_context(|| source.origin.clone())?;
        Ok(Self { copied: copied_files(&tree, &keys.copy)?, name, tree, keys, worktrees, tasks, origin })
    }

    pub fn folder(&self, store: &Store) -> BatchFolder {
        BatchFolder::of(store, &self.tree.repository, &self.name)
    }

    pub fn branch(&self, task: &str) -> String {
        format!("{}/{task}", self.name)
    }

    /// Returns the client and command for `task`, or the batch's own if `task` is None.
    /// The batch's program and arguments apply only to tasks that use the batch's own client.
    pub fn client_for(
        &self,
        task: Option<&PlannedTask>,
        given: &GivenClient,
    ) -> Result<(&'static dyn Client, ClientCommand)> {
        let keys = task.map(|task| task.keys.clone()).unwrap_or_default();
        let own = Vec::from_iter(keys.client_args.iter().map(OsString::from));
        let all = Vec::from_iter(
            self.keys.client_args.iter().map(OsString::from).chain(own.clone()).chain(given.arguments.clone()),
        );
        let usual_command =
            self.keys.agent_command.as_ref().filter(|_| given.agent.is_none() && given.program.is_none());
        let usual = given.agent.or(self.keys.agent.map(|agent| agent.0)).unwrap_or(DEFAULT_CLIENT);
        let start = |client: &'static dyn Client, program: Option<PathBuf>, arguments| {
            anyhow::Ok((
                client,
                ClientCommand::new(client.facts(), program.unwrap_or(client.facts().name.into()), arguments)?,
            ))
        };
        let (client, command) = match (&keys.agent_command, keys.agent, usual_command) {
            (Some(_), Some(_), _) => {
                bail!("the task `{}` has both `agent` and `agent_command`: take one out", keys.name)
            }
            (Some(command), ..) => command.with(own)?,
            (_, None, Some(command)) => command.with(all)?,
            (_, Some(Agent(other)), _) if usual_command.is_some() || other.facts().name != usual.facts().name => {
                start(other, None, own)?
            }
            _ => start(usual, given.program.clone(), all)?,
        };
        let Facts { title, reports, .. } = *client.facts();
        let (limits_cost, limits_tokens) = (
            self.keys.budget_usd.or(keys.budget_usd).is_some(),
            self.keys.budget_tokens.or(keys.budget_tokens).is_some(),
        );
        ensure!(
            reports > Reports::Nothing || !(limits_cost || limits_tokens),
            "{title} reports neither tokens nor cost, so donewatch cannot enforce a budget: use `deadline`"
        );
        ensure!(
            reports > Reports::Tokens || !limits_cost,
            "{title} reports no cost, so donewatch cannot enforce `budget_usd`: use `budget_tokens`"
        );
        Ok((client, command))
    }

    /// Fails, with advice, where a client of the batch could not do its work.
    pub fn check_clients(&self, given: &GivenClient) -> Result<()> {
        let mut checked = BTreeSet::new();
        for task in self.tasks.iter().map(Some).chain(self.tasks.is_empty().then_some(None)) {
            let (client, command) = self.client_for(task, given)?;
            let (program, title) = (&command.program, client.facts().title);
            if checked.insert(program.clone()) {
                ensure!(
                    !client.facts().can_resume
                        || on_path(&program.to_string_lossy()).next().is_some()
                        || program.is_absolute() && program.is_file(),
                    "there is no program {}: install {title}, or name it with --client",
                    program.display()
                );
                client.installer().check_ready(&command, &self.tree.root)?;
            }
        }
        Ok(())
    }

    pub fn task(&self, name: &str) -> Result<&PlannedTask> {
        let names: Vec<_> = self.tasks.iter().map(PlannedTask::name).collect();
        self.tasks.iter().find(|task| task.name() == name).with_context(|| no_such_task(name, &names))
    }
}

/// Returns whether `name` can name a branch.
/// The rule is stricter than git's, so that the name also works as a folder and needs no quotes.
fn makes_a_branch(name: &str) -> bool {
    let is_a_part = |part: &str| {
        part.starts_with(|it: char| it.is_alphanumeric() || it == '_')
            && part.chars().all(|it| it.is_alphanumeric() || "-_.+".contains(it))
            && !(part.ends_with('.') || part.ends_with(".lock") || part.contains(".."))
    };
    name.len() <= MAX_NAME && name.split('/').all(is_a_part)
}

fn no_such_task(name: &str, names: &[&str]) -> String {
    let advice = nearest(name, names.iter().copied()).map(|it| format!("did you mean `{it}`?"));
    format!("there is no task `{name}`: {}", advice.unwrap_or_else(|| format!("name one of {}", listed(names))))
}

fn check_names(TaskKeys { name, after, .. }: &TaskKeys, earlier: &[&str], all: &[&str]) -> Result<()> {
    ensure!(!name.is_empty(), "this task has no `name`: add one");
    ensure!(
        makes_a_branch(name),
        "`{name}` is not valid as a git branch: use up to {MAX_NAME} letters, digits and dashes"
    );
    // Some file systems ignore letter case, and git has no branch `a` beside `a/b`.
    let folded = |name: &str| name.to_lowercase() + "/";
    let clashes = |other: &&&str| folded(other).starts_with(&folded(name)) || folded(name).starts_with(&folded(other));
    ensure!(!clashes(&&COMBINED), "--combine uses the name `{COMBINED}` for its own branch: rename this task");
    if let Some(other) = earlier.iter().find(clashes) {
        bail!("the tasks `{name}` and `{other}` would get conflicting branch names: rename one");
    }
    after.iter().find(|it| !all.contains(&it.as_str())).map_or(Ok(()), |unknown| bail!(no_such_task(unknown, all)))
}

fn plan_task(keys: &TaskKeys, beside: &Path, tree: &WorkTree, store: &Store) -> Result<PlannedTask> {
    let prompt = match (&keys.prompt, &keys.prompt_file) {
        (Some(prompt), None) => prompt.clone(),
        (None, Some(file)) => {
            SourceFile::read(&beside.join(file))?
                .with_context(|| format!("there is no file {file} in the folder of the batch's file"))?
                .text
        }
        _ => bail!("give it either `prompt` or `prompt_file`"),
    };
    ensure!(!prompt.trim().is_empty(), "its prompt is empty: say what to do");
    ensure!(
        keys.message.as_ref().is_none_or(|it| !it.trim().is_empty() && !it.contains('\0')),
        "its `message` is empty: write one"
    );
    let choice = match (&keys.task, &keys.check[..]) {
        (Some(task), []) => ContractChoice::Task(task.clone()),
        (None, []) => ContractChoice::Unstated,
        (None, lines) => ContractChoice::Commands(lines.to_vec()),
        _ => bail!("give it either `task` or `check`"),
    };
    let contract = RunContract::of(&choice, &prompt, tree, store)?;
    Ok(PlannedTask::new(
        keys.clone(),
        prompt,
        contract.context("nothing would check this task's work: add `task` or `check`, or run `donewatch init`")?,
    ))
}

fn in_order(mut left: Vec<PlannedTask>) -> Result<Vec<PlannedTask>> {
    let mut ordered: Vec<PlannedTask> = Vec::new();
    let is_free = |task: &PlannedTask, ordered: &[PlannedTask]| {
        task.keys.after.iter().all(|name| ordered.iter().any(|it| it.name() == name))
    };
    while let Some(place) = left.iter().position(|task| is_free(task, &ordered)) {
        ordered.push(left.remove(place));
    }
    ensure!(
        left.is_empty(),
        "the tasks {} wait for each other in a cycle: remove one `after`",
        listed(left.iter().map(PlannedTask::name))
    );
    Ok(ordered)
}

const INCLUDE_FILE: &str = ".worktreeinclude";

/// Lists the files that `copy` and `.worktreeinclude` name, as paths from the top.
/// Tracked files are left out, since git checks them out.
fn copied_files(tree: &WorkTree, copy: &[Spanned<String>]) -> Result<BTreeSet<PathBuf>> {
    let (source, mut paths) = (top_of(&tree.root), BTreeSet::new());
    for written in copy.iter().map(Spanned::get_ref) {
        let named = match is_literal(written) {
            true => vec![resolve(&tree.root, Path::new(written))],
            false => find(&tree.root, written)?.into_iter().map(|found| found.path).collect(),
        };
        for entry in named.into_iter().flat_map(WalkDir::new) {
            let entry = entry?;
            paths.extend((!entry.file_type().is_dir()).then(|| relative(source, entry.path())));
        }
    }
    if source.join(INCLUDE_FILE).is_file() {
        let listed =
            Git::at(source).bytes(&["ls-files", "-z", "--others", "--ignored", "--exclude-from", INCLUDE_FILE])?;
        let included = listed.split(|byte| *byte == 0).map(|path| PathBuf::from(os_text(path)));
        paths.extend(included.filter(|path| !source.join(path).is_dir()));
    }
    if !paths.is_empty() {
        let tracked = tracked_files(&Git::at(source))?;
        paths.retain(|path| !tracked.contains(&**path));
    }
    Ok(paths)
}

/// Makes a commit subject from the first line of a prompt.
/// It removes any `done:` reference, and cuts the line at a word to the length that git's tools show.
fn subject_of(prompt: &str) -> Option<String> {
    let task = pattern(r#"(?i)(^|\s)done:("[^"]*"|\S+(\s+[\w-]+=\S*)*)"#);
    let lines = prompt.lines().map(|line| plain(task.replace_all(line, "").trim().trim_start_matches(['#', ' '])));
    let line = lines.into_iter().find(|line| line.contains(char::is_alphanumeric))?;
    let parts = textwrap::wrap(&line, MAX_SUBJECT);
    Some(if parts.len() > 1 { format!("{}…", parts[0]) } else { line.clone() })
}
