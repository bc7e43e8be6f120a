//! A worktree of a batch. Only the `batch` module changes a ref, an index or a file of a repository.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::plan::Plan;
use crate::clients::without_client_login;
use crate::core::record::sha256_hex;
use crate::core::words::listed_if_any;
use crate::platform::files::{names_in, remove_all};
use crate::platform::{Ending, Git, Job, Tail, git_folder, os_text, resolve, symlink, top_of, without_terminal};
use crate::storage::journal::Store;
use crate::unattended::run::Cutoff;
use crate::verify::check::KnownSecrets;

/// The settings for git in a batch.
/// Nobody is there to resolve a conflict, and submodules are set up one by one from the user's own copies.
const SETTINGS: [&str; 5] =
    ["rerere.enabled=false", "gc.auto=0", "maintenance.auto=false", "submodule.recurse=false", "checkout.workers=0"];
const NO_HOOKS: &str = "core.hooksPath=/dev/null";
const STAND_IN_AUTHOR: [&str; 2] = ["user.name=donewatch", "user.email=donewatch@localhost"];

pub struct Worktree<'a> {
    pub plan: &'a Plan,
    pub store: &'a Store,
    pub top: PathBuf,
    pub cutoff: &'a Cutoff,
}

/// Runs one of git's plumbing commands, with hooks turned off.
pub fn git(folder: &Path, arguments: &[&OsStr], input: Vec<u8>) -> Result<(bool, Vec<u8>)> {
    let settings = SETTINGS.iter().chain(&[NO_HOOKS]).flat_map(|setting| ["-c", setting]).map(OsStr::new);
    Git::at(folder).ask(&Vec::from_iter(settings.chain(arguments.iter().copied())), input)
}

/// Runs git with `arguments`, which must include `-z`, and returns the paths that it prints.
pub fn paths_from(folder: &Path, arguments: &[&str]) -> Result<BTreeSet<PathBuf>> {
    let (_, listed) = git(folder, &Vec::from_iter(arguments.iter().map(OsStr::new)), Vec::new())?;
    Ok(listed.split(|byte| *byte == 0).filter(|path| !path.is_empty()).map(|path| os_text(path).into()).collect())
}

impl Plan {
    pub fn git(&self) -> Git {
        Git::at(top_of(&self.tree.root))
    }

    pub fn hooks_folder(&self) -> Result<PathBuf> {
        Ok(self.git().root.join(self.git().text(&["rev-parse", "--git-path", "hooks"])?))
    }

    pub fn has_hooks(&self) -> Result<bool> {
        Ok(names_in(&self.hooks_folder()?).unwrap_or_default().iter().any(|name| !name.ends_with(".sample")))
    }

    pub fn tip(&self, task: &str) -> Result<Option<String>> {
        self.git().commit(&format!("refs/heads/{}", self.branch(task)))
    }
}

impl<'a> Worktree<'a> {
    pub fn at(plan: &'a Plan, store: &'a Store, cutoff: &'a Cutoff, top: PathBuf) -> Self {
        Self { plan, store, top, cutoff }
    }

    /// Returns the folder in which the client starts, and to which a contract's paths are relative.
    pub fn root(&self) -> PathBuf {
        resolve(&self.top, self.plan.tree.package())
    }

    pub fn run(&self, arguments: &[&str], input: Vec<u8>) -> Result<String> {
        let (is_yes, output) = git(&self.top, &Vec::from_iter(arguments.iter().map(OsStr::new)), input)?;
        ensure!(is_yes, "`git {}` failed in {}", arguments[0], self.top.display());
        Ok(String::from_utf8_lossy(&output).trim().to_owned())
    }

    /// Runs `git worktree` under a lock, since two such commands at once can read each other's half-written files.
    fn register(&self, before: &[&str], after: &[&str]) -> Result<bool> {
        let name = format!("worktrees-{:.16}", sha256_hex(self.plan.tree.repository.as_os_str().as_encoded_bytes()));
        let _lock = self.store.locks().lock_any(&[name], &|| false)?;
        let words = ["worktree"]
            .iter()
            .chain(before)
            .map(OsStr::new)
            .chain([self.top.as_os_str()])
            .chain(after.iter().map(OsStr::new));
        Ok(git(&self.plan.git().root, &Vec::from_iter(words), Vec::new())?.0)
    }

