//! Looks for a test that fails on the old code and passes on the new.

use anyhow::{Result, bail};

use super::results::{TestId, TestOutcome, TestResults};
use super::runs::SuiteRuns;
use crate::words::listed;

/// So many are confirmed. One would do.
pub(super) const MAX_PROOFS: usize = 20;

/// In words, and the tests that fail on the old code. Those that are new or failed at the start are tried first, and then those in changed files.
pub fn find(runs: &SuiteRuns, start: &TestResults, now: &TestResults) -> Result<Option<(String, Vec<TestId>)>> {
    if runs.versions.old_code.is_empty() && runs.unshipped.is_empty() {
        return Ok(None);
    }
    let is_steady = |id: &TestId| now.of(id) == Some(&TestOutcome::Passed) && start.of(id) != Some(&TestOutcome::Flaky);
    let suites = runs.affected(&runs.versions.own_tests, [start, now]);
    let is_in_own = |id: &TestId| suites.as_ref().is_none_or(|suites| suites.iter().any(|it| it.suite == id.suite));
    // A new test may also be in a new file that holds code as well.
    let is_alone = !runs.context.has_neighbours();
    let likely = now.all(|id| is_steady(id) && (start.fails(id) || (!start.passes(id) && (is_alone || is_in_own(id)))));
    let changed = now.all(|id| is_steady(id) && start.passes(id) && is_in_own(id));

    let function = |id: &TestId| id.name.rsplit("::").next().unwrap_or_default().to_owned();
    let is_in_a_new_source = |id: &TestId, old: &TestResults| {
        old.of(id).is_none()
            && runs.versions.new_sources.iter().any(|text| text.contains(&format!("fn {}(", function(id))))
            && start.tests.keys().all(|moved| function(moved) != function(id))
    };

    let mut uncopyable = Vec::new();
    for candidates in [likely, changed].into_iter().filter(|candidates| !candidates.is_empty()) {
        let old = runs.run_on_old_code(&candidates)?;
        let (strong, weak): (Vec<_>, Vec<_>) = candidates
            .into_iter()
            .filter(|id| old.fails(id) || is_in_a_new_source(id, &old))
            .partition(|id| old.lists_as_failed(id));
        let is_weak = strong.is_empty();
        let mut proofs = if is_weak { weak } else { strong };
        proofs.truncate(MAX_PROOFS);
        if proofs.is_empty() {
            continue;
        }
        let control = runs.control(&proofs)?;
        uncopyable.extend(proofs.extract_if(.., |id| !control.passes(id)));
        if !is_weak && !proofs.is_empty() {
            // A flaky test may have failed by chance.
            let again = runs.run_on_old_code(&proofs)?;
            proofs.retain(|id| again.fails(id));
        }
        match (proofs.is_empty(), is_weak) {
            (true, _) => {}
            (false, false) => return Ok(Some((format!("proved by {}", listed(&proofs)), proofs))),
            (false, true) => {
                return Ok(Some((
                    format!("weaker proof, as they cannot even load on the old code: {}", listed(&proofs)),
                    proofs,
                )));
            }
        }
    }
    if !uncopyable.is_empty() {
        bail!("{} passes only in the work tree itself, so no copy can try it on the old code", listed(uncopyable));
    }
    Ok(None)
}
