//! Pushes a branch, and opens or updates its pull request through `gh`. Nothing else in donewatch pushes, and this never forces.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::branch::BranchWork;
use crate::core::state::{Reason, State};
use crate::core::words::{listed_if_any, state_name};
use crate::platform::Git;
use crate::view::proof::Proof;

/// The markers around the proof in a pull request's body, so that an update keeps what people wrote around it.
const MARKS: [&str; 2] = ["<!-- donewatch -->", "<!-- /donewatch -->"];

pub struct PullRequest {
    git: Git,
    pub remote: String,
    pub branch: String,
    /// The branch that the pull request is to be merged into.
    pub target: String,
    commit: String,
    /// The branch's new commits, oldest first, each as its short id and its subject.
    pub commits: Vec<String>,
    pub is_draft: bool,
    proof: String,
    /// The branch, as `gh` names it.
    head: String,
    pub existing: Option<OpenRequest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenRequest {
    pub url: String,
    body: String,
    is_draft: bool,
    is_cross_repository: bool,
    head_repository_owner: Option<Owner>,
}

#[derive(Deserialize)]
struct Owner {
    login: String,
}

fn gh(git: &Git, arguments: &[&str], input: &str) -> Result<String> {
    let mut command = Command::new("gh");
    command.args(arguments).current_dir(&git.root).env("GH_PROMPT_DISABLED", "1");
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = started.context("GitHub's `gh` cannot start: install it, and run `gh auth login`")?;
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    let ran = child.wait_with_output()?;
    ensure!(
        ran.status.success(),
        "`gh {}` failed: {}",
        arguments[..2].join(" "),
        String::from_utf8_lossy(&ran.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&ran.stdout).trim().into())
}

impl PullRequest {
    /// Plans a pull request. It reads from GitHub and changes nothing.
    /// `stacked_on` lists the branches that this one may be based on, each with its commit.
    pub fn plan(work: &BranchWork, proof: &Proof, is_draft: bool, stacked_on: &[(String, String)]) -> Result<Self> {
        let (git, state) = (
            Git::at(if work.tree.root.exists() { &work.tree.root } else { &work.tree.repository }),
            state_name(proof.state, proof.reason),
        );
        let branch = work.branch.clone().or_else(|| work.session.as_ref()?.names.branch.clone());
        let branch = branch.context("no branch is checked out: run `git switch -c NAME` first")?;
        let (default, default_commit) = git
            .default_branch()?
            .context("the default branch is not known: run `git remote set-head origin --auto`")?;
        ensure!(
            branch != default,
            "you are on {default}, and a pull request needs a branch of its own: run `git switch -c NAME` first"
        );
        if let Some(files) = listed_if_any(&proof.uncommitted).filter(|_| !is_draft) {
            bail!("the changes to {files} are not committed: commit them first, or pass --draft");
        }
        let next = if proof.reason == Some(Reason::NeedsReview) {
            "run `donewatch review`"
        } else {
            "see why with `donewatch proof`"
        };
        ensure!(
            is_draft || proof.state == State::Complete,
            "the work on {branch} is {state}: {next}, or pass --draft to open a draft anyway"
        );
        let commit = proof.commit.clone().context("the branch has no commit")?;
        let remote = git
            .remote_of(&branch)?
            .context("this repository has no remote: add one with `git remote add origin URL`")?;
        let is_in_it = |earlier: &str| {
            earlier != commit
                && git.answer(&["merge-base", "--is-ancestor", earlier, &commit]).is_ok_and(|answer| answer.is_some())
        };
        let (target, fork) =
            stacked_on.iter().rfind(|(_, earlier)| is_in_it(earlier)).cloned().unwrap_or((default, default_commit));
        let commits = Vec::from_iter(
            git.text(&["log", "--reverse", "--no-merges", "--format=%h %s", &format!("{fork}..{commit}")])?
                .lines()
                .map(String::from),
        );
        ensure!(!commits.is_empty(), "{branch} has no new commits for {target}: commit the work first");

        let owner = owner_of_a_fork(&git, &remote)?;
        let listed = gh(
            &git,
            &[
                "pr",
                "list",
                "--state=open",
                &format!("--head={branch}"),
                "--json=url,body,isDraft,isCrossRepository,headRepositoryOwner",
            ],
            "",
        )?;
        let open: Vec<OpenRequest> = serde_json::from_str(&listed).context("`gh pr list` printed no list")?;
        // A stranger's fork may have a branch of the same name.
        let is_ours = |request: &OpenRequest| {
            !request.is_cross_repository || request.head_repository_owner.as_ref().map(|it| &it.login) == owner.as_ref()
        };
        let (existing, head) = (
            open.into_iter().find(is_ours),
            owner.as_ref().map_or(branch.clone(), |owner| format!("{owner}:{branch}")),
        );
        Ok(Self { git, remote, branch, target, commit, commits, is_draft, proof: proof.markdown(), head, existing })
    }

