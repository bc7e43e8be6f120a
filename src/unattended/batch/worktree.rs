//! A worktree of a batch. These are the only places where donewatch changes a ref, an index or a file of a repository.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use walkdir::WalkDir;

use super::plan::Plan;
use crate::clients::without_client_login;
use crate::core::record::sha256_hex;
use crate::core::words::listed;
use crate::platform::files::{if_present, remove_all};
use crate::platform::{Ending, Git, Job, Tail, os_text, resolve, symlink, top_of, without_terminal};
use crate::storage::journal::Store;
use crate::verify::check::KnownSecrets;
use crate::verify::task::DiffSize;

/// A hook could change what was verified, and nobody is there to give a passphrase.
const UNATTENDED: [&str; 5] =
    ["core.hooksPath=/dev/null", "commit.gpgSign=false", "rerere.enabled=false", "gc.auto=0", "maintenance.auto=false"];
const ON_ALL_CORES: &str = "checkout.workers=0";
const STAND_IN_AUTHOR: [&str; 2] = ["user.name=donewatch", "user.email=donewatch@localhost"];

pub struct Worktree<'a> {
    plan: &'a Plan,
    store: &'a Store,
    pub top: PathBuf,
}

fn git(folder: &Path, arguments: &[&OsStr], input: Vec<u8>) -> Result<(bool, Vec<u8>)> {
    let git = Git::at(folder);
    let makes_a_commit = arguments[0] == "merge" || arguments[0] == "commit-tree";
    let lacks_an_author = makes_a_commit && git.text(&["var", "GIT_AUTHOR_IDENT"]).is_err();
    let settings = UNATTENDED.iter().chain(&[ON_ALL_CORES]).chain(STAND_IN_AUTHOR.iter().filter(|_| lacks_an_author));
    git.ask(&Vec::from_iter(settings.flat_map(|it| ["-c", it]).map(OsStr::new).chain(arguments.iter().copied())), input)
}

fn listing(paths: &BTreeSet<PathBuf>, lead: &[u8]) -> Vec<u8> {
    paths.iter().flat_map(|path| [lead, path.as_os_str().as_encoded_bytes(), b"\0"].concat()).collect()
}

impl Plan {
    pub fn git(&self) -> Git {
        Git::at(top_of(&self.tree.root))
    }

    pub fn has_set_up(&self) -> bool {
        self.keys.setup.is_some() || !self.keys.copy.is_empty()
    }

    pub fn tip(&self, task: &str) -> Result<Option<String>> {
        self.git().commit(&format!("refs/heads/{}", self.branch(task)))
    }
}

impl<'a> Worktree<'a> {
    pub fn at(plan: &'a Plan, store: &'a Store, top: PathBuf) -> Self {
        Self { plan, store, top }
    }

    /// Where the client starts, and a contract's paths do.
    pub fn root(&self) -> PathBuf {
        resolve(&self.top, self.plan.tree.package())
    }

    fn run(&self, arguments: &[&str], input: Vec<u8>) -> Result<String> {
        let (is_yes, output) = git(&self.top, &Vec::from_iter(arguments.iter().map(OsStr::new)), input)?;
        ensure!(is_yes, "`git {}` failed in {}", arguments[0], self.top.display());
        Ok(String::from_utf8_lossy(&output).trim().to_owned())
    }

    /// Two of these at once can read each other's half-written files.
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

    /// The caller vouches that the folder holds nothing of worth. With no branch, HEAD is detached.
    pub fn make(&self, commit: &str, branch: Option<&str>) -> Result<()> {
        self.remove()?;
        let on = branch.map_or(vec!["--detach"], |branch| vec!["-B", branch]);
        let is_made =
            self.register(&[&["add", "--quiet", "--force", "--force", "--no-checkout"], &on[..]].concat(), &[commit])?;
        ensure!(is_made, "git cannot make the worktree {}", self.top.display());
        self.run(&["reset", "--quiet", "--hard"], Vec::new()).map(drop)
    }

    pub fn remove(&self) -> Result<()> {
        if self.top.exists() {
            remove_all(&self.top)?;
            // It fails for a folder that was never registered.
            let _ = self.register(&["remove", "--force", "--force"], &[]);
            let _ = std::fs::remove_dir(&self.plan.worktrees);
        }
        Ok(())
    }

