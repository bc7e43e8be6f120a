//! Finds the tests that failed at the start of the task only because this session had already broken them.

use std::path::PathBuf;

use anyhow::Result;

use super::findings::Findings;
use super::results::{TestId, TestResults};
use super::rules::Rule;
use super::runs::SuiteRuns;
use crate::platform::files::names_in;
use crate::verify::check::Severity;
use crate::verify::versions::{FileContent, Version};
use crate::work::baseline::EarlierFiles;
use crate::work::tree::{StoredFile, last_change};

const BROKEN_IN_AN_EARLIER_TURN: Rule = Rule::new(
    "broken_in_an_earlier_turn",
    Severity::Failure,
    "an earlier turn of this session broke <this test|these tests>",
);
const BROKEN_BY_THE_MOVE: Rule = Rule::new(
    "broken_by_the_move",
    Severity::Failure,
    "<this test|these tests> passed before the rebase or merge, and now <fails|fail>",
);
const FAILS_WITH_NEW_PACKAGES: Rule = Rule::new(
    "fails_with_new_packages",
    Severity::Review,
    "<this test fails|these tests fail>, perhaps because the work changed the installed packages",
);

/// Adds findings for the tests in `old` that the session may have broken. `old` fail both at the start and now.
pub fn check(
    runs: &SuiteRuns,
    start: &TestResults,
    now: &TestResults,
    old: &[TestId],
    findings: &mut Findings,
) -> Result<()> {
    if old.is_empty() {
        return Ok(());
    }
    let earlier = match &runs.context.baseline.earlier {
        Some(EarlierFiles::BeforeUncheckedTurns(files, _)) => {
            Some((BROKEN_IN_AN_EARLIER_TURN, files, runs.versions.start.clone()))
        }
        Some(EarlierFiles::BeforeTheMove(files)) => Some((BROKEN_BY_THE_MOVE, files, Version::new())),
        None => None,
    };
    if let Some((rule, files, mut version)) = earlier.filter(|(_, files, _)| !files.is_empty()) {
        let git = runs.context.place.git()?;
        for (path, content) in files {
            let stored = content.clone().map(|blob| StoredFile { git: git.clone(), path: path.clone(), blob });
            version.insert(git.root.join(path), stored.map_or(FileContent::Absent, FileContent::Stored));
        }
        // The earlier content of a file that was never committed may not have been stored.
        version.retain(|_, content| content.bytes(&runs.context.place.kept()).is_ok());
        let before = runs.run_version(&version, old)?;
        // Only a test that worked before counts. One that those turns added was written to fail.
        let broken = Vec::from_iter(old.iter().filter(|id| before.works(id)).cloned());
        findings.add(rule, &broken, now);
    }
    if !start.is_from_before_the_work && packages_have_changed(runs)? {
        findings.add(FAILS_WITH_NEW_PACKAGES, old, now);
    }
    Ok(())
}

/// Whether the installed packages changed during the work.
/// Every version of the files runs with the current packages, so no run can show what an upgrade broke.
pub fn packages_have_changed(runs: &SuiteRuns) -> Result<bool> {
    let context = runs.context;
    let Some(moment) = context.baseline.unchecked_since() else { return Ok(false) };
    let has_changed = |folder: PathBuf| {
        let names = names_in(&folder).unwrap_or_default();
        let touched = Vec::from_iter(names.iter().filter(|name| last_change(&folder.join(name)) >= moment));
        let is_a_cache = |name: &&String| {
            *name == "__pycache__" || (name.starts_with('.') && !name.contains("lock") && !name.contains("modules"))
        };
        // A removed package leaves no trace except the change time of the folder that held it.
        !touched.iter().all(is_a_cache) || (touched.is_empty() && last_change(&folder) >= moment)
    };
    Ok(context.runner.package_folders(&runs.suite.root)?.into_iter().any(has_changed))
}
