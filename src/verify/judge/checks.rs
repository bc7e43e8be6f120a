//! Runs one pass of a contract's checks: those on the changes go first, but the report keeps the order of the file.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use crate::core::record::{CheckOutcome, CheckResult, Doubt, millis, sha256_hex};
use crate::core::words::listed;
use crate::platform::now;
use crate::storage::config::StoredPath;
use crate::verify::check::{CheckContext, Finding, Judgement, Leniency, RunOptions, Severity, start_service};
use crate::verify::contract::Check;
use crate::verify::kinds::{Contract, Kind};
use crate::verify::task::CheckReport;
use crate::work::author::Author;
use crate::work::baseline::sha256_of_file;
use crate::work::tree::Change;

const MAX_FOUND: usize = 2000;
const MAX_FINDINGS: usize = 200;

/// The SHA-256 of each output, as a check read it.
pub type Read = BTreeMap<PathBuf, String>;

pub fn run_all(contract: &Contract, context: &CheckContext, options: RunOptions) -> (Vec<CheckReport>, Read) {
    let (checks, mut read) = (&contract.checks, Read::new());
    let mut run = |check: &Check<Box<dyn Kind>>, skip: Option<&str>| {
        (options.on_check)(&check.name);
        let skip = skip.or((options.is_cancelled)().then_some("not run: the checks were cancelled"));
        run_one(check, context, skip, &mut read)
    };
    let first: Vec<_> = checks.iter().map(|check| check.spec.needs().changes_of.map(|_| run(check, None))).collect();
    // A failure that rests only on untracked files skips nothing, since the commands may show those to be their own.
    let stands_failed = |(check, done): &(&Check<Box<dyn Kind>>, &Option<CheckReport>)| {
        done.as_ref().is_some_and(|it| it.result.result == CheckOutcome::Failed)
            && !passes_with(Leniency::UntrackedFiles, check, context)
    };
    let skip = checks
        .iter()
        .zip(&first)
        .find(stands_failed)
        .map(|(it, _)| format!("not run, since the check \"{}\" failed", it.name));
    let unready = skip.is_none().then(|| first_unready_service(contract, context, options)).flatten();
    let skip = skip.or(unready.as_ref().map(|report| format!("not run, since {} is not ready", report.result.name)));
    let all = checks.iter().zip(first).map(|(check, done)| {
        let needs = check.spec.needs();
        done.unwrap_or_else(|| run(check, skip.as_deref().filter(|_| needs.is_slow || needs.service.is_some())))
    });
    (unready.into_iter().chain(all).collect(), read)
}

/// Starts each service, and reports the first that is not ready as if it were a check.
fn first_unready_service(contract: &Contract, context: &CheckContext, options: RunOptions) -> Option<CheckReport> {
    contract.services.iter().find_map(|service| {
        let name = format!("the service {}", service.name);
        (options.on_check)(&name);
        let Judgement { outcome, found, tail, .. } =
            start_service(&context.runner, service, options.is_cancelled).unwrap_or_else(Judgement::from);
        let severity = match outcome {
            CheckOutcome::Passed => return None,
            CheckOutcome::Failed => Severity::Failure,
            _ => Severity::Error,
        };
        let (findings, expected) = (
            vec![Finding::new("service", severity, name.clone(), &found)],
            format!("`{}` starts, and is ready", service.run),
        );
        let output = tail.filter(|tail| !tail.is_empty()).map(|tail| context.runner.secrets().hide_in(&tail));
        Some(CheckReport {
            kind: "service".into(),
            expected,
            found,
            findings,
            output,
            ..CheckResult::new(&name, outcome).into()
        })
    })
}

/// Runs again the checks on changes that did not pass, since the commands may have shown a file to be their own.
pub fn retry_those_on_changes(contract: &Contract, context: &CheckContext, results: &mut [CheckReport]) {
    for checked in results {
        let Some(check) = contract.checks.iter().find(|check| check.name == checked.result.name) else { continue };
        if check.spec.needs().changes_of.is_some() && checked.result.result != CheckOutcome::Passed {
            *checked = run_one(check, context, None, &mut Read::new());
        }
    }
}

fn passes_with(leniency: Leniency, check: &Check<Box<dyn Kind>>, context: &CheckContext) -> bool {
    context.leniency.set(leniency);
    let passes = check.spec.judge(context).is_ok_and(|judgement| judgement.outcome == CheckOutcome::Passed);
    context.leniency.take();
    passes
}

