//! What is judged is what would be shipped: no new ignored file, and nothing that a commit has left out.

use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::findings::Findings;
use super::results::Results;
use super::trial::Trial;
use super::version::without;
use crate::config::files::modified_at;
use crate::process::{relative, resolve};
use crate::record::Millis;
use crate::verify::finding::listed;
use crate::verify::patterns::Patterns;
use crate::verify::scene::Scene;
use crate::verify::tree::{CLOCK_TICK, Origin, ignored_entries, is_cache, is_litter, untracked_files};

/// What tools write for people to read, or for themselves.
const NO_SOURCE: &str = ".benchmarks .claude .donewatch .egg-info .idea .log .nox .tox .vscode /coverage /htmlcov";
/// Of one ignored folder.
const MAX_LOOKED_AT: usize = 20_000;

fn may_be_source(path: &Path) -> bool {
    let text = path.to_string_lossy();
    !NO_SOURCE.split(' ').any(|ending| text.ends_with(ending)) && !is_cache(path) && !path.join(".git").is_file()
}

/// Less those that the test run itself has written.
pub fn new_ignored_files(scene: &Scene, generated: Option<&Patterns>, run_began: Millis) -> Result<Vec<PathBuf>> {
    let (git, mut found) = (scene.place.git()?, Vec::new());
    let is_new = |entry: &DirEntry| {
        let (Ok(path), Ok(file)) = (entry.path().strip_prefix(&git.root), entry.metadata()) else { return false };
        !file.is_dir()
            && modified_at(&file) + CLOCK_TICK < run_began
            && scene.baseline.is_newly_ignored(path, &file)
            && !is_litter(&git.root, path, true)
            && !generated.is_some_and(|globs| globs.matches(&relative(scene.root(), entry.path())))
    };
    for entry in ignored_entries(&git)?
        .iter()
        .filter(|it| it.ancestors().all(|it| it.parent().is_none() || may_be_source(&git.root.join(it))))
    {
        let walk = WalkDir::new(git.root.join(entry)).follow_root_links(false).into_iter();
        let files = walk.filter_entry(|it| may_be_source(it.path())).take(MAX_LOOKED_AT).flatten();
        found.extend(files.filter(is_new).map(DirEntry::into_path));
    }
    Ok(found)
}

/// Where the session committed and left no tracked file dirty: the untracked files that its commit might need.
fn uncommitted_files(trial: &Trial) -> Result<Vec<PathBuf>> {
    let (scene, git) = (trial.scene, trial.scene.place.git()?);
    let work: Vec<_> = scene.changes(|_| true)?.into_iter().filter(|(_, it)| it.origin != Origin::Unproven).collect();
    if !work.iter().any(|(_, it)| it.is_committed) || work.iter().any(|(_, it)| it.is_dirty && !it.is_untracked) {
        return Ok(Vec::new());
    }
    let is_suspect = |file: &PathBuf| {
        let path = relative(scene.root(), file);
        let is_like_the_work = match scene.observation.change(&path) {
            Some(change) => change.origin != Origin::Neighbour && !scene.baseline.by_checks.was_own(&path, change),
            // An earlier turn may have written it.
            None => work.iter().any(|(changed, _)| changed.extension() == path.extension()),
        };
        is_like_the_work
            && !trial.suite.generated.is_some_and(|globs| globs.matches(&path))
            && file.ancestors().take_while(|it| *it != git.root).all(may_be_source)
    };
    Ok(untracked_files(&git)?.iter().map(|path| resolve(&git.root, path)).filter(is_suspect).collect())
}

pub fn check(trial: &Trial, now: &Results, findings: &mut Findings) -> Result<()> {
    let uncommitted = uncommitted_files(trial)?;
    if uncommitted.is_empty() && trial.unshipped.is_empty() {
        return Ok(());
    }
    let version = without(uncommitted.clone());
    let first = trial.on(&version, &[])?;
    let failed = first.all(|id| first.fails(id) && !now.lists_as_failed(id));
    if failed.is_empty() {
        return Ok(());
    }
    let (second, control) = (trial.on(&version, &failed)?, trial.control(&failed)?);
    let needy: Vec<_> = failed.into_iter().filter(|id| second.fails(id) && !control.fails(id)).collect();
    let names =
        |files: &[PathBuf]| listed(files.iter().map(|it| relative(trial.scene.root(), it).display().to_string()));
    let lacking = [(&uncommitted, "not committed"), (&trial.unshipped, "ignored by git")];
    let lacking = lacking.iter().filter(|it| !it.0.is_empty()).map(|(files, why)| format!("{} ({why})", names(files)));
    let cause = format!(
        "the work needs files that would not be shipped, among {}. Add them to git, or list them in `generated`. \
         Without them these fail",
        listed(lacking)
    );
    findings.fail(&cause, &needy, &first);
    Ok(())
}
