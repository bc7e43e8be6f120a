//! Runs a contract's checks in their order, and reports them in the file's.

use std::cell::RefCell;
use std::time::Instant;

use super::Contract;
use super::baseline::{Baseline, Observation, Place};
use super::finding::Finding;
use super::kinds::Kind;
use super::outputs::sha256_of_file;
use super::report::{Checked, Report};
use super::runner::{Runner, Setting};
use super::scene::Scene;
use crate::contract::Check;
use crate::process::now;
use crate::record::{CheckOutcome, CheckResult, DEFAULT_TASK, millis, sha256_hex};

const MAX_FOUND: usize = 2000;

/// Adds to the baseline what the checks wrote.
pub fn judge(contract: &Contract, place: &Place, baseline: &mut Baseline, setting: Setting) -> Report {
    let mut report = Report { task: contract.frozen.task.clone(), ..Report::default() };
    let mut seen = baseline.observe(place, contract);
    report.no_changes = report.task == DEFAULT_TASK && baseline.is_of_a_session() && seen.shows_no_work();
    // A formatter among the checks changes the work, which is then judged once more as it now is.
    for _ in (0..2).filter(|_| !report.no_changes) {
        let ran_commands;
        (report.checks, ran_commands) = run_checks(contract, place, baseline, &seen, setting);
        if !ran_commands || !baseline.is_of_a_session() {
            break;
        }
        let mut after = baseline.observe(place, contract);
        let work_changed = baseline.discount(&seen, &mut after);
        seen = after;
        if !work_changed || (setting.is_cancelled)() {
            break;
        }
    }
    report.tree = seen.digest();
    report
}

fn run_checks(
    contract: &Contract,
    place: &Place,
    baseline: &Baseline,
    observation: &Observation,
    setting: Setting,
) -> (Vec<Checked>, bool) {
    let base = observation.changes.as_ref().ok().map(|changes| changes.base.as_str());
    let runner = Runner::new(&place.root, base, setting);
    let scene = Scene { contract, baseline, observation, runner, outputs_read: RefCell::default() };
    let run = |check: &Check<Box<dyn Kind>>, skip: Option<&str>| {
        (setting.on_check)(&check.name);
        let skip = skip.or((setting.is_cancelled)().then_some("not run: the checks were cancelled"));
        run_check(check, &scene, skip)
    };
    let first: Vec<_> = contract.checks.iter().map(|check| check.spec.patterns().map(|_| run(check, None))).collect();
    let failed = first.iter().flatten().find(|checked| checked.result.result == CheckOutcome::Failed);
    let skip = failed.map(|failed| format!("not run, since \"{}\" failed", failed.result.name));
    let rest =
        contract.checks.iter().zip(first).map(|(check, done)| {
            done.unwrap_or_else(|| run(check, skip.as_deref().filter(|_| check.kind == "command")))
        });
    (rest.collect(), scene.runner.has_run())
}

fn run_check(check: &Check<Box<dyn Kind>>, scene: &Scene, skip: Option<&str>) -> Checked {
    let started = Instant::now();
    let finding = match skip {
        Some(why) => Finding::new(CheckOutcome::Skipped, why),
        None => check.spec.judge(scene).unwrap_or_else(Finding::from),
    };
    let files: Vec<_> = scene.outputs_read.take().iter().filter_map(|path| sha256_of_file(path).ok()).collect();
    let digest = finding.digest.unwrap_or_else(|| match &files[..] {
        [] => sha256_hex(&finding.found),
        [only] => only.clone(),
        several => sha256_hex(several.concat()),
    });
    Checked {
        result: CheckResult {
            name: check.name.clone(),
            result: finding.outcome,
            exit: finding.exit,
            at: Some(now().wall),
            duration_ms: Some(millis(started.elapsed())),
            digest: skip.is_none().then_some(digest),
        },
        kind: check.kind.into(),
        expected: check.spec.expected(),
        found: finding.found.chars().take(MAX_FOUND).collect(),
        output: finding.tail.filter(|tail| finding.outcome != CheckOutcome::Passed && !tail.is_empty()),
    }
}
