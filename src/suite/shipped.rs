//! What is judged is what would be shipped: no new ignored file, and nothing that a commit has left out.

use std::path::PathBuf;

use anyhow::Result;

use super::findings::Findings;
use super::new_ignored::may_be_source;
use super::results::TestResults;
use super::runs::SuiteRuns;
use super::version::without;
use crate::platform::{relative, resolve};
use crate::tree::{Origin, untracked_files};
use crate::words::listed;

/// Where the session committed and left no tracked file dirty: the untracked files that its commit might need.
fn uncommitted_files(runs: &SuiteRuns) -> Result<Vec<PathBuf>> {
    let (context, git) = (runs.context, runs.context.place.git()?);
    let work: Vec<_> = context.changes(|_| true)?.into_iter().filter(|(_, it)| it.origin != Origin::Unproven).collect();
    if !work.iter().any(|(_, it)| it.is_committed) || work.iter().any(|(_, it)| it.is_dirty && !it.is_untracked) {
        return Ok(Vec::new());
    }
    let is_suspect = |file: &PathBuf| {
        let path = relative(context.root(), file);
        let is_like_the_work = match context.observation.change(&path) {
            Some(change) => change.origin != Origin::Neighbour && !context.baseline.by_checks.was_own(&path, change),
            // An earlier turn may have written it.
            None => work.iter().any(|(changed, _)| changed.extension() == path.extension()),
        };
        is_like_the_work
            && !runs.suite.generated.is_some_and(|globs| globs.matches(&path))
            && file.ancestors().take_while(|it| *it != git.root).all(may_be_source)
    };
    Ok(untracked_files(&git)?.iter().map(|path| resolve(&git.root, path)).filter(is_suspect).collect())
}

pub fn check(runs: &SuiteRuns, now: &TestResults, findings: &mut Findings) -> Result<()> {
    let uncommitted = uncommitted_files(runs)?;
    if uncommitted.is_empty() && runs.unshipped.is_empty() {
        return Ok(());
    }
    let version = without(uncommitted.clone());
    let first = runs.run_version(&version, &[])?;
    let failed = first.all(|id| first.fails(id) && !now.lists_as_failed(id));
    if failed.is_empty() {
        return Ok(());
    }
    let (second, control) = (runs.run_version(&version, &failed)?, runs.control(&failed)?);
    let need_them: Vec<_> = failed.into_iter().filter(|id| second.fails(id) && !control.fails(id)).collect();
    let names =
        |files: &[PathBuf]| listed(files.iter().map(|it| relative(runs.context.root(), it).display().to_string()));
    let lacking = [(&uncommitted, "not committed"), (&runs.unshipped, "ignored by git")];
    let lacking = lacking.iter().filter(|it| !it.0.is_empty()).map(|(files, why)| format!("{} ({why})", names(files)));
    let cause = format!(
        "the work needs files that would not be shipped, among {}. Add them to git, or list them in `generated`. \
         Without them these fail",
        listed(lacking)
    );
    findings.fail(&cause, &need_them, &first);
    Ok(())
}
