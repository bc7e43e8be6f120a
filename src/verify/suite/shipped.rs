//! Checks that the tests pass on what would be shipped: without new ignored files, or files that a commit left out.

use std::path::PathBuf;

use anyhow::Result;

use super::findings::Findings;
use super::refused;
use super::results::{TestId, TestResults};
use super::rules::{OPEN_QUESTION, Rule};
use super::runs::SuiteRuns;
use crate::core::words::{listed, pattern};
use crate::platform::{relative, resolve};
use crate::verify::check::Severity;
use crate::verify::versions::without;
use crate::work::author::Author;
use crate::work::tree::{may_be_source, untracked_files};

const NEEDS_UNSHIPPED_FILES: Rule = Rule::new(
    "needs_unshipped_files",
    Severity::Failure,
    "the work needs files that git does not have, among {}. Add them to git, or list them in `generated`. \
     These tests fail without them",
);

/// The most unshipped files whose names are searched for. Any more than this are assumed to be build output.
const MAX_LOOKED_FOR: usize = 500;

/// Lists the untracked files that the session's commit might need.
/// The list is empty unless the session committed and left no tracked file dirty.
fn uncommitted_files(runs: &SuiteRuns) -> Result<Vec<PathBuf>> {
    let (context, git) = (runs.context, runs.context.place.git()?);
    let work: Vec<_> =
        context.changes(|_| true)?.into_iter().filter(|(_, it)| it.author() != Author::Unproven).collect();
    if !work.iter().any(|(_, it)| it.is_committed) || work.iter().any(|(_, it)| it.is_dirty && !it.is_untracked) {
        return Ok(Vec::new());
    }
    let is_suspect = |file: &PathBuf| {
        let path = relative(context.root(), file);
        let is_like_the_work = match context.observation.change(&path) {
            Some(change) => change.author() != Author::Neighbour && !change.clues.is_rewritten_by_checks,
            // The file has not changed in this task, but an earlier turn may have written it.
            None => work.iter().any(|(changed, _)| changed.extension() == path.extension()),
        };
        is_like_the_work
            && !runs.suite.generated.is_some_and(|globs| globs.matches(&path))
            && file.ancestors().take_while(|it| *it != git.root).all(may_be_source)
    };
    Ok(untracked_files(&git)?.iter().map(|path| resolve(&git.root, path)).filter(is_suspect).collect())
}

/// Lists the files whose name appears in a file that the work changed, as a module's name does in an import.
fn mentioned_by_the_work<'a>(runs: &SuiteRuns, files: impl Iterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
    let changed = runs.versions.start.keys().filter(|file| !file.ends_with(".gitignore"));
    let texts: Vec<_> = changed.filter_map(|file| Some((file, std::fs::read_to_string(file).ok()?))).collect();
    let is_mentioned = |file: &&PathBuf| {
        let stem = file.file_stem().filter(|stem| ["__init__", "index", "mod"].iter().all(|usual| stem != usual));
        let name = stem.or_else(|| file.parent()?.file_name()).unwrap_or_default().to_string_lossy();
        let word = pattern(&format!(r"(?:^|\W){}(?:\W|$)", regex::escape(&name)));
        texts.iter().any(|(other, text)| other != file && word.is_match(text))
    };
    files.take(MAX_LOOKED_FOR).filter(is_mentioned).cloned().collect()
}

pub fn check(runs: &SuiteRuns, now: &TestResults, findings: &mut Findings) -> Result<()> {
    let uncommitted = uncommitted_files(runs)?;
    if uncommitted.is_empty() && runs.unshipped.is_empty() {
        return Ok(());
    }
    let version = without(uncommitted.clone());
    let first = runs.run_version(&version, &[])?;
    let is_hindered = |id: &TestId| first.is_untried(id) || (first.is_skipped(id) && now.passes(id));
    let failed = first.all(|id| (first.fails(id) && !now.lists_as_failed(id)) || is_hindered(id));
    if failed.is_empty() {
        return Ok(());
    }
    let control = runs.control(&failed)?;
    let (outside, mut need_them): (Vec<_>, Vec<_>) =
        failed.into_iter().partition(|id| control.fails(id) || control.is_untried(id) || control.is_skipped(id));
    let used = mentioned_by_the_work(runs, uncommitted.iter().chain(&runs.unshipped).filter(|_| !outside.is_empty()));
    let question = |files: String| format!("whether this test passes without {files}, which git does not have");
    let names =
        |files: &[PathBuf]| listed(files.iter().map(|it| relative(runs.context.root(), it).display().to_string()));
    if !used.is_empty() {
        findings.add(OPEN_QUESTION.with(question(names(&used))), &outside, &first);
    }
    if need_them.is_empty() {
        return Ok(());
    }
    let second = runs.run_version(&version, &need_them)?;
    need_them.retain(|id| second.fails(id));
    if !need_them.is_empty() && refused::more_than_control(runs, &second, &need_them)? {
        findings.add(
            OPEN_QUESTION.with(question(names(&[&uncommitted[..], &runs.unshipped].concat()))),
            &need_them,
            &second,
        );
        return Ok(());
    }
    let lacking = [(&uncommitted, "not committed"), (&runs.unshipped, "ignored by git")];
    let lacking = lacking.iter().filter(|it| !it.0.is_empty()).map(|(files, why)| format!("{} ({why})", names(files)));
    findings.add(NEEDS_UNSHIPPED_FILES.with(listed(lacking)), &need_them, &first);
    Ok(())
}