    pub fn head(&self) -> Result<String> {
        self.run(&["rev-parse", "HEAD"], Vec::new())
    }

    /// Ignored files go too: what an earlier check built could hide a break.
    pub fn go_back_to(&self, commit: &str) -> Result<()> {
        self.run(&["reset", "--quiet", "--hard", commit], Vec::new())?;
        self.run(&["clean", "--quiet", "--force", "-d", "-x"], Vec::new()).map(drop)
    }

    /// Returns the files that conflict, if it could not be merged.
    pub fn merge(&self, commit: &str, message: &str) -> Result<Option<String>> {
        let words =
            ["merge", "--quiet", "--ff", "--no-edit", "--no-verify-signatures", "-m", message, commit].map(OsStr::new);
        if git(&self.top, &words, Vec::new())?.0 {
            return Ok(None);
        }
        let files = self.run(&["diff", "--name-only", "--diff-filter=U"], Vec::new())?;
        self.go_back_to("HEAD")?;
        Ok(Some(listed(files.lines())))
    }

    fn paths(&self, arguments: &[&str]) -> Result<BTreeSet<PathBuf>> {
        let (_, listed) = git(&self.top, &Vec::from_iter(arguments.iter().map(OsStr::new)), Vec::new())?;
        Ok(listed.split(|byte| *byte == 0).filter(|it| !it.is_empty()).map(|it| os_text(it).into()).collect())
    }

    /// What `copy` names, by its paths from the top. A file that the user's checkout tracks comes by git.
    fn copied(&self) -> Result<BTreeSet<PathBuf>> {
        let (source, mut paths) = (top_of(&self.plan.tree.root), BTreeSet::new());
        for named in self.plan.keys.copy.iter().map(|it| resolve(&self.plan.tree.root, Path::new(it.get_ref()))) {
            let words = ["ls-files", "-z", "--"].map(OsStr::new);
            let (_, tracked) = git(source, &[&words[..], &[named.as_os_str()]].concat(), Vec::new())?;
            for entry in
                WalkDir::new(named).into_iter().filter(|it| !it.as_ref().is_ok_and(|it| it.file_type().is_dir()))
            {
                paths.insert(entry?.path().strip_prefix(source)?.to_owned());
            }
            tracked.split(|byte| *byte == 0).for_each(|it| _ = paths.remove(Path::new(&os_text(it))));
        }
        Ok(paths)
    }

    /// `copy`, and then `setup`.
    pub fn set_up(&self, is_cancelled: &dyn Fn() -> bool) -> Result<()> {
        let (source, root) = (top_of(&self.plan.tree.root), self.root());
        for path in self.copied()? {
            let (original, copy) = (source.join(&path), self.top.join(&path));
            fs_err::create_dir_all(copy.with_file_name(""))?;
            if_present(fs_err::remove_file(&copy))?;
            // A link that is named itself often points outside the checkout, and is followed.
            let is_named = self.plan.keys.copy.iter().any(|it| self.plan.tree.root.join(it.get_ref()) == original);
            match original.read_link().ok().filter(|_| !is_named) {
                Some(target) => symlink(&target, &copy)?,
                None => drop(fs_err::copy(&original, &copy)?),
            }
        }
        let Some(setup) = &self.plan.keys.setup else { return Ok(()) };
        let (mut command, mut tail) = (setup.command(), Tail::default());
        without_client_login(without_terminal(&mut command)).current_dir(&root).env("PWD", &root);
        let ran = Job { is_cancelled, ..Job::new(command, Duration::MAX) }.run(&mut |_, chunk| tail.push(chunk));
        match ran.context("`setup` cannot start")?.0 {
            Ending::Exited(0) => Ok(()),
            Ending::Exited(code) => {
                let secrets = KnownSecrets::around(&root, std::iter::empty());
                bail!("`setup` exited {code}: {}", secrets.hide_in(tail.text().lines().last().unwrap_or_default()))
            }
            _ => bail!("`setup` was ended before its time"),
        }
    }

