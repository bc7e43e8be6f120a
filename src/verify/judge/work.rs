//! Judges a piece of work: runs its checks until one pass has seen one state of the files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::authors::Authors;
use super::checks::{retry_those_on_changes, run_all};
use super::packages::changed_packages;
use super::rules::Evidence;
use crate::core::record::{DEFAULT_TASK, Doubt};
use crate::core::words::listed;
use crate::platform::{TemporaryFolder, WorkTree, now, resolve};
use crate::verify::check::{CheckContext, CommandRunner, RunOptions};
use crate::verify::kinds::Contract;
use crate::verify::task::{Acceptances, VerdictReport};
use crate::work::author::Author;
use crate::work::baseline::{Baseline, CheckedFolder, Observation, Pass, sha256_of_file};
use crate::work::tree::{CLOCK_TICK, last_change};

const MAX_PASSES: usize = 3;

/// A piece of work to judge: a work tree, its baseline and a contract.
pub struct Work<'a> {
    pub contract: &'a Contract,
    pub place: &'a CheckedFolder,
    /// The baseline, which also records what the checks write.
    pub baseline: Baseline,
    /// Who wrote what, or `None` for work that belongs to no session.
    pub authors: Option<Authors<'a>>,
    pub options: RunOptions<'a>,
}

impl Work<'_> {
    /// Runs the checks, and calls `keep` to store the baseline. If the checks are cancelled, the report is incomplete.
    pub fn judge(&mut self, keep: &dyn Fn(&Baseline) -> Result<()>) -> Result<(VerdictReport, Observation)> {
        let (root, mut report) = (&self.place.root, VerdictReport::of(self.contract));
        let unfinished = self.baseline.by_checks.unfinished.as_ref().zip(self.authors.as_ref());
        let last_pass = unfinished
            .map_or(0..0, |(pass, authors)| pass.at - CLOCK_TICK..authors.end_of_pass(pass.at, pass.cancelled_at));
        let mut seen = self.observe(&|file| last_pass.contains(&last_change(file)))?;
        let evidence =
            Evidence { contract: self.contract, place: self.place, authors: self.authors.as_ref(), seen: &seen };
        let (conflict, has_work) =
            (evidence.failure()?, !self.contract.needs_change || self.authors.is_none() || evidence.shows_work());
        let may_be_work = !seen.written_by(root, &[Author::Either]).is_empty();
        let is_known = seen.changes.is_ok() && self.baseline.require_known_start().is_ok();
        report.no_changes = report.task == DEFAULT_TASK && is_known && !has_work && !may_be_work && conflict.is_none();
        let mut passes = Vec::new();
        while !report.no_changes {
            self.baseline.by_checks.begin_pass(now().wall, &seen);
            keep(&self.baseline)?;
            let read;
            let packages = changed_packages(self.place, &seen, self.options.store, self.authors.is_some());
            let tested_packages =
                packages.iter().filter(|package| package.runs_tests()).map(|package| package.root.clone()).collect();
            (report.checks, read) =
                run_all(self.contract, &CheckContext { tested_packages, ..self.context(&seen) }, self.options);
            report.checks.extend(
                packages.iter().flat_map(|package| package.judge(self.place, &self.baseline, &seen, self.options)),
            );
            if self.authors.is_none() {
                // No later verdict needs to know what these checks have written.
                report.checks.extend(conflict);
                self.recall_acceptances(&mut report);
                return Ok((report, seen));
            } else if (self.options.is_cancelled)() {
                self.baseline.by_checks.unfinished.iter_mut().for_each(|pass| pass.cancelled_at = Some(now().wall + 1));
                // Waits out a clock tick, so that whatever the next turn writes has a later stamp.
                thread::sleep(Duration::from_millis(CLOCK_TICK.unsigned_abs() + 1));
                return keep(&self.baseline).map(|()| (report, seen));
            }
            report.doubt_if(seen.changes.as_ref().err(), Doubt::UnreadableTree);
            let after = self.observe(&|_| true)?;
            passes.push(Pass::between(&seen, &after));
            seen = after;
            let (same, rewritten): (BTreeSet<_>, BTreeSet<_>) =
                read.keys().cloned().partition(|file| sha256_of_file(file).ok().as_ref() == read.get(file));
            let (is_final, was_read) = (passes.len() == MAX_PASSES, &|path: &Path| same.contains(&root.join(path)));
            let is_named =
                &|path: &Path| self.authors.as_ref().is_some_and(|authors| authors.has_named(&root.join(path)));
            let files = self.baseline.by_checks.unsettled(&passes, is_final, &mut seen, was_read, is_named);
            let unsettled: BTreeSet<_> = files.iter().map(|path| root.join(path)).chain(rewritten).collect();
            if unsettled.is_empty() {
                retry_those_on_changes(self.contract, &self.context(&seen), &mut report.checks);
                break;
            } else if is_final {
                let cause = format!("these kept changing while the checks ran: {}", self.names(&unsettled));
                report.doubt_if(Some(cause), Doubt::UnstableTree);
                break;
            }
        }
        report.doubt_if(seen.changes.as_ref().err(), Doubt::UnreadableTree);
        report.checks.extend(conflict);
        self.recall_acceptances(&mut report);
        report.lacks_work = !has_work && !self.is_shown_by_a_check(&seen);
        if report.verdict().has_passed() && report.lacks_work {
            let shared = seen.written_by(root, &[Author::Either, Author::Neighbour]);
            let cause = format!("the only changes may be another session's: {}", self.names(&shared));
            report.doubt_if((!shared.is_empty()).then_some(cause), Doubt::SharedTree);
            report.no_changes = true;
        }
        keep(&self.baseline)?;
        Ok((report, seen))
    }

    fn recall_acceptances(&self, report: &mut VerdictReport) {
        if self.options.recalls_acceptances {
            Acceptances::of(self.options.store, &WorkTree::around_real(&self.place.root)).apply_to(report);
        }
    }

    /// Whether checks that have passed show work outside the files: a check of a deployment does, and so does an
    /// earlier verdict on the same files.
    fn is_shown_by_a_check(&self, seen: &Observation) -> bool {
        self.contract.needs().any(|needs| needs.is_of_a_deployment)
            || self.authors.iter().any(|authors| authors.was_decided_on(&seen.digest_of_changes()))
    }

    /// Scans the files. `is_of_the_pass` tells whether the latest pass, finished or not, can have written a file.
    pub fn observe(&mut self, is_of_the_pass: &dyn Fn(&Path) -> bool) -> Result<Observation> {
        if let Some(authors) = &mut self.authors {
            authors.refresh()?;
            self.baseline.set_shell_times(authors.shell_times());
        }
        let mut seen = self.baseline.observe(self.place, &self.contract.watched_files());
        self.baseline.by_checks.end_pass(&self.place.root, &mut seen, is_of_the_pass);
        self.authors.iter().try_for_each(|authors| authors.attribute(&mut seen, self.place))?;
        Ok(seen)
    }

    pub fn context<'a>(&'a self, observation: &'a Observation) -> CheckContext<'a> {
        let Self { contract, place, baseline, authors, options } = self;
        let base = observation.changes.as_ref().ok().map(|changes| changes.base.as_str());
        let contracts = contract.frozen.contracts.keys().filter(|_| authors.is_some());
        let declared = contracts.map(|task| format!(".donewatch/{task}.toml")).chain(contract.watched_files().outputs);
        CheckContext {
            declared_files: declared.map(|path| place.root.join(path)).collect(),
            place,
            baseline,
            observation,
            runner: CommandRunner::new(&place.root, base, *options),
            is_named: Box::new(|path| authors.as_ref().is_none_or(|authors| authors.has_named(&place.root.join(path)))),
            test_scopes: contract.test_scopes(&place.root, false),
            tested_packages: Vec::new(),
            is_of_a_package: false,
            has_edited_unseen_files: authors.as_ref().is_some_and(|authors| {
                authors.has_named_others_than(observation.files().map(|(path, _)| resolve(&place.root, path)))
            }),
            leniency: Default::default(),
            outputs_read: Default::default(),
        }
    }

    fn names(&self, files: &BTreeSet<PathBuf>) -> String {
        listed(files.iter().map(|file| file.strip_prefix(&self.place.root).unwrap_or(file).display()))
    }
}

/// Calls `with` on the work in a tree that has no session, against a revision or HEAD.
pub fn with_work_in<T>(
    root: &Path,
    base: Option<&str>,
    contract: &Contract,
    options: RunOptions,
    with: impl FnOnce(Work) -> Result<T>,
) -> Result<T> {
    let scratch = TemporaryFolder::new()?;
    let place = &CheckedFolder { root: root.to_owned(), scratch: scratch.path.clone() };
    with(Work { contract, place, baseline: Baseline::of_revision(place, base)?, authors: None, options })
}

pub fn judge_work_tree(
    contract: &Contract,
    root: &Path,
    base: Option<&str>,
    options: RunOptions,
) -> Result<VerdictReport> {
    with_work_in(root, base, contract, options, |mut work| Ok(work.judge(&|_| Ok(()))?.0))
}
