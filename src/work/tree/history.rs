//! Finds the commit to compare with, so that what a pull, merge, rebase or checkout brought in does not count as work.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};

use super::listing::Entry;
use super::manifest::{Blob, Content, contents, smudged};
use super::reflog::moves_since;
use super::upstream::foreign_commits;
use crate::core::record::Millis;
use crate::platform::Git;
use crate::storage::config::StoredPath;
use crate::work::author::Window;

/// Returns the start commit, merged with all that has arrived from elsewhere since `moment`.
pub fn base(
    git: &Git,
    start: Option<&str>,
    head: &str,
    moment: Millis,
    shell_times: &[Window],
) -> Result<Option<String>> {
    let mut base = start.map(str::to_owned);
    // Looking for the file first usually saves starting git.
    let may_be_merging = !git.root.join(".git").is_dir() || git.root.join(".git/MERGE_HEAD").exists();
    let merging = if may_be_merging { git.commit("MERGE_HEAD")? } else { None };
    if start == Some(head) && merging.is_none() {
        return Ok(base);
    }
    let moves = moves_since(git, moment)?;
    if let Some(start) = start {
        let is_kept =
            || git.text(&["for-each-ref", "--count=1", "--contains", start, "refs/heads"]).map(|it| !it.is_empty());
        let switch = match moves.iter().find(|step| step.subject.starts_with("checkout: ")) {
            Some(switch) => Some(switch.commit.as_str()),
            None => (moves.is_empty() && is_kept()?).then_some(head),
        };
        // After a switch of branches, the base moves to the fork, so that the old branch's commits do not look undone.
        if let Some(switch) = switch {
            base = git.answer(&["merge-base", start, switch])?;
        }
    }
    let heads: Vec<_> = [head].into_iter().chain(merging.as_deref()).collect();
    let range: Vec<_> =
        heads.iter().copied().chain(base.iter().flat_map(|base| ["--not", base])).chain(["--"]).collect();
    let log = git.text(&[&["rev-list", "--topo-order", "--reverse", "--parents"], &range[..]].concat())?;
    let foreign = foreign_commits(git, &range, &moves, start, moment, shell_times)?;
    for arrival in arrivals(&log, &heads, &foreign) {
        base = Some(match base {
            Some(base) => take_in(git, &base, &arrival)?,
            None if arrival.on_top_of.is_none() => arrival.tip,
            None => break,
        });
    }
    Ok(base)
}

/// The last of a series of commits that came from elsewhere.
struct Arrival {
    tip: String,
    /// The latest of the session's own commits among the tip's ancestors, as there is after a push and a pull.
    on_top_of: Option<String>,
}

/// Lists the arrivals, oldest first. Each line of `log` is a commit with its parents, in that same order.
fn arrivals(log: &str, heads: &[&str], foreign: &HashSet<String>) -> Vec<Arrival> {
    // Maps each commit to the latest of the session's commits that it contains, with that commit's place in the log.
    let mut latest_own: HashMap<&str, Option<(usize, &str)>> = HashMap::new();
    let mut tips = Vec::new();
    for (place, line) in log.lines().enumerate() {
        let mut parents = line.split(' ');
        let commit = parents.next().unwrap_or_default();
        let latest = if !foreign.contains(commit) {
            tips.extend(parents);
            Some((place, commit))
        } else {
            parents.filter_map(|parent| *latest_own.get(parent)?).max()
        };
        latest_own.insert(commit, latest);
    }
    let arrival = |tip: &str| {
        let on_top_of = latest_own.get(tip).filter(|_| foreign.contains(tip))?.map(|(_, commit)| commit.to_owned());
        Some(Arrival { tip: tip.to_owned(), on_top_of })
    };
    tips.into_iter().chain(heads.iter().copied()).filter_map(arrival).collect()
}

fn take_in(git: &Git, base: &str, arrival: &Arrival) -> Result<String> {
    let tip = arrival.tip.as_str();
    let base = match &arrival.on_top_of {
        // Records the session's commits as merged and undone, so that merging the tip does not add them to the base.
        Some(own) => write_commit(git, &format!("{base}^{{tree}}"), [base, own])?,
        None if git.answer(&["merge-base", "--is-ancestor", base, tip])?.is_some() => return Ok(tip.to_owned()),
        None => base.to_owned(),
    };
    let merge = ["merge-tree", "--write-tree", "--allow-unrelated-histories", &base, tip];
    // A file in conflict comes out with markers, so it counts as the work of whoever resolved it.
    let (_, output) = git.ask(&merge, Vec::new()).context("telling upstream commits apart takes git 2.38 or later")?;
    write_commit(git, String::from_utf8_lossy(&output).lines().next().unwrap_or_default(), [&base, tip])
}

/// Writes a commit with two parents. No ref points to it, so git prunes it in time.
fn write_commit(git: &Git, tree: &str, [first, second]: [&str; 2]) -> Result<String> {
    let author = ["-c", "user.name=donewatch", "-c", "user.email=donewatch@localhost"];
    let commit = ["commit-tree", "--no-gpg-sign", "-m", "Baseline", "-p", first, "-p", second, tree];
    git.text(&[&author[..], &commit].concat())
}

/// Returns what a file would hold without its change from upstream. This detects a pull over the user's own edit.
pub fn without_upstream(git: &Git, path: &StoredPath, upstream: &Entry) -> Option<Content> {
    let folder = tempfile::tempdir().ok()?;
    let write = |name: &str, content: &Content| {
        let file = folder.path().join(name);
        std::fs::write(&file, smudged(git, path, &content.as_ref()?.id).ok()?).ok().map(|()| file)
    };
    let sides = [git.root.join(path), write("new", &upstream.new)?, write("old", &upstream.old)?];
    let merged = git.bytes(&[&["merge-file".into(), "--stdout".into()], &sides[..]].concat()).ok()?;
    let (_, id) =
        git.ask(&["hash-object".as_ref(), "--stdin".as_ref(), "--path".as_ref(), path.as_os_str()], merged).ok()?;
    let today = contents(git, [path]).ok()?.remove(path)??;
    Some(Some(Blob { id: String::from_utf8_lossy(id.trim_ascii()).into(), ..today }))
}