/// A failure that another session's files may have caused is not held against this one.
fn judge(check: &Check<Box<dyn Kind>>, context: &CheckContext) -> Judgement {
    let judgement = check.spec.judge(context).unwrap_or_else(Judgement::from);
    if judgement.outcome != CheckOutcome::Failed {
        return judgement;
    }
    let shared = context.observation.written_by(context.root(), &[Author::Either, Author::Neighbour]);
    let cause = if shared.is_empty() {
        return judgement;
    } else if check.spec.needs().all_files {
        let names = shared.iter().map(|path| path.strip_prefix(context.root()).unwrap_or(path).display());
        format!("beside what may be another session's changes in {}", listed(names))
    } else if check.spec.needs().changes_of.is_some() && passes_with(Leniency::SharedFiles, check, context) {
        "but that depends on a file which another session may have written".into()
    } else {
        return judgement;
    };
    let (found, findings) = (format!("{}, {cause}", judgement.found), Vec::new());
    Judgement { outcome: CheckOutcome::Error, doubt: Some(Doubt::SharedTree), found, findings, ..judgement }
}

/// Lists a check's findings, gravest first. Those past `MAX_FINDINGS` are merged into one.
fn findings_of(check: &Check<Box<dyn Kind>>, judgement: &Judgement, context: &CheckContext) -> Vec<Finding> {
    let is_one_review = judgement.findings.is_empty() && judgement.doubt == Some(Doubt::NeedsReview);
    let evidence = if is_one_review { context.digest_of_the_code() } else { String::new() };
    let mut findings = judgement.findings_or_one(check.kind, &check.name, &evidence);
    findings.sort_by_key(|finding| finding.severity);
    let rest = findings.split_off(MAX_FINDINGS.min(findings.len()));
    findings.extend(rest.first().map(|gravest| {
        let ids = String::from_iter(rest.iter().map(|finding| &*finding.id));
        Finding::new("more_findings", gravest.severity, check.name.clone(), &ids)
            .saying(&format!("{} more findings", rest.len()))
    }));
    findings
}

fn run_one(check: &Check<Box<dyn Kind>>, context: &CheckContext, skip: Option<&str>, read: &mut Read) -> CheckReport {
    let started = Instant::now();
    let judgement = skip.map_or_else(|| judge(check, context), |why| Judgement::new(CheckOutcome::Skipped, why));
    let (mut findings, mut files) = (findings_of(check, &judgement, context), Vec::new());
    for (sha256, path) in context.outputs_read.take().into_iter().filter_map(|it| Some((sha256_of_file(&it).ok()?, it)))
    {
        read.entry(path).or_insert_with(|| sha256.clone());
        files.push(sha256);
    }
    let digest = judgement.digest.unwrap_or_else(|| match &files[..] {
        [] => sha256_hex(&judgement.found),
        [only] => only.clone(),
        several => sha256_hex(several.concat()),
    });
    let secrets = context.runner.secrets();
    let without_secrets = |texts: Vec<String>| texts.iter().map(|text| secrets.hide_in(text)).collect();
    for Finding { subject, message, excerpt, output, .. } in &mut findings {
        if message.is_empty() {
            message.clone_from(subject);
        }
        let texts =
            [subject, message].into_iter().chain(output).chain(excerpt.as_mut().map(|excerpt| &mut excerpt.text));
        texts.for_each(|text| *text = secrets.hide_in(text));
    }
    let needs = check.spec.needs();
    let is_read_edit_of_a_person =
        |(path, change): (&StoredPath, &Change)| change.author() == Author::Person && needs.may_read(path);
    CheckReport {
        is_overruled: false,
        findings,
        result: CheckResult {
            name: check.name.clone(),
            result: judgement.outcome,
            exit: judgement.exit,
            at: Some(now().wall),
            duration_ms: Some(millis(started.elapsed())),
            digest: skip.is_none().then_some(digest),
            doubt: judgement.doubt,
        },
        kind: check.kind.into(),
        expected: check.spec.expected(),
        found: secrets.hide_in(&judgement.found).chars().take(MAX_FOUND).collect(),
        output: judgement.tail.filter(|tail| judgement.outcome != CheckOutcome::Passed && !tail.is_empty()),
        notes: without_secrets(judgement.notes),
        diff: judgement.diff,
        proofs: without_secrets(judgement.proofs),
        is_a_persons: judgement.outcome == CheckOutcome::Failed
            && context.observation.files().any(is_read_edit_of_a_person),
    }
}
