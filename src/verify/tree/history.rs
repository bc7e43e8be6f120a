//! Tells the session's commits from those that a pull, merge, rebase or checkout brought in.
//! The work tree's own reflog is the witness: it lists each commit that was made here.

use std::collections::{HashMap, HashSet};
use std::fs;

use anyhow::{Context, Result};

use crate::config::files::modified_at;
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
    /// The client names the branch so, when it gives a subagent a worktree of its own.
    fn is_of_a_subagent(&self) -> bool {
        self.subject.contains("worktree-agent-")
    }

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

/// How many of the moves may have come after `moment`.
fn count_since(git: &Git, moves: &[Move], moment: Millis) -> Result<usize> {
    let second = moment.div_euclid(1000);
    for (count, step) in moves.iter().enumerate() {
        let is_close = step.second == second && step.made_its_commit();
        if step.second < second || (is_close && existed_at(git, &step.commit, moment)?) {
            return Ok(count);
        }
    }
    Ok(moves.len())
}

/// The seconds in which git may have written tracked files since `moment`, as at a checkout or a pull.
pub fn checkouts_since(git: &Git, moment: Millis) -> Result<Vec<i64>> {
    let moves = moves(git)?;
    let before = moves.iter().skip(1).map(Some).chain([None]);
    let wrote = |(step, before): &(&Move, Option<&Move>)| {
        let only_names_a_branch =
            step.subject.starts_with("checkout: ") && before.is_some_and(|it| it.commit == step.commit);
        step.second >= moment.div_euclid(1000) && !step.subject.starts_with("commit") && !only_names_a_branch
    };
    Ok(moves.iter().zip(before).filter(wrote).map(|(step, _)| step.second).collect())
}

/// Where HEAD stood at a moment in the past.
pub fn head_at(git: &Git, moment: Millis) -> Result<Option<String>> {
    let (moves, second) = (moves(git)?, moment.div_euclid(1000));
    // Of a reset in that very second nothing tells the order, and it is safer to take it for no work.
    let is_certain = |step: &Move| step.second > second || step.made_its_commit() || step.is_of_a_subagent();
    let later = moves[..count_since(git, &moves, moment)?].iter().rposition(is_certain).map_or(0, |last| last + 1);
    if let Some(step) = moves.get(later) {
        return Ok(Some(step.commit.clone()));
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
    // Most often a look at the folder saves starting git.
    let may_be_merging = !git.root.join(".git").is_dir() || git.root.join(".git/MERGE_HEAD").exists();
    let merging = if may_be_merging { git.commit("MERGE_HEAD")? } else { None };
    if start == Some(head) && merging.is_none() {
        return Ok(base);
    }
    let mut moves = moves(git)?;
    moves.truncate(count_since(git, &moves, moment)?);
    // With no witness, every commit is the session's.
    let heads: Vec<_> = (!moves.is_empty()).then_some(head).into_iter().chain(merging.as_deref()).collect();
    if heads.is_empty() {
        return Ok(base);
    }
    if let (Some(start), Some(switch)) = (start, moves.iter().find(|step| step.subject.starts_with("checkout: "))) {
        // The commits of a branch that was left behind are not work undone.
        base = git.answer(&["merge-base", start, &switch.commit])?;
    }
    let delegated = delegated(git, &moves, start)?;
    let made_here = moves.iter().filter(|step| step.made_its_commit()).map(|step| step.commit.as_str());
    let own = made_here.chain(delegated.iter().flat_map(|commits| commits.lines())).collect();
    for arrival in arrivals(git, base.as_deref(), &heads, &own)? {
        base = Some(match base {
            Some(base) => take_in(git, &base, &arrival)?,
            None if arrival.on_top_of.is_none() => arrival.tip,
            None => break,
        });
    }
    Ok(base)
}

/// The commits that each merge of a subagent's own worktree brought. They are the session's work too.
fn delegated(git: &Git, moves: &[Move], start: Option<&str>) -> Result<Vec<String>> {
    let before = moves.iter().skip(1).map(|step| Some(step.commit.as_str())).chain([start]);
    let merges = moves.iter().zip(before).filter(|(step, _)| step.is_of_a_subagent());
    let range = |(step, before): (&Move, Option<&str>)| {
        before.map_or(step.commit.clone(), |it| format!("{it}..{}", step.commit))
    };
    merges.map(|merge| git.text(&["rev-list", &range(merge), "--"])).collect()
}

/// The last of a run of foreign commits.
struct Arrival {
    tip: String,
    /// The latest of the session's commits below it, as after a push and a pull.
    on_top_of: Option<String>,
}

/// The oldest first.
fn arrivals(git: &Git, start: Option<&str>, heads: &[&str], own: &HashSet<&str>) -> Result<Vec<Arrival>> {
    let end = start.map_or_else(|| vec!["--"], |start| vec!["--not", start, "--"]);
    let log = git.text(&[&["rev-list", "--topo-order", "--reverse", "--parents"], heads, &end].concat())?;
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
    Ok(tips.into_iter().chain(heads.iter().copied()).filter_map(arrival).collect())
}

fn take_in(git: &Git, base: &str, arrival: &Arrival) -> Result<String> {
    let tip = arrival.tip.as_str();
    let base = match &arrival.on_top_of {
        // As if the session's commits had been merged and undone, so that the tip does not bring them along.
        Some(own) => write_commit(git, &format!("{base}^{{tree}}"), [base, own])?,
        None if git.answer(&["merge-base", "--is-ancestor", base, tip])?.is_some() => return Ok(tip.to_owned()),
        None => base.to_owned(),
    };
    let merge = ["merge-tree", "--write-tree", "--allow-unrelated-histories", &base, tip];
    // A file in conflict comes out with markers, so it counts as the work of whoever resolved it.
    let (_, output) = git.ask(&merge, Vec::new()).context("telling upstream commits apart takes git 2.38 or later")?;
    write_commit(git, String::from_utf8_lossy(&output).lines().next().unwrap_or_default(), [&base, tip])
}

/// No ref points to it, so git prunes it in time.
fn write_commit(git: &Git, tree: &str, [first, second]: [&str; 2]) -> Result<String> {
    let author = ["-c", "user.name=donewatch", "-c", "user.email=donewatch@localhost"];
    let commit = ["commit-tree", "--no-gpg-sign", "-m", "Baseline", "-p", first, "-p", second, tree];
    git.text(&[&author[..], &commit].concat())
}
