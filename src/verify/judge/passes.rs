//! Runs the checks until one pass has seen one state of the files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::authors::Authors;
use super::checks::{retry_those_on_changes, run_all};
use crate::core::record::{DEFAULT_TASK, Doubt};
use crate::core::words::listed;
use crate::platform::{TemporaryFolder, now};
use crate::verify::check::{CheckContext, CommandRunner, RunOptions};
use crate::verify::kinds::Contract;
use crate::verify::task::{VerdictReport, WorkFiles};
use crate::work::baseline::{Baseline, CheckedFolder, Observation, Pass, sha256_of_file};
use crate::work::tree::{CLOCK_TICK, Origin, last_change};

const MAX_PASSES: usize = 3;

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub contract: &'a Contract,
    pub place: &'a CheckedFolder,
    pub options: RunOptions<'a>,
}

impl<'a> Judge<'a> {
    /// One pass, with no session behind it.
    pub fn judge_work_tree(self, baseline: &Baseline) -> VerdictReport {
        let seen = baseline.observe(self.place, &self.contract.watched_files());
        let (checks, _) = run_all(self.contract, &self.context(baseline, &seen, &|_| true), self.options);
        VerdictReport { checks, ..VerdictReport::of(self.contract) }
    }

    /// `keep` stores the baseline, which gains what the checks write. A cancelled run's report is incomplete.
    pub fn judge_session(
        self,
        baseline: &mut Baseline,
        authors: &mut Authors,
        keep: &dyn Fn(&Baseline) -> Result<()>,
    ) -> Result<(VerdictReport, WorkFiles)> {
        let (root, mut report) = (&self.place.root, VerdictReport::of(self.contract));
        let left = baseline.by_checks.unfinished.as_ref();
        let left = left.map_or(0..0, |it| it.at - CLOCK_TICK..authors.end_of_pass(it.at, it.cancelled_at));
        let mut seen = self.observe(baseline, authors, &|file| left.contains(&last_change(file)))?;
        let may_be_work = |seen: &Observation| {
            let is_in_the_package = |file: &PathBuf| !file.starts_with(root.join(".."));
            seen.of_origin(root, &[Origin::Work, Origin::Either]).iter().any(is_in_the_package)
        };
        let is_idle = seen.changes.is_ok() && baseline.require_known_start().is_ok() && !may_be_work(&seen);
        report.no_changes = is_idle && report.task == DEFAULT_TASK;
        let mut passes = Vec::new();
        while !report.no_changes {
            baseline.by_checks.begin_pass(now().wall, &seen);
            keep(baseline)?;
            let read;
            (report.checks, read) = run_all(
                self.contract,
                &self.context(baseline, &seen, &|it| authors.has_named(&root.join(it))),
                self.options,
            );
            if (self.options.is_cancelled)() {
                baseline.by_checks.unfinished.iter_mut().for_each(|pass| pass.cancelled_at = Some(now().wall + 1));
                // So that what the next turn writes has a later stamp.
                thread::sleep(Duration::from_millis(CLOCK_TICK.unsigned_abs() + 1));
                return keep(baseline).map(|()| (report, WorkFiles::default()));
            }
            let after = self.observe(baseline, authors, &|_| true)?;
            passes.push(Pass::between(&seen, &after));
            report.doubt_if(seen.changes.as_ref().err(), Doubt::UnreadableTree);
            seen = after;
            let (same, rewritten): (BTreeSet<_>, BTreeSet<_>) =
                read.keys().cloned().partition(|file| sha256_of_file(file).ok().as_ref() == read.get(file));
            let (is_final, is_named) = (passes.len() == MAX_PASSES, &|it: &Path| authors.has_named(&root.join(it)));
            let files =
                baseline.by_checks.unsettled(&passes, is_final, &seen, &|it| same.contains(&root.join(it)), is_named);
            let unsettled: BTreeSet<_> = files.iter().map(|path| root.join(path)).chain(rewritten).collect();
            if unsettled.is_empty() {
                retry_those_on_changes(self.contract, &self.context(baseline, &seen, is_named), &mut report.checks);
                break;
            } else if is_final {
                let cause = format!("these kept changing while the checks ran: {}", self.names(&unsettled));
                report.doubt_if(Some(cause), Doubt::UnstableTree);
                break;
            }
        }
        report.doubt_if(seen.changes.as_ref().err(), Doubt::UnreadableTree);
        let work = seen.of_origin(root, &[Origin::Work]);
        if work.is_empty() && report.verdict().has_passed() {
            let shared = seen.of_origin(root, &[Origin::Either, Origin::Neighbour]);
            let cause = format!("the only changes may be another session's: {}", self.names(&shared));
            report.doubt_if((!shared.is_empty()).then_some(cause), Doubt::SharedTree);
            // Commands alone promise no result, and may have passed all along.
            report.no_changes = self.contract.frozen.is_of_the_command_line() && !authors.has_run_a_writing_tool();
        }
        report.tree = baseline.digest(&seen);
        keep(baseline)?;
        Ok((report, self.work_files(baseline, &seen, work)))
    }

