//! Reads where HEAD and other refs have stood.

use std::path::PathBuf;

use anyhow::Result;

use super::manifest::CLOCK_TICK;
use crate::clients::CLIENTS;
use crate::core::record::Millis;
use crate::platform::{Git, modified_at};

/// One move of a ref.
pub struct Move {
    pub commit: String,
    /// The name of the ref.
    pub name: String,
    pub second: i64,
    /// The reflog's message, such as `commit (amend): ...` or `pull --rebase (start): checkout ...`.
    pub subject: String,
}

impl Move {
    pub fn is_of_a_subagent(&self) -> bool {
        CLIENTS.iter().filter_map(|client| client.facts().subagent_branch).any(|name| self.subject.contains(name))
    }

    pub fn made_its_commit(&self) -> bool {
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

/// Lists the moves of the refs that `which` selects. Each ref's moves are listed newest first.
pub fn moves_of(git: &Git, which: &[&str]) -> Result<Vec<Move>> {
    let walk = ["log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs"];
    let log = git.text(&[&walk, which, &["--"]].concat())?;
    let parse = |line: &str| {
        let (commit, rest) = line.split_once(' ')?;
        let (name, rest) = rest.split_once("@{")?;
        let (second, subject) = rest.split_once('}')?;
        Some(Move {
            commit: commit.into(),
            name: name.into(),
            second: second.parse().ok()?,
            subject: subject.trim().into(),
        })
    };
    Ok(log.lines().filter_map(parse).collect())
}

fn moves(git: &Git) -> Result<Vec<Move>> {
    moves_of(git, &["HEAD"])
}

/// Lists the moves of HEAD since `moment`, newest first.
pub fn moves_since(git: &Git, moment: Millis) -> Result<Vec<Move>> {
    let mut moves = moves(git)?;
    moves.truncate(count_since(git, &moves, moment)?);
    Ok(moves)
}

/// How many of the moves may have come after `moment`.
fn count_since(git: &Git, moves: &[Move], moment: Millis) -> Result<usize> {
    let second = moment.div_euclid(1000);
    for (count, step) in moves.iter().enumerate() {
        let is_close = step.second == second && step.made_its_commit();
        if step.second < second || (is_close && Objects::of(git)?.stored_at(&step.commit).is_none_or(|it| it < moment))
        {
            return Ok(count);
        }
    }
    Ok(moves.len())
}

/// Whether git may have written tracked files since `moment`, as at a checkout or a pull.
pub fn has_checkout_since(git: &Git, moment: Millis) -> Result<bool> {
    // Git reads the clock that stamps files, which lags.
    let earliest = (moment - CLOCK_TICK).div_euclid(1000);
    let moves = moves(git)?;
    let before = moves.iter().skip(1).map(Some).chain([None]);
    let wrote = |(step, before): &(&Move, Option<&Move>)| {
        let only_names_a_branch =
            step.subject.starts_with("checkout: ") && before.is_some_and(|it| it.commit == step.commit);
        step.second >= earliest && !step.subject.starts_with("commit") && !only_names_a_branch
    };
    Ok(moves.iter().zip(before).any(|pair| wrote(&pair)))
}

/// Where HEAD stood at a moment in the past.
pub fn head_at(git: &Git, moment: Millis) -> Result<Option<String>> {
    let (moves, second) = (moves(git)?, moment.div_euclid(1000));
    // A reset in the very second of `moment` cannot be ordered. It is safer to treat it as earlier, and so not as work.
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

pub struct Objects(PathBuf);

impl Objects {
    pub fn of(git: &Git) -> Result<Self> {
        Ok(Self(git.root.join(git.text(&["rev-parse", "--git-path", "objects"])?)))
    }

    /// Returns when a commit's file was written, which is finer than git's whole seconds, or `None` if it is packed.
    pub fn stored_at(&self, commit: &str) -> Option<Millis> {
        let (folder, name) = commit.split_at_checked(2)?;
        self.0.join(folder).join(name).metadata().ok().as_ref().map(modified_at)
    }
}
