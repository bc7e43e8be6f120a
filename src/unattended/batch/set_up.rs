//! Gives a new worktree what the user's checkout has besides its tracked files.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::worktree::{Worktree, git};
use crate::platform::files::if_present;
use crate::platform::{Git, mode, symlink, top_of};

/// Adds the submodules that the user's checkout has. They are cloned from there, so that no network is needed.
fn add_submodules(source: &Path, top: &Path) -> Result<()> {
    if !top.join(".gitmodules").exists() {
        return Ok(());
    }
    let listed =
        Git::at(top).answer(&["config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"])?;
    for (key, path) in listed.unwrap_or_default().split('\0').filter_map(|entry| entry.split_once('\n')) {
        let (module, original) = (key.trim_end_matches(".path"), source.join(path));
        if original.join(".git").exists() {
            let (url, active) = (format!("{module}.url={}", original.display()), format!("{module}.active=true"));
            let words = [
                "-c",
                &url,
                "-c",
                &active,
                "-c",
                "protocol.file.allow=always",
                "submodule",
                "--quiet",
                "update",
                "--checkout",
                "--",
                path,
            ];
            let is_there = git(top, &words.map(OsStr::new), Vec::new()).is_ok_and(|(is_yes, _)| is_yes);
            ensure!(
                is_there,
                "the submodule {path} lacks the commit that is needed: run `git submodule update` in your checkout"
            );
            add_submodules(&original, &top.join(path))?;
        }
    }
    Ok(())
}

impl Worktree<'_> {
    /// Adds the submodules and the copied files, and then runs git's `post-checkout` hook and `setup`.
    /// Returns whether there was any copied file, hook or `setup`.
    pub fn set_up(&self) -> Result<bool> {
        let (plan, root) = (self.plan, self.root());
        let source = top_of(&plan.tree.root);
        add_submodules(source, &self.top)?;
        for path in &plan.copied {
            let (original, copy) = (source.join(path), self.top.join(path));
            fs_err::create_dir_all(copy.with_file_name(""))?;
            if_present(fs_err::remove_file(&copy))?;
            // A link that `copy` names directly is followed, since it often points outside the checkout.
            let is_named = plan.keys.copy.iter().any(|entry| plan.tree.root.join(entry.get_ref()) == original);
            match original.read_link().ok().filter(|_| !is_named) {
                Some(target) => symlink(&target, &copy)?,
                None => drop(if_present(fs_err::copy(&original, &copy))?),
            }
        }
        let hook = plan.hooks_folder()?.join("post-checkout");
        let has_a_hook = hook.metadata().is_ok_and(|file| mode(&file) & 0o100 != 0);
        if has_a_hook {
            let (mut command, head) = (Command::new(hook), self.head()?);
            command.args([&"0".repeat(head.len()), &head, "1"]).current_dir(&self.top).env("PWD", &self.top);
            self.require_success("git's post-checkout hook", command)?;
        }
        if let Some(setup) = &plan.keys.setup {
            let mut command = setup.command();
            command.current_dir(&root).env("PWD", &root);
            self.require_success("`setup`", command)?;
        }
        Ok(has_a_hook || plan.keys.setup.is_some() || !plan.copied.is_empty())
    }

    fn require_success(&self, name: &str, command: Command) -> Result<()> {
        match self.failure_of(command, "").with_context(|| format!("{name} did not run to its end"))? {
            Some(said) => bail!("{name} failed: {}", said.lines().last().unwrap_or("it printed nothing")),
            None => Ok(()),
        }
    }
}