    /// Those of the files that git does not ignore and that were not copied, by their paths from the top.
    pub fn committable(&self, files: &[PathBuf]) -> Result<BTreeSet<PathBuf>> {
        let all = files.iter().map(|it| it.strip_prefix(&self.top).map(Path::to_owned));
        let mut paths: BTreeSet<_> = all.collect::<Result<_, _>>()?;
        let copied = self.copied()?;
        paths.retain(|path| !copied.contains(path));
        let is_nested = |path: &&PathBuf| {
            path.ancestors().skip(1).any(|it| it.parent().is_some() && self.top.join(it).join(".git").exists())
        };
        if let Some(path) = paths.iter().find(is_nested) {
            bail!("{} is in a submodule: commit it there and here by hand", path.display());
        }
        // With `./` in front, no name is read as a pathspec's magic.
        let (_, ignored) = git(&self.top, &["check-ignore", "-z", "--stdin"].map(OsStr::new), listing(&paths, b"./"))?;
        ignored
            .split(|byte| *byte == 0)
            .filter_map(|it| it.strip_prefix(b"./"))
            .for_each(|it| _ = paths.remove(Path::new(&os_text(it))));
        Ok(paths)
    }

    /// For when the client has gone. Until then, each look makes git read the files that are as new as the index.
    pub fn refresh_index(&self) -> Result<()> {
        // Only a git that was killed can have left it: the task is locked, and its client is gone.
        if_present(fs_err::remove_file(
            self.top.join(self.run(&["rev-parse", "--git-path", "index.lock"], Vec::new())?),
        ))?;
        git(&self.top, &["update-index", "-q", "--unmerged", "--refresh"].map(OsStr::new), Vec::new()).map(drop)
    }

    /// Writes a commit of HEAD and those of the files that are committable. No branch has it yet.
    /// Call `refresh_index` first, which clears a stale lock.
    pub fn write_commit(&self, files: &[PathBuf], message: &str) -> Result<String> {
        // Asked while the index is still the agent's, who may have added an ignored file, or untracked one.
        let paths = self.committable(files)?;
        let mut untracked = self.paths(&["diff-index", "--cached", "-z", "--name-only", "--diff-filter=D", "HEAD"])?;
        untracked.retain(|path| !paths.contains(path));
        self.run(&["read-tree", "--reset", "HEAD"], Vec::new())?;
        self.run(&["update-index", "--force-remove", "-z", "--stdin"], listing(&untracked, b""))?;
        self.run(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], listing(&paths, b""))?;
        let tree = self.run(&["write-tree"], Vec::new())?;
        match tree == self.run(&["rev-parse", "HEAD^{tree}"], Vec::new())? {
            true => self.head(),
            false => self.run(&["commit-tree", &tree, "-p", "HEAD"], format!("{}\n", message.trim()).into_bytes()),
        }
    }

    /// The agent may have gone to another branch, or made commits of its own since `start`.
    pub fn put_on_branch(&self, branch: &str, start: &str, commit: &str) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        let added = self.paths(&["diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", start, commit])?;
        if let Some(file) = added.intersection(&self.copied()?).next() {
            bail!("the agent has committed {}, which was only copied: take it out of that commit", file.display());
        }
        let tip = Git::at(&self.top).commit(&name)?.filter(|tip| tip != start);
        let is_kept =
            tip.is_none_or(|tip| self.run(&["merge-base", "--is-ancestor", &tip, commit], Vec::new()).is_ok());
        ensure!(is_kept, "{branch} has commits that its worktree lacks: merge it there, and start again");
        self.run(&["update-ref", "-m", "commit: donewatch batch", &name, commit], Vec::new())?;
        self.run(&["symbolic-ref", "HEAD", &name], Vec::new()).map(drop)
    }

    pub fn size_between(&self, start: &str, commit: &str) -> Result<DiffSize> {
        let lines = self.run(&["diff-tree", "-r", "--numstat", "-M", start, commit], Vec::new())?;
        let sum = |column| lines.lines().filter_map(|line| line.split('\t').nth(column)?.parse::<u64>().ok()).sum();
        Ok(DiffSize { files: lines.lines().count() as u64, added: sum(0), removed: sum(1) })
    }
}