    /// Makes the worktree anew, so the caller must know that its folder holds nothing of worth.
    /// With no `branch`, HEAD is detached.
    pub fn make(&self, commit: &str, branch: Option<&str>) -> Result<()> {
        self.remove()?;
        let on = branch.map_or(vec!["--detach"], |branch| vec!["-B", branch]);
        let is_made =
            self.register(&[&["add", "--quiet", "--force", "--force", "--no-checkout"], &on[..]].concat(), &[commit])?;
        ensure!(is_made, "git cannot make the worktree {}", self.top.display());
        self.share_the_keys_of_filters()?;
        self.run(&["reset", "--quiet", "--hard"], Vec::new()).map(drop)
    }

    /// Links the keys of filters such as git-crypt into the worktree's own git folder, where a filter looks for them.
    fn share_the_keys_of_filters(&self) -> Result<()> {
        let (git, own) = (self.plan.git(), git_folder(&self.top).context("the worktree has no git folder")?);
        let main = git.root.join(git.text(&["rev-parse", "--git-common-dir"])?);
        let filters = git.answer(&["config", "--name-only", "--get-regexp", r"^filter\."])?.unwrap_or_default();
        for name in filters.lines().filter_map(|key| key.split('.').nth(1)).filter(|name| !name.is_empty()) {
            if main.join(name).is_dir() && !own.join(name).exists() && !["lfs", "objects", "refs"].contains(&name) {
                symlink(main.join(name), own.join(name))?;
            }
        }
        Ok(())
    }

    pub fn remove(&self) -> Result<()> {
        if self.top.exists() {
            remove_all(&self.top)?;
            // `git worktree remove` fails for a folder that was never registered.
            let _ = self.register(&["remove", "--force", "--force"], &[]);
            let _ = std::fs::remove_dir(&self.plan.worktrees);
        }
        Ok(())
    }

    pub fn head(&self) -> Result<String> {
        self.run(&["rev-parse", "HEAD"], Vec::new())
    }

    /// Resets the worktree to `commit`.
    /// Ignored files are removed too, since an earlier check's build could hide a break.
    pub fn go_back_to(&self, commit: &str) -> Result<()> {
        self.run(&["reset", "--quiet", "--hard", commit], Vec::new())?;
        self.run(&["clean", "--quiet", "--force", "-d", "-x"], Vec::new()).map(drop)
    }

    /// Merges `commit` into the worktree. Returns the cause if it could not be merged.
    pub fn merge(&self, commit: &str, message: &str) -> Result<Option<String>> {
        let merge = self.git_as_the_user(&[
            "merge",
            "--quiet",
            "--ff",
            "--no-edit",
            "--no-verify-signatures",
            "-m",
            message,
            commit,
        ])?;
        let Some(said) = self.failure_of(merge, "")? else { return Ok(None) };
        let files = self.run(&["diff", "--name-only", "--diff-filter=U"], Vec::new())?;
        self.go_back_to("HEAD")?;
        Ok(Some(match listed_if_any(files.lines()) {
            Some(files) => format!("it conflicts in {files}"),
            None => format!("git refuses the merge: {}", said.lines().next().unwrap_or_default()),
        }))
    }

    /// Runs one of the user's programs, with no terminal to prompt at. Returns the end of its output if it fails.
    pub fn failure_of(&self, mut command: Command, input: &str) -> Result<Option<String>> {
        without_client_login(without_terminal(&mut command));
        let (mut tail, is_cancelled) = (Tail::default(), &|| self.cutoff.reached().is_some());
        let job = Job { input: input.into(), is_cancelled, ..Job::new(command, Duration::MAX) };
        let ending = job.run(&mut |_, chunk| tail.push(chunk))?.0;
        ensure!(ending != Ending::Cancelled, "the batch was interrupted: start it again");
        let secrets = KnownSecrets::around(&self.root(), std::iter::empty());
        Ok((ending != Ending::Exited(0)).then(|| secrets.hide_in(tail.text().trim())))
    }

    /// Builds a git command that runs as the user's would: with their signature, and with the hooks of their own
    /// checkout, which no agent has edited.
    pub fn git_as_the_user(&self, arguments: &[&str]) -> Result<Command> {
        let lacks_an_author = Git::at(&self.top).text(&["var", "GIT_AUTHOR_IDENT"]).is_err();
        let hooks = format!("core.hooksPath={}", self.plan.hooks_folder()?.display());
        let settings =
            SETTINGS.into_iter().chain([&*hooks]).chain(STAND_IN_AUTHOR.into_iter().filter(|_| lacks_an_author));
        let mut command = Git::at(&self.top).command();
        command.args(settings.flat_map(|setting| ["-c", setting])).args(arguments);
        Ok(command)
    }
}
