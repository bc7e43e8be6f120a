//! The work that a person means to ship: all that a branch has since it left the default branch.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::core::words::quoted;
use crate::observe::sessions::{SessionReader, SessionView};
use crate::platform::{Git, TemporaryFolder, WorkTree, branch_at, relative, resolve, top_of};
use crate::verify::source::language::needs_a_test;
use crate::verify::task::{Piece, TaskFolder, diff_of, task_diff};
use crate::work::baseline::{Baseline, CheckedFolder, WatchedFiles};
use crate::work::tree::Changes;

pub struct BranchWork {
    pub tree: WorkTree,
    pub branch: Option<String>,
    /// The session that was named, or else the latest one that worked here.
    pub session: Option<SessionView>,
    /// The commit at which the work began. It is `None` if the session's latest task is all of the work.
    pub base: Option<String>,
    is_on_the_default_branch: bool,
    pieces: Vec<Piece>,
    scratch: TemporaryFolder,
}

/// Returns the work tree in which `branch` is checked out.
fn checkout_of(git: &Git, branch: &str) -> Option<PathBuf> {
    let listed =
        git.text(&["for-each-ref", "--format=%(refname) %(worktreepath)", &format!("refs/heads/{branch}")]).ok()?;
    listed.strip_prefix(&format!("refs/heads/{branch} ")).map(PathBuf::from)
}

impl BranchWork {
    /// Finds the work of the session or branch called `name`.
    /// With no name, it takes the branch that is checked out here.
    pub fn named(reader: &SessionReader, name: Option<&str>) -> Result<Self> {
        let here = WorkTree::current()?;
        let with_names = |id| {
            let mut view = reader.standing(id)?;
            reader.add_names(&mut view);
            anyhow::Ok(view)
        };
        let Some(name) = name else {
            let latest = reader.find(".").ok().map(with_names).transpose()?;
            let is_of_this_branch = |view: &SessionView| {
                view.names.branch == branch_at(&here.root) || (view.has_passed() && !view.standing.is_outdated)
            };
            let session = latest
                .filter(is_of_this_branch)
                .filter(|view| TaskFolder::of(&reader.store, view.id).latest_task().is_some());
            return session
                .map_or_else(|| Self::in_tree(reader, here.clone(), None), |view| Self::of_session(reader, view));
        };
        let git = Git::at(&here.root);
        match (reader.find(name), checkout_of(&git, name)) {
            (Ok(id), _) => Self::of_session(reader, with_names(id)?),
            (Err(_), Some(top)) => Self::in_tree(reader, WorkTree::around_real(&resolve(&top, here.package())), None),
            (Err(_), None) if git.commit(&format!("refs/heads/{name}")).is_ok_and(|tip| tip.is_some()) => {
                bail!(check_out(name))
            }
            (Err(error), None) => Err(error),
        }
    }

    pub fn of_session(reader: &SessionReader, view: SessionView) -> Result<Self> {
        let task = TaskFolder::of(&reader.store, view.id).latest_task();
        let tree = task
            .with_context(|| {
                format!("session {} has had no contract, so nothing has checked its work", view.id.short())
            })?
            .tree();
        let is_as_checked = view.session.verdict().is_some() && !view.standing.is_outdated && tree.root.exists();
        let left =
            view.names.branch.clone().filter(|branch| !is_as_checked && branch_at(&tree.root).as_ref() != Some(branch));
        match left.filter(|_| view.session.supervision.batch().is_none()) {
            None => Self::in_tree(reader, tree, Some(view)),
            Some(branch) => {
                let top = checkout_of(&Git::at(&tree.repository), &branch).with_context(|| check_out(&branch))?;
                Self::in_tree(reader, WorkTree::around_real(&resolve(&top, tree.package())), None)
            }
        }
    }

    fn in_tree(reader: &SessionReader, tree: WorkTree, session: Option<SessionView>) -> Result<Self> {
        let (git, branch, scratch) = (Git::at(&tree.root), branch_at(&tree.root), TemporaryFolder::new()?);
        let mut pieces =
            session.as_ref().map(|view| TaskFolder::of(&reader.store, view.id).pieces()).unwrap_or_default();
        let is_of_a_batch = session.as_ref().is_some_and(|view| view.session.supervision.batch().is_some());
        let default =
            git.default_branch().ok().flatten().filter(|_| !is_of_a_batch && top_of(&tree.root).join(".git").exists());
        let is_on_the_default_branch = default.as_ref().is_none_or(|(name, _)| branch.as_ref() == Some(name));
        let fork = default.and_then(|(_, commit)| git.answer(&["merge-base", &commit, "HEAD"]).ok()?);
        let base = match &session {
            Some(view) if is_on_the_default_branch => {
                pieces.retain(|piece| piece.branch == branch);
                let latest = TaskFolder::of(&reader.store, view.id).latest_task().map(|task| task.binding);
                let first = pieces.first().filter(|piece| {
                    Some(piece.bindings[0]) != latest && git.commit(&piece.base).is_ok_and(|commit| commit.is_some())
                });
                first.map(|piece| piece.base.clone())
            }
            _ => fork,
        };
        Ok(Self { tree, branch, session, base, is_on_the_default_branch, pieces, scratch })
    }

    pub(super) fn place(&self) -> CheckedFolder {
        CheckedFolder { root: self.tree.root.clone(), scratch: self.scratch.path.clone() }
    }

    /// Whether the session has changed this file. `path` is relative to the tree's root.
    pub(super) fn is_the_sessions(&self, path: &Path) -> bool {
        let from_the_top = relative(top_of(&self.tree.root), &resolve(&self.tree.root, path));
        self.pieces.iter().any(|piece| piece.files.contains(&*from_the_top))
    }

    /// Returns the changes since the base. On the default branch, only the session's changes count.
    /// Elsewhere all count, except untracked files that need no test and that the session did not write.
    pub(super) fn changes(&self) -> Result<Changes> {
        let place = self.place();
        let mut changes =
            Baseline::of_revision(&place, self.base.as_deref())?.observe(&place, &WatchedFiles::default()).changes?;
        let is_shared = self.is_on_the_default_branch && self.session.is_some();
        changes.files.retain(|path, change| {
            self.is_the_sessions(path) || (!is_shared && (!change.is_untracked || needs_a_test(path)))
        });
        Ok(changes)
    }

    pub fn diff(&self, reader: &SessionReader, is_wanted: impl Fn(&Path) -> bool) -> Result<String> {
        let Some(view) = &self.session else { return Ok(diff_of(&self.changes()?, &self.place(), is_wanted)) };
        let folder = TaskFolder::of(&reader.store, view.id);
        if self.base.is_none() {
            return task_diff(&folder, is_wanted);
        }
        // The turn that is under way has no verdict yet, so no `Piece` lists its files. Add them from the task's diff.
        let whole = self.changes()?;
        Ok(diff_of(&whole, &self.place(), &is_wanted)
            + &task_diff(&folder, |path| is_wanted(path) && !whole.files.contains_key(path)).unwrap_or_default())
    }
}

fn check_out(branch: &str) -> String {
    format!(
        "the branch {branch} is not checked out, so its files cannot be checked: run `git switch {}` first",
        quoted(branch.as_ref())
    )
}
