//! Tells the session's commits from those that a pull, merge, rebase or checkout brought in.
//! The work tree's own reflog is the witness: it lists each commit that was made here.

use std::collections::{HashMap, HashSet};
use std::fs;

use anyhow::{Context, Result};

use super::modified_at;
use crate::process::Git;
use crate::record::Millis;

/// One move of HEAD.
struct Move {
    commit: String,
    second: i64,
    /// As in `commit (amend): ...` or `pull --rebase (start): checkout ...`.
    subject: String,
}

impl Move {
    fn made_its_commit(&self) -> bool {
        let (action, detail) = self.subject.split_once(": ").unwrap_or((&self.subject, ""));
        let only_moves = ["checkout", "reset", "clone", "branch", "Branch", "initial pull"];
        let steps_that_move = ["(start)", "(finish)", "(abort)", "(reset)"];
        action.starts_with("commit")
            || !(action.is_empty()
                || only_moves.iter().any(|word| action.starts_with(word))
                || steps_that_move.iter().any(|step| action.ends_with(step))
                || detail.to_lowercase().starts_with("fast-forward"))
    }
}

/// The newest first.
fn moves(git: &Git) -> Result<Vec<Move>> {
    let log = git.text(&[
        "log",
        "--walk-reflogs",
        "--no-show-signature",
        "--date=unix",
        "--format=%H %gd %gs",
        "HEAD",
        "--",
    ])?;
    let parse = |line: &str| {
        let (commit, rest) = line.split_once(" HEAD@{")?;
        let (second, subject) = rest.split_once('}')?;
        Some(Move { commit: commit.into(), second: second.parse().ok()?, subject: subject.trim().into() })
    };
    Ok(log.lines().filter_map(parse).collect())
}

/// Where HEAD stood at a moment in the past.
pub fn head_at(git: &Git, moment: Millis) -> Result<Option<String>> {
    let (moves, second) = (moves(git)?, moment.div_euclid(1000));
    for step in &moves {
        if step.second < second || (step.second == second && existed_at(git, &step.commit, moment)?) {
            return Ok(Some(step.commit.clone()));
        }
    }
    match moves.last() {
        // The clone or the worktree is younger than that moment.
        Some(first) if !first.made_its_commit() => Ok(Some(first.commit.clone())),
        Some(first) => git.commit(&format!("{}^", first.commit)),
        None => Ok(Some(git.text(&["rev-list", "-1", &format!("--before=@{second}"), "HEAD", "--"])?)
            .filter(|it| !it.is_empty())),
    }
}

/// The reflog counts in seconds; the file of a new commit tells the rest.
fn existed_at(git: &Git, commit: &str, moment: Millis) -> Result<bool> {
    let (folder, name) = commit.split_at(2);
    let file = git.text(&["rev-parse", "--git-path", &format!("objects/{folder}/{name}")])?;
    Ok(fs::metadata(git.root.join(file)).map_or(true, |file| modified_at(&file) < moment))
}

/// The start commit, with all that has arrived from elsewhere since `moment`.
pub fn base(git: &Git, start: Option<&str>, head: &str, moment: Millis) -> Result<Option<String>> {
    let mut base = start.map(str::to_owned);
    if start == Some(head) {
        return Ok(base);
    }
    let mut moves = moves(git)?;
    moves.retain(|step| step.second >= moment.div_euclid(1000));
    if moves.is_empty() {
        return Ok(base);
    }
    if let (Some(start), Some(switch)) = (start, moves.iter().find(|step| step.subject.starts_with("checkout: "))) {
        // The commits of a branch that was left behind are not work undone.
        base = git.answer(&["merge-base", start, &switch.commit])?;
    }
    let own = moves.iter().filter(|step| step.made_its_commit()).map(|step| step.commit.as_str()).collect();
    for arrival in arrivals(git, base.as_deref(), head, &own)? {
        base = Some(match base {
            Some(base) => take_in(git, &base, &arrival)?,
            None if arrival.on_top_of.is_none() => arrival.tip,
            None => break,
        });
    }
    Ok(base)
}

/// The last of a run of foreign commits.
struct Arrival {
    tip: String,
    /// The latest of the session's commits below it, as after a push and a pull.
    on_top_of: Option<String>,
}

/// The oldest first.
fn arrivals(git: &Git, start: Option<&str>, head: &str, own: &HashSet<&str>) -> Result<Vec<Arrival>> {
    let range = start.map_or_else(|| head.to_owned(), |start| format!("{start}..{head}"));
    let log = git.text(&["rev-list", "--topo-order", "--reverse", "--parents", &range, "--"])?;
    // For each commit, the latest own commit that it holds, with that one's place in the order.
    let mut latest_own: HashMap<&str, Option<(usize, &str)>> = HashMap::new();
    let mut tips = Vec::new();
    for (place, line) in log.lines().enumerate() {
        let mut parents = line.split(' ');
        let commit = parents.next().unwrap_or_default();
        let latest = if own.contains(commit) {
            tips.extend(parents);
            Some((place, commit))
        } else {
            parents.filter_map(|parent| *latest_own.get(parent)?).max()
        };
        latest_own.insert(commit, latest);
    }
    let arrival = |tip: &str| {
        let on_top_of = latest_own.get(tip).filter(|_| !own.contains(tip))?.map(|(_, commit)| commit.to_owned());
        Some(Arrival { tip: tip.to_owned(), on_top_of })
    };
    Ok(tips.into_iter().chain([head]).filter_map(arrival).collect())
}

/// Writes a commit that no ref points to, which git prunes in time.
fn take_in(git: &Git, base: &str, arrival: &Arrival) -> Result<String> {
    let tip = arrival.tip.as_str();
    if arrival.on_top_of.is_none() && git.answer(&["merge-base", "--is-ancestor", base, tip])?.is_some() {
        return Ok(tip.to_owned());
    }
    let from = arrival.on_top_of.as_ref().map(|commit| format!("--merge-base={commit}"));
    let merge = ["merge-tree", "--write-tree", from.as_deref().unwrap_or("--allow-unrelated-histories"), base, tip];
    // A file in conflict comes out with markers, so it counts as the work of whoever resolved it.
    let (_, output) = git.ask(&merge, Vec::new()).context("telling upstream commits apart takes git 2.40 or later")?;
    let output = String::from_utf8_lossy(&output);
    let tree = output.lines().next().unwrap_or_default();
    let author = ["-c", "user.name=donewatch", "-c", "user.email=donewatch@localhost"];
    git.text(&[&author[..], &["commit-tree", "--no-gpg-sign", "-m", "Baseline", "-p", base, "-p", tip, tree]].concat())
}
