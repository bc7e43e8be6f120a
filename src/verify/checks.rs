//! One pass: runs a contract's checks in their order, and reports them in the file's.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use super::finding::{Finding, listed};
use super::kinds::Kind;
use super::outputs::sha256_of_file;
use super::report::Checked;
use super::runner::Setting;
use super::scene::{Benefit, Scene};
use super::tree::Origin;
use crate::process::now;
use crate::record::{CheckOutcome, CheckResult, Doubt, millis, sha256_hex};

const MAX_FOUND: usize = 2000;

type Check = crate::contract::Check<Box<dyn Kind>>;

/// The SHA-256 of each output, as a check read it.
pub type Read = BTreeMap<PathBuf, String>;

pub fn run_all(scene: &Scene, setting: Setting) -> (Vec<Checked>, Read) {
    let (checks, mut read) = (&scene.contract.checks, Read::new());
    let mut run = |check: &Check, skip: Option<&str>| {
        (setting.on_check)(&check.name);
        let skip = skip.or((setting.is_cancelled)().then_some("not run: the checks were cancelled"));
        run_one(check, scene, skip, &mut read)
    };
    let first: Vec<_> = checks.iter().map(|check| check.spec.patterns().map(|_| run(check, None))).collect();
    // Only the commands can show that an untracked file is their own.
    let stands_failed = |(check, done): &(&Check, &Option<Checked>)| {
        done.as_ref().is_some_and(|it| it.result.result == CheckOutcome::Failed)
            && !passes_with(Benefit::UntrackedFiles, check, scene)
    };
    let skip =
        checks.iter().zip(&first).find(stands_failed).map(|(it, _)| format!("not run, since \"{}\" failed", it.name));
    let all = checks.iter().zip(first).map(|(check, done)| {
        done.unwrap_or_else(|| run(check, skip.as_deref().filter(|_| matches!(check.kind, "command" | "tests"))))
    });
    (all.collect(), read)
}

/// For after the commands, which may have shown a file to be their own.
pub fn retry_those_on_changes(scene: &Scene, results: &mut [Checked]) {
    for (check, checked) in scene.contract.checks.iter().zip(results) {
        if check.spec.patterns().is_some() && checked.result.result != CheckOutcome::Passed {
            *checked = run_one(check, scene, None, &mut Read::new());
        }
    }
}

fn passes_with(benefit: Benefit, check: &Check, scene: &Scene) -> bool {
    scene.benefit.set(benefit);
    let passes = check.spec.judge(scene).is_ok();
    scene.benefit.take();
    passes
}

/// A failure that another session's files may have caused is not held against this one.
fn judge(check: &Check, scene: &Scene) -> Finding {
    let finding = check.spec.judge(scene).unwrap_or_else(Finding::from);
    if finding.outcome != CheckOutcome::Failed {
        return finding;
    }
    let shared = scene.observation.of_origin(scene.root(), &[Origin::Either, Origin::Neighbour]);
    let cause = if shared.is_empty() {
        return finding;
    } else if check.spec.rests_on_all_files() {
        let names = shared.iter().map(|path| path.strip_prefix(scene.root()).unwrap_or(path).display());
        format!("beside what may be another session's changes in {}", listed(names))
    } else if check.spec.patterns().is_some() && passes_with(Benefit::SharedFiles, check, scene) {
        "but that turns on a file which could be another session's".into()
    } else {
        return finding;
    };
    let found = format!("{}, {cause}", finding.found);
    Finding { outcome: CheckOutcome::Error, doubt: Some(Doubt::SharedTree), found, ..finding }
}

fn run_one(check: &Check, scene: &Scene, skip: Option<&str>, read: &mut Read) -> Checked {
    let started = Instant::now();
    let finding = skip.map_or_else(|| judge(check, scene), |why| Finding::new(CheckOutcome::Skipped, why));
    let mut files = Vec::new();
    for (sha256, path) in scene.outputs_read.take().into_iter().filter_map(|it| Some((sha256_of_file(&it).ok()?, it))) {
        read.entry(path).or_insert_with(|| sha256.clone());
        files.push(sha256);
    }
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
            doubt: finding.doubt,
        },
        kind: check.kind.into(),
        expected: check.spec.expected(),
        found: finding.found.chars().take(MAX_FOUND).collect(),
        output: finding.tail.filter(|tail| finding.outcome != CheckOutcome::Passed && !tail.is_empty()),
        notes: finding.notes,
        diff: finding.diff,
    }
}