    /// The files as they stand, with no check run.
    pub fn describe_session(
        self,
        baseline: &mut Baseline,
        authors: &mut Authors,
    ) -> Result<(VerdictReport, WorkFiles)> {
        let seen = self.observe(baseline, authors, &|_| false)?;
        seen.changes.as_ref().map_err(|cause| anyhow!("{cause:#}"))?;
        let work = seen.of_origin(&self.place.root, &[Origin::Work, Origin::Either, Origin::Unproven]);
        let report = VerdictReport { tree: baseline.digest(&seen), ..VerdictReport::of(self.contract) };
        Ok((report, self.work_files(baseline, &seen, work)))
    }

    fn work_files(self, baseline: &Baseline, seen: &Observation, work: BTreeSet<PathBuf>) -> WorkFiles {
        let by_checks = seen.files().filter(|(path, change)| baseline.by_checks.was_own(path, change));
        WorkFiles::of(&work - &by_checks.map(|(path, _)| self.place.root.join(path)).collect())
    }

    /// `is_of_the_pass` tells which files the pass that has just run, or never ended, can have written.
    fn observe(
        self,
        baseline: &mut Baseline,
        authors: &mut Authors,
        is_of_the_pass: &dyn Fn(&Path) -> bool,
    ) -> Result<Observation> {
        let mut seen = baseline.observe(self.place, &self.contract.watched_files());
        baseline.by_checks.end_pass(&self.place.root, &mut seen, is_of_the_pass);
        authors.refresh()?;
        authors.attribute(&mut seen)?;
        Ok(seen)
    }

    pub fn context(
        self,
        baseline: &'a Baseline,
        observation: &'a Observation,
        is_named: &'a dyn Fn(&Path) -> bool,
    ) -> CheckContext<'a> {
        let base = observation.changes.as_ref().ok().map(|changes| changes.base.as_str());
        let (contract, runner) = (self.contract, CommandRunner::new(&self.place.root, base, self.options));
        let contracts = contract.frozen.contracts.keys().filter(|_| baseline.is_of_a_session());
        let declared = contracts.map(|task| format!(".donewatch/{task}.toml")).chain(contract.watched_files().outputs);
        CheckContext {
            declared_files: declared.map(|path| self.place.root.join(path)).collect(),
            place: self.place,
            baseline,
            observation,
            runner,
            is_named,
            leniency: Default::default(),
            outputs_read: Default::default(),
        }
    }

    fn names(self, files: &BTreeSet<PathBuf>) -> String {
        listed(files.iter().map(|file| file.strip_prefix(&self.place.root).unwrap_or(file).display()))
    }
}

/// Judges a work tree with no session behind it, against a revision or HEAD.
pub fn judge_work_tree(
    contract: &Contract,
    root: &Path,
    base: Option<&str>,
    options: RunOptions,
) -> Result<VerdictReport> {
    let scratch = TemporaryFolder::new()?;
    let place = CheckedFolder { root: root.to_owned(), scratch: scratch.path.clone() };
    Ok(Judge { contract, place: &place, options }.judge_work_tree(&Baseline::of_revision(&place, base)?))
}
