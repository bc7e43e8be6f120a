//! Makes a task's branch hold exactly what was verified.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::extras::{Extras, differs_from_its_commit};
use super::plan::{Plan, PlannedTask};
use super::trial::Trial;
use super::worktree::{Worktree, paths_from};
use crate::core::record::{CheckOutcome, CheckResult, SessionId};
use crate::core::state::Reason;
use crate::core::words::listed_if_any;
use crate::observe::sessions::{SessionReader, SessionView};
use crate::platform::top_of;
use crate::storage::config::StoredPath;
use crate::storage::journal::Store;
use crate::unattended::run::Handover;
use crate::verify::check::{Finding, Severity};
use crate::verify::judge::{uncommitted_work, written_during_its_calls};
use crate::verify::task::{CheckReport, Delivered, TaskFolder, TaskRecord};
use crate::work::tree::FileStamp;

/// A task whose checks have passed in its own worktree.
pub struct Candidate<'a> {
    pub task: &'a PlannedTask,
    pub worktree: &'a Worktree<'a>,
    pub record: &'a TaskRecord,
    pub start: &'a str,
    pub reader: &'a SessionReader,
}

fn refusal(name: &str, expected: &str, found: String, output: Option<String>) -> Handover {
    let findings = vec![Finding::new("delivery", Severity::Failure, name.into(), &found)];
    let report = CheckReport {
        kind: "delivery".into(),
        expected: expected.into(),
        found,
        output,
        findings,
        ..CheckResult::new(name, CheckOutcome::Failed).into()
    };
    Handover::Refused(Box::new(report))
}

fn refusal_by_a_hook(said: String) -> Handover {
    let found = format!("a git hook refuses the commit: {}", said.lines().last().unwrap_or("it printed nothing"));
    refusal("the git hooks", "the repository's hooks let the work be committed", found, Some(said))
}

