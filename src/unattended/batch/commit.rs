//! Commits a task's work by the repository's own rules: its hooks run, and it is signed where the user signs.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::worktree::{Worktree, git, paths_from};
use crate::platform::files::if_present;
use crate::platform::{Git, TemporaryFolder, os_text, set_mode, top_of};
use crate::verify::check::KnownSecrets;
use crate::verify::task::DiffSize;

/// The end of git's message when it cannot sign a commit.
const UNSIGNED: &str = "failed to write commit object";

fn listing(paths: &BTreeSet<PathBuf>, lead: &[u8]) -> Vec<u8> {
    paths.iter().flat_map(|path| [lead, path.as_os_str().as_encoded_bytes(), b"\0"].concat()).collect()
}

impl Worktree<'_> {
    /// Returns the `files` that git does not ignore and that were not copied from the checkout, as paths from the top.
    pub fn committable(&self, files: &[PathBuf]) -> Result<BTreeSet<PathBuf>> {
        let all = files.iter().map(|it| it.strip_prefix(&self.top).map(Path::to_owned));
        let mut paths: BTreeSet<_> = all.collect::<Result<_, _>>()?;

        paths.retain(|path| !self.plan.copied.contains(path));
        let is_nested = |path: &&PathBuf| {
            path.ancestors().skip(1).any(|it| it.parent().is_some() && self.top.join(it).join(".git").exists())
        };
        if let Some(path) = paths.iter().find(is_nested) {
            bail!("{} is in a submodule: commit it there and here by hand", path.display());
        }
        // With `./` in front, git reads no name as pathspec magic.
        let (_, ignored) = git(&self.top, &["check-ignore", "-z", "--stdin"].map(OsStr::new), listing(&paths, b"./"))?;
        ignored
            .split(|byte| *byte == 0)
            .filter_map(|it| it.strip_prefix(b"./"))
            .for_each(|it| _ = paths.remove(Path::new(&os_text(it))));
        Ok(paths)
    }

    /// Refreshes the index. Call it once the client has gone.
    /// Until the refresh, each comparison makes git read the files that are as new as the index.
    pub fn refresh_index(&self) -> Result<()> {
        // Only a git that was killed can have left `index.lock`, since the task is locked and its client is gone.
        if_present(fs_err::remove_file(
            self.top.join(self.run(&["rev-parse", "--git-path", "index.lock"], Vec::new())?),
        ))?;
        self.clear_index_flags()?;
        git(&self.top, &["update-index", "-q", "--unmerged", "--refresh"].map(OsStr::new), Vec::new()).map(drop)
    }

    /// Clears the assume-unchanged and skip-worktree flags, which would keep a file's edit out of the commit.
    /// A file that a sparse checkout left off the disk keeps its flag.
    fn clear_index_flags(&self) -> Result<()> {
        let (_, listed) = git(&self.top, &["ls-files", "-v", "-z"].map(OsStr::new), Vec::new())?;
        let entries = listed
            .split(|byte| *byte == 0)
            .filter_map(|entry| Some((*entry.first()?, PathBuf::from(os_text(entry.get(2..)?)))));
        let is_flagged = |tag: u8, path: &Path| {
            if tag.eq_ignore_ascii_case(&b's') { self.top.join(path).symlink_metadata().is_ok() } else { tag == b'h' }
        };
        let flagged = BTreeSet::from_iter(entries.filter(|(tag, path)| is_flagged(*tag, path)).map(|(_, path)| path));
        let mut flags = ["--no-assume-unchanged", "--no-skip-worktree"].into_iter().filter(|_| !flagged.is_empty());
        flags.try_for_each(|flag| self.run(&["update-index", flag, "-z", "--stdin"], listing(&flagged, b"")).map(drop))
    }

    /// Lists the symbolic links in the index that are new since `start`, and point into this worktree by absolute path.
    pub fn links_to_itself(&self, start: &str) -> Result<Vec<PathBuf>> {
        let changed = paths_from(&self.top, &["diff-index", "--cached", "-z", "--name-only", start])?;
        Ok(changed
            .into_iter()
            .filter(|path| self.top.join(path).read_link().is_ok_and(|target| target.starts_with(&self.top)))
            .collect())
    }

    /// Runs the pre-commit hook on all the changes since `start`, as if they were one commit.
    /// Returns the hook's output if it refuses.
    pub fn refusal_of_the_whole(&self, start: &str) -> Result<Option<String>> {
        let head = self.head()?;
        self.run(&["reset", "--quiet", "--soft", start], Vec::new())?;
        let refusal = self.failure_of(self.git_as_the_user(&["hook", "run", "--ignore-missing", "pre-commit"])?, "")?;
        self.run(&["reset", "--quiet", "--hard", &head], Vec::new())?;
        Ok(refusal)
    }

    /// Puts the worktree on the task's branch.
    /// The agent may have switched to another branch, or made commits of its own since `start`.
    pub fn return_to_branch(&self, branch: &str, start: &str) -> Result<()> {
        let (name, head) = (format!("refs/heads/{branch}"), self.head()?);
        let added = paths_from(
            &self.top,
            &["log", "-z", "--format=", "--name-only", "--diff-filter=A", &format!("{start}..HEAD")],
        )?;
        if let Some(file) = added.intersection(&self.plan.copied).next() {
            bail!("the agent has committed {}, which was only copied: take it out of that commit", file.display());
        }
        let tip = Git::at(&self.top).commit(&name)?.filter(|tip| tip != start);
        let is_kept = tip.is_none_or(|tip| self.run(&["merge-base", "--is-ancestor", &tip, &head], Vec::new()).is_ok());
        ensure!(is_kept, "{branch} has commits that its worktree lacks: merge it there, and start again");
        self.run(&["update-ref", "-m", "commit: donewatch batch", &name, &head], Vec::new())?;
        self.run(&["symbolic-ref", "HEAD", &name], Vec::new()).map(drop)
    }

    /// Makes the index hold HEAD plus the committable `files`, without `left_out`.
    /// Returns whether the index then differs from HEAD.
    pub fn stage(&self, files: &[PathBuf], left_out: &BTreeSet<PathBuf>) -> Result<bool> {
        // These are read before the index is reset, since the agent may have added an ignored file, or untracked one.
        let paths = &self.committable(files)? - left_out;
        let untracked =
            paths_from(&self.top, &["diff-index", "--cached", "-z", "--name-only", "--diff-filter=D", "HEAD"])?;
        self.run(&["read-tree", "--reset", "HEAD"], Vec::new())?;
        self.run(
            &["update-index", "--force-remove", "-z", "--stdin"],
            listing(&(&(&untracked - &paths) | left_out), b""),
        )?;
        self.run(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], listing(&paths, b""))?;
        Ok(self.run(&["write-tree"], Vec::new())? != self.run(&["rev-parse", "HEAD^{tree}"], Vec::new())?)
    }

    /// Lists the files to which a secret from a copied file was added, in the index or in a commit since `start`.
    pub fn files_with_copied_secrets(&self, start: &str) -> Result<BTreeSet<String>> {
        let (source, mut files) = (top_of(&self.plan.tree.root), BTreeSet::new());
        let secrets = KnownSecrets::in_files(self.plan.copied.iter().map(|path| source.join(path)));
        if secrets.0.is_empty() {
            return Ok(files);
        }
        let patch = ["--patch", "--text", "--unified=0", "--no-color", "--no-ext-diff", "--no-textconv", "--no-prefix"];
        let committed =
            self.run(&[&["log", "--format=", &format!("{start}..HEAD")], &patch[..]].concat(), Vec::new())?;
        let staged = self.run(&[&["diff", "--cached", start], &patch[..]].concat(), Vec::new())?;
        // A value that the repository has already, as in `.env.example`, is no secret.
        let is_public = |secret: &String| self.run(&["grep", "-qF", "-f", "-", start], secret.clone().into()).is_ok();
        let mut file = "";
        for line in committed.lines().chain(staged.lines()).filter(|line| line.starts_with('+')) {
            file = line.strip_prefix("+++ ").unwrap_or(file);
            if secrets.0.iter().any(|secret| line.contains(secret) && !is_public(secret)) {
                files.insert(file.trim_end().to_owned());
            }
        }
        Ok(files)
    }

    /// Commits the index. If a hook refuses the commit, returns the hook's output.
    pub fn commit(&self, message: &str) -> Result<Option<String>> {
        let commit = self.git_as_the_user(&["commit", "--quiet", "--cleanup=whitespace", "--file=-"])?;
        let refusal = self.failure_of(commit, message)?;
        ensure!(
            refusal.as_ref().is_none_or(|said| !said.contains(UNSIGNED)),
            "git needs a passphrase to sign the commit: unlock your key, as with ssh-add, and start the batch again"
        );
        Ok(refusal)
    }

    /// Tries to sign a commit unattended, if the user signs commits. Returns git's output if that fails.
    pub fn obstacle_to_signing(&self) -> Result<Option<String>> {
        if Git::at(&self.top).answer(&["config", "--type=bool", "commit.gpgSign"])?.as_deref() != Some("true") {
            return Ok(None);
        }
        let mut trial = self.git_as_the_user(&["commit-tree", "-S", "-m", "Trial", "HEAD^{tree}"])?;
        trial.env("SSH_ASKPASS_REQUIRE", "never");
        let format = Git::at(&self.top).answer(&["config", "gpg.format"])?;
        if format.is_none_or(|format| format == "openpgp") {
            // Without this wrapper, GnuPG would ask for the passphrase in a window of its own.
            let (folder, program) = (TemporaryFolder::new()?, Git::at(&self.top).answer(&["config", "gpg.program"])?);
            let (wrapper, program) = (folder.path.join("gpg"), program.unwrap_or("gpg".into()));
            fs_err::write(
                &wrapper,
                format!("#!/bin/sh\nexec {} --pinentry-mode loopback --batch \"$@\"\n", shlex::try_quote(&program)?),
            )?;
            set_mode(&wrapper, 0o700)?;
            trial
                .envs([("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "gpg.program")])
                .env("GIT_CONFIG_VALUE_0", &wrapper);
            return self.failure_of(trial, "");
        }
        self.failure_of(trial, "")
    }

    pub fn size_between(&self, start: &str, commit: &str) -> Result<DiffSize> {
        let lines = self.run(&["diff-tree", "-r", "--numstat", "-M", start, commit], Vec::new())?;
        let sum = |column| lines.lines().filter_map(|line| line.split('\t').nth(column)?.parse::<u64>().ok()).sum();
        Ok(DiffSize { files: lines.lines().count() as u64, added: sum(0), removed: sum(1) })
    }
}
