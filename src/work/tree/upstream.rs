//! Tells which commits came from elsewhere. That needs positive evidence, since the reflog may be turned off, and other
//! tools write none.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::manifest::{CLOCK_TICK, last_change};
use super::reflog::{Move, Objects, moves_of};
use crate::core::record::Millis;
use crate::platform::Git;
use crate::storage::config::StoredPath;
use crate::work::author::Window;

/// Returns the commits in `range` that are older than the work, were made in another worktree, or were fetched.
/// `moves` are the moves of HEAD since `moment`.
pub fn foreign_commits(
    git: &Git,
    range: &[&str],
    moves: &[Move],
    start: Option<&str>,
    moment: Millis,
    shell_times: &[Window],
) -> Result<HashSet<String>> {
    let delegated = delegated(git, moves, start)?;
    let made_here = moves.iter().filter(|step| step.made_its_commit()).map(|step| step.commit.as_str());
    let own: HashSet<_> = made_here.chain(delegated.iter().flat_map(|commits| commits.lines())).collect();
    let (log, objects) = (git.text(&[&["rev-list", "--timestamp"], range].concat())?, Objects::of(git)?);
    let (mut foreign, mut recent) = (HashSet::new(), Vec::new());
    for (second, commit) in log.lines().filter_map(|line| line.split_once(' ')).filter(|it| !own.contains(it.1)) {
        match objects.stored_at(commit).unwrap_or(second.parse::<Millis>()?.saturating_mul(1000).saturating_add(999)) {
            stored if stored < moment => drop(foreign.insert(commit.to_owned())),
            stored => recent.push((commit, stored)),
        }
    }
    if recent.is_empty() {
        return Ok(foreign);
    }
    let (elsewhere, fetched) = (made_elsewhere(git, moves)?, fetched(git, moves, start)?);
    let squashed = repeating(git, recent.iter().map(|it| it.0), own)?;
    for (commit, stored) in recent.into_iter().filter(|it| !squashed.contains(it.0)) {
        // A commit that another tool made here and pushed comes back with the next fetch, but is not foreign.
        let is_fetched = fetched.contains(commit) && !was_written_first(git, &objects, commit, moment..stored)?;
        let was_in_a_shell = |from, to| shell_times.iter().any(|(start, end)| *start <= to && from <= *end);
        let is_ours = |branch_began: &Millis| {
            was_in_a_shell(*branch_began, branch_began + 999) && was_in_a_shell(stored, stored + CLOCK_TICK)
        };
        foreign.extend(
            (is_fetched || elsewhere.get(commit).is_some_and(|branch_began| !is_ours(branch_began)))
                .then(|| commit.to_owned()),
        );
    }
    Ok(foreign)
}

/// Returns those of `commits` that write a file exactly as a commit in `own` did, as a squashed pull request does.
fn repeating<'a>(git: &Git, commits: impl Iterator<Item = &'a str>, own: HashSet<&'a str>) -> Result<HashSet<String>> {
    if own.is_empty() {
        return Ok(HashSet::new());
    }
    let input: String = own.iter().copied().chain(commits).map(|commit| format!("{commit}\n")).collect();
    let (_, log) = git.ask(&["diff-tree", "--stdin", "-r", "--no-renames", "--diff-filter=AM"], input.into())?;
    let (log, mut commit, mut written, mut found) = (String::from_utf8_lossy(&log), "", HashSet::new(), HashSet::new());
    for line in log.lines() {
        // A file's line ends with the new object, the status and the path. Any other line is a commit's id.
        match line.splitn(4, ' ').nth(3) {
            None => commit = line,
            Some(file) if own.contains(commit) => drop(written.insert(file)),
            Some(file) => found.extend(written.contains(file).then(|| commit.to_owned())),
        }
    }
    Ok(found)
}

/// Lists the commits that each merge of a subagent's worktree brought in. They are the session's work too.
fn delegated(git: &Git, moves: &[Move], start: Option<&str>) -> Result<Vec<String>> {
    let before = moves.iter().skip(1).map(|step| Some(step.commit.as_str())).chain([start]);
    let merges = moves.iter().zip(before).filter(|(step, _)| step.is_of_a_subagent());
    let range = |(step, before): (&Move, Option<&str>)| {
        before.map_or(step.commit.clone(), |it| format!("{it}..{}", step.commit))
    };
    merges.map(|merge| git.text(&["rev-list", &range(merge), "--"])).collect()
}

/// Maps each commit that a branch's reflog shows being made to the second in which that branch began. That reflog
/// outlives its worktree, but proves that a commit was made elsewhere only if HEAD's reflog here has entries too.
fn made_elsewhere(git: &Git, ours: &[Move]) -> Result<HashMap<String, Millis>> {
    if ours.is_empty() {
        return Ok(HashMap::new());
    }
    let mut made = moves_of(git, &["--exclude=refs/remotes/*", "--all"])?;
    let began: HashMap<_, _> = made.iter().map(|step| (step.name.clone(), step.second * 1000)).collect();
    made.retain(|step| {
        ["commit", "cherry-pick", "revert", "am:", "merge", "pull", "rebase"]
            .iter()
            .any(|it| step.subject.starts_with(it))
    });
    made.retain(|step| step.made_its_commit() || step.subject.contains("(finish)"));
    Ok(made.into_iter().map(|step| (step.commit, began[&step.name])).collect())
}

/// Lists all the commits that a fetch or a pull has brought, back to `start`.
fn fetched(git: &Git, ours: &[Move], start: Option<&str>) -> Result<HashSet<String>> {
    let fetch_head = git.root.join(git.text(&["rev-parse", "--git-path", "FETCH_HEAD"])?);
    let fetch_head = std::fs::read_to_string(fetch_head).unwrap_or_default();
    let remote = moves_of(git, &["--remotes"])?;
    let is_fetch = |step: &&Move| step.subject.starts_with("fetch") || step.subject.starts_with("pull");
    let pulled = ours.iter().filter(|step| !step.subject.contains("(finish)")).chain(&remote).filter(is_fetch);
    let tips = pulled.map(|step| step.commit.as_str()).chain(fetch_head.lines().filter_map(|it| it.split('\t').next()));
    let input: String = tips.map(|tip| format!("{tip}\n")).chain(start.map(|start| format!("^{start}\n"))).collect();
    let (_, output) = git.ask(&["rev-list", "--ignore-missing", "--stdin"], input.into())?;
    Ok(String::from_utf8_lossy(&output).lines().map(str::to_owned).collect())
}

/// Whether a commit's files were written before the commit, as they are when it is made here.
/// A fetched commit arrives before its files.
fn was_written_first(git: &Git, objects: &Objects, commit: &str, before: std::ops::Range<Millis>) -> Result<bool> {
    // The time of a packed commit is known only to the second, and by another machine's clock.
    if objects.stored_at(commit).is_none() {
        return Ok(false);
    }
    let names = git.bytes(&["diff-tree", "-r", "-z", "--no-commit-id", "--name-only", commit])?;
    let mut paths = names.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(StoredPath::from_bytes);
    Ok(paths.any(|path| git.root.join(&path).exists() && before.contains(&last_change(&git.root.join(path)))))
}