impl Candidate<'_> {
    pub fn deliver(&self, view: &SessionView) -> Result<Handover> {
        let (Self { task, worktree, start, .. }, id) = (self, view.id);
        let is_outdated = || anyhow::Ok(self.reader.standing(id)?.standing.is_outdated);
        worktree.refresh_index()?;
        if is_outdated()? {
            return Ok(Handover::Rewritten);
        }
        worktree.return_to_branch(&worktree.plan.branch(task.name()), start)?;
        let has_changes = worktree.stage(&uncommitted_work(worktree.store, id)?, &self.made_by_the_set_up()?)?;
        if let Some(files) = listed_if_any(worktree.files_with_copied_secrets(start)?) {
            let found =
                format!("a secret from a copied file is in {files}: remove it there, and from any commit that has it");
            return Ok(refusal("no secret is committed", "the branch holds no secret", found, None));
        }
        if let Some(links) = listed_if_any(worktree.links_to_itself(start)?.iter().map(|link| link.display())) {
            let found = format!(
                "{links} links to this worktree by an absolute path, so it would break in any other checkout: make the link relative"
            );
            return Ok(refusal("the links", "the branch works in any folder", found, None));
        }
        let has_hooks = worktree.plan.has_hooks()?;
        // The agent's own commits may have skipped the hooks with --no-verify.
        let needs_the_hook = has_hooks && worktree.head()? != *start;
        let mut differs_from_its_files = false;
        if has_changes {
            let (verified, refused) = (worktree.run(&["write-tree"], Vec::new())?, worktree.commit(&task.message())?);
            let is_as_verified =
                refused.is_none() && verified == worktree.run(&["rev-parse", "HEAD^{tree}"], Vec::new())?;
            if has_hooks && is_outdated()? {
                return Ok(Handover::Rewritten);
            } else if let Some(said) = refused {
                return Ok(refusal_by_a_hook(said));
            }
            differs_from_its_files = !is_as_verified;
        }
        let extras = Extras::of(worktree, id, self.record)?;
        let holds_more =
            !extras.others.is_empty() || extras.has_generated_files || differs_from_its_commit(&worktree.top)?;
        if !holds_more && !differs_from_its_files && !needs_the_hook {
            return Ok(Handover::Done);
        }
        self.try_in_a_fresh_worktree(view, &extras, needs_the_hook)
    }

    /// Lists the files that the set-up made, that are unchanged since, and that the agent has committed or staged.
    fn made_by_the_set_up(&self) -> Result<BTreeSet<PathBuf>> {
        let top = &self.worktree.top;
        let mut added =
            paths_from(top, &["diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", self.start])?;
        added.retain(|path| {
            self.record.set_up.get(&**path).is_some_and(|stamp| FileStamp::at(&top.join(path)).as_ref() == Some(stamp))
        });
        Ok(added)
    }

    fn try_in_a_fresh_worktree(&self, view: &SessionView, extras: &Extras, needs_the_hook: bool) -> Result<Handover> {
        let Worktree { plan, store, cutoff, top } = self.worktree;
        let trial = Trial::at(plan, store, cutoff, &self.worktree.head()?)?;
        let lacking = listed_if_any(extras.others.iter().map(|path| path.display()))
            .map(|files| format!(". The branch lacks {files}"));
        let failure = |cause: String, output| {
            let found = format!("in a fresh worktree of the branch, {cause}{}", lacking.unwrap_or_default());
            refusal(
                "a fresh worktree",
                "the checks pass with only what is committed, and what `copy` and `setup` add",
                found,
                output,
            )
        };
        if let Err(error) = trial.worktree.set_up() {
            return if cutoff.reached().is_some() { Err(error) } else { Ok(failure(format!("{error:#}"), None)) };
        }
        if needs_the_hook && let Some(said) = trial.worktree.refusal_of_the_whole(self.start)? {
            return Ok(refusal_by_a_hook(said));
        }
        for output in &extras.outputs {
            let copy = trial.worktree.top.join(output);
            fs_err::create_dir_all(copy.with_file_name(""))?;
            fs_err::copy(top.join(output), copy)?;
        }
        let accepted = view.session.verdict().filter(|verdict| verdict.accepted);
        Ok(match trial.not_passed(self.task, Some(self.start), accepted)?.into_iter().next() {
            Some(check) => {
                failure(format!("the check \"{}\" does not pass: {}", check.result.name, check.found), check.output)
            }
            None => Handover::Done,
        })
    }

    /// Describes the delivered work. Call it once `deliver` has returned `Handover::Done`.
    pub fn describe(&self, view: &SessionView) -> Result<Delivered> {
        let (worktree, commit) = (self.worktree, self.worktree.head()?);
        let proofs =
            TaskFolder::of(worktree.store, view.id).latest_report().map(|report| report.proofs()).unwrap_or_default();
        let has_outputs = !self.task.contract()?.watched_files().outputs.is_empty();
        let outputs =
            has_outputs.then(|| Extras::of(worktree, view.id, self.record)).transpose()?.map(|extras| extras.outputs);
        Ok(Delivered {
            size: worktree.size_between(self.start, &commit)?,
            commit,
            proofs,
            is_accepted: view.status.reason == Some(Reason::Accepted),
            outputs: outputs.iter().flatten().map(|path| StoredPath(worktree.top.join(path))).collect(),
        })
    }
}

/// Lists the files of the user's checkout that changed while one of the session's calls ran.
pub fn writes_into_the_checkout(plan: &Plan, store: &Store, id: SessionId) -> Result<Vec<StoredPath>> {
    let (top, dirty) = (top_of(&plan.tree.root), ["ls-files", "-z", "--modified", "--others", "--exclude-standard"]);
    let files = paths_from(top, &dirty)?
        .into_iter()
        .map(|path| top.join(path))
        .filter(|file| !file.starts_with(&plan.worktrees));
    Ok(written_during_its_calls(store, id, files)?.into_iter().map(StoredPath).collect())
}