    /// Pushes the branch, opens or updates its pull request, and returns the pull request's URL.
    pub fn publish(&self) -> Result<String> {
        let Self { git, remote, branch, target, commit, .. } = self;
        let push = [
            "push",
            "--quiet",
            "--no-follow-tags",
            "--recurse-submodules=check",
            "--",
            remote,
            &format!("{commit}:refs/heads/{branch}"),
        ];
        let is_pushed =
            git.command().args(push).stdout(std::io::stderr()).status().context("git cannot start")?.success();
        ensure!(
            is_pushed,
            "git could not push {branch}. donewatch never force-pushes. If {remote} has other commits on that branch, merge them first"
        );
        if git.answer(&["config", &format!("branch.{branch}.merge")])?.is_none() {
            let _ = git.answer(&["branch", "--set-upstream-to", &format!("{remote}/{branch}"), "--", branch]);
        }
        let Some(OpenRequest { url, body, is_draft, .. }) = &self.existing else {
            let title = self.commits[0].split_once(' ').map_or(branch.as_str(), |(_, subject)| subject);
            let (head, base, title) =
                (format!("--head={}", self.head), format!("--base={target}"), format!("--title={title}"));
            let words = ["pr", "create", &head, &base, &title, "--body-file", "-"]
                .into_iter()
                .chain(self.is_draft.then_some("--draft"));
            return gh(git, &Vec::from_iter(words), &with_proof("", &self.proof));
        };
        gh(git, &["pr", "edit", url, "--body-file", "-"], &with_proof(body, &self.proof))?;
        if self.is_draft && !is_draft {
            gh(git, &["pr", "ready", url, "--undo"], "")?;
        }
        Ok(url.clone())
    }
}

/// Returns the owner of `remote` if it is a fork.
/// As in `gh`, a remote called `upstream` is taken to be the repository that was forked.
fn owner_of_a_fork(git: &Git, remote: &str) -> Result<Option<String>> {
    let is_a_fork = remote != "upstream" && git.answer(&["config", "remote.upstream.url"])?.is_some();
    let url = git.answer(&["config", &format!("remote.{remote}.url")])?.filter(|_| is_a_fork);
    Ok(url.and_then(|url| url.trim_end_matches('/').rsplit(['/', ':']).nth(1).map(String::from)))
}

fn with_proof(body: &str, proof: &str) -> String {
    let [open, close] = MARKS;
    let (before, after) = body
        .split_once(open)
        .map_or((body, ""), |(before, rest)| (before, rest.rsplit_once(close).map_or("", |(_, after)| after)));
    format!("{}\n\n{open}\n{proof}\n\n{close}{after}", before.trim_end()).trim_start().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_proof_takes_the_place_of_the_old_and_keeps_what_people_wrote() {
        let first = with_proof("Why.", "old <!-- /donewatch -->") + "\nThanks.";
        assert_eq!(with_proof(&first, "new"), "Why.\n\n<!-- donewatch -->\nnew\n\n<!-- /donewatch -->\nThanks.");
    }
}
