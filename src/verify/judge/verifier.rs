//! Judges a session that has stopped, and journals the verdict. Only one verifier runs per session at a time.

use std::cell::RefCell;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result, anyhow, ensure};
use tracing::debug;

use super::authors::Authors;
use super::jobs::{await_jobs, note_jobs};
use super::moved::bind_to_moved_work;
use super::other_hooks::{await_other_stop_hooks, may_be_sent_back};
use super::standing::record_changes_since_the_verdict;
use super::work::Work;
use crate::clients::homes;
use crate::core::record::{Body, Conclusion, Doubt, SessionId, Verdict, Verifier};
use crate::core::state::{Reason, Session};
use crate::platform::files::names_in;
use crate::platform::{WorkTree, identify, is_alive, modified_at, resolve, top_of};
use crate::storage::config::{Settings, StoredPath};
use crate::storage::journal::{Flag, JournalReader, Lock, Store, session_lock};
use crate::verify::binding::{UserNotice, bind_at_stop, save_next_baseline};
use crate::verify::check::{Doubted, RunOptions};
use crate::verify::kinds::Contract;
use crate::verify::task::{
    Acceptances, BoundTask, CheckReport, ContractEdit, FinishedWork, Progress, TaskFolder, VerdictReport, gate,
    note_names,
};
use crate::work::author::Author;
use crate::work::baseline::{Baseline, Observation};

const LONGEST_ANSWER: Duration = Duration::from_secs(600);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Trigger {
    /// A Stop or a SessionEnd. A verdict that stands is left alone.
    Stop,
    /// The client is waiting at a gate, so a failure can be sent back to it.
    Gate,
    /// The files or the contract are no longer those of the verdict.
    Outdated,
    /// A person asked. The checks run even mid-turn, though only a session at rest gets a verdict.
    Request,
    /// A person overrules the checks, so none runs.
    Acceptance,
}

pub struct Verification<'a> {
    pub store: &'a Store,
    pub id: SessionId,
    /// The folder in which the session stopped, or `None` to use the one in which it was last judged.
    pub cwd: Option<&'a Path>,
    pub trigger: Trigger,
    pub is_cancelled: &'a dyn Fn() -> bool,
    pub on_check: &'a dyn Fn(&str),
}

pub struct VerificationResult {
    pub report: VerdictReport,
    pub sent_back: bool,
}

struct Evaluation {
    task: BoundTask,
    contract: Contract,
    report: VerdictReport,
    baseline: Baseline,
    seen: Observation,
}

impl Evaluation {
    fn is_current(&self, folder: &TaskFolder) -> bool {
        self.baseline.observe(&folder.place(&self.task.root), &self.contract.watched_files()).digest()
            == self.seen.digest()
    }
}

/// Waits for the end of the current turn, so that checks which were running at a new prompt can keep their results.
fn await_the_stop(latest: &dyn Fn() -> Option<Session>) -> Option<Session> {
    let began = Instant::now();
    loop {
        let session = latest()?;
        if session.is_judgeable() {
            return Some(session);
        }
        let lives = session.process().is_none_or(|(process, boot)| is_alive(process, boot) != Some(false));
        (lives && session.is_in_a_turn() && began.elapsed() < LONGEST_ANSWER)
            .then(|| thread::sleep(Duration::from_millis(50)))?;
    }
}

impl<'a> Verification<'a> {
    pub fn new(store: &'a Store, id: SessionId, cwd: Option<&'a Path>, trigger: Trigger) -> Self {
        Self { store, id, cwd, trigger, is_cancelled: &|| false, on_check: &|_| () }
    }

    fn lock(&self) -> Result<Lock> {
        self.store.locks().lock_any(&[session_lock(self.id)], self.is_cancelled)?.context("the checks were cancelled")
    }

    /// Brings the binding up to date, which `run` does too.
    pub fn bind(&self) -> Result<UserNotice> {
        let _lock = self.lock()?;
        self.bind_under_lock()
    }

    fn bind_under_lock(&self) -> Result<UserNotice> {
        let (store, id) = (self.store, self.id);
        store.journal_gap(id)?;
        let session = &JournalReader::read(store, id)?.session;
        let is_settled = self.trigger == Trigger::Stop && session.verdict().is_some();
        if is_settled { Ok(None) } else { bind_at_stop(store, id, session, self.cwd) }
    }

    /// Runs the checks. Returns `None` if there was nothing to judge, or if the session moved on meanwhile.
    pub fn run(&self) -> Result<Option<VerificationResult>> {
        let _lock = self.lock()?;
        let judged = self.run_under_lock()?;
        let session = JournalReader::read(self.store, self.id)?.session;
        TaskFolder::of(self.store, self.id).forget_untracked_files_if_finished(&session)?;
        Ok(judged)
    }

    /// Runs the checks, and runs them again when the session's jobs are over.
    /// The verifier of a Stop does this, since it alone has the session's environment.
    pub fn run_until_jobs_end(&self) -> Result<()> {
        let stop = JournalReader::read(self.store, self.id)?.session.stopped_at();
        loop {
            let lines = JournalReader::read(self.store, self.id)?.session.lines();
            self.run()?;
            await_jobs(self.store, self.id)?;
            let session = JournalReader::read(self.store, self.id)?.session;
            if stop.is_none()
                || session.stopped_at() != stop
                || session.verdict().is_some()
                || session.moved_on_since(lines).is_none()
            {
                return Ok(());
            }
        }
    }

    fn run_under_lock(&self) -> Result<Option<VerificationResult>> {
        self.bind_under_lock()?;
        if matches!(self.trigger, Trigger::Stop | Trigger::Gate) {
            note_jobs(self.store, self.id)?;
            bind_to_moved_work(self.store, self.id)?;
        }
        let mut journal_reader = JournalReader::read(self.store, self.id)?;
        let session = journal_reader.session.clone();
        // A used-up binding that no new one has replaced must not pass new work on the strength of the old work.
        if !session.is_judgeable() || session.binding_is_used_up() {
            let why = if session.has_usable_contract() {
                "the session's turn has not ended"
            } else {
                "the session has no contract that can run"
            };
            debug!(session = %self.id.short(), why, "verifier: no verdict");
            record_changes_since_the_verdict(self.store, self.id, &session)?;
            let is_wanted = self.trigger == Trigger::Request && session.has_usable_contract();
            let trial = is_wanted.then(|| self.check(&session, self.is_cancelled)).transpose()?;
            return Ok(trial.map(|trial| VerificationResult { report: trial.report, sent_back: false }));
        }
        if self.trigger == Trigger::Stop && session.verdict().is_some() {
            debug!(session = %self.id.short(), "verifier: the last verdict stands");
            return record_changes_since_the_verdict(self.store, self.id, &session).map(|()| None);
        }
        let announce = |alive| {
            self.store.append(self.id, Body::Verifier(Verifier { process: identify(std::process::id()), alive }))
        };
        let withdraw_unless_judged = |judged: Result<Option<VerificationResult>>| {
            if !matches!(judged, Ok(Some(_))) {
                announce(false)?;
            }
            judged
        };
        announce(true)?;
        journal_reader.refresh(self.store)?;
        // A Stop that came just before the announcement relies on this process, so start again for that Stop.
        // Otherwise the session would read as `check_error` until that Stop's own verifier began.
        if journal_reader.session.stopped_at() != session.stopped_at() && journal_reader.session.is_judgeable() {
            return withdraw_unless_judged(self.run_under_lock());
        }
        let journal_reader = RefCell::new(journal_reader);
        let latest = || {
            let mut journal_reader = journal_reader.borrow_mut();
            journal_reader.refresh(self.store).ok()?;
            let latest = &journal_reader.session;
            let has_only_talked = self.trigger == Trigger::Stop && latest.has_only_talked_since(&session);
            let goes_on = latest.lines() >= session.lines()
                && (latest.moved_on_since(session.lines()).is_none() || has_only_talked);
            // A later Stop clears the announcement, so it is made again.
            let is_announced =
                !goes_on || !latest.is_judgeable() || latest.verifier().is_some() || announce(true).is_ok();
            (goes_on && is_announced && !(self.is_cancelled)()).then(|| latest.clone())
        };
        withdraw_unless_judged(self.record_verdict(&session, &latest))
    }

    /// Records that a person accepts the files as they stand. The checks keep the results that they had.
    pub fn accept(store: &'a Store, id: SessionId, why: &str) -> Result<()> {
        let this = Self::new(store, id, None, Trigger::Acceptance);
        let _lock = this.lock()?;
        this.bind_under_lock()?;
        let session = &JournalReader::read(store, id)?.session;
        ensure!(
            session.can_be_accepted() && !session.binding_is_used_up(),
            "the session has no contract, or its turn has not ended"
        );
        let mut seen = this.check(session, &|| false)?;
        ensure!(
            matches!(seen.task.edit(store), ContractEdit::None),
            "the contract has an edit that is not approved: revert the edit, or run `donewatch allow`"
        );
        if let Some(last) = session.verdict().and_then(|verdict| TaskFolder::of(store, id).report(verdict)) {
            seen.report.has_older_checks =
                !last.checks.is_empty() && (last.has_older_checks || last.tree != seen.report.tree);
            seen.report.checks =
                last.checks.into_iter().map(|check| CheckReport { is_overruled: true, ..check }).collect();
        }
        seen.report.accepted = Some(why.into());
        let (_, verdict) = this.conclude(session, seen)?;
        Ok(store.append(id, Body::Verdict(Verdict { follows: session.lines(), ..verdict }))?)
    }

    /// Settles a review whose findings have been accepted since, if the files are still those that were checked.
    pub fn apply_acceptances(store: &'a Store, id: SessionId) -> Result<()> {
        let Some(_lock) = store.locks().try_lock(&session_lock(id))? else { return Ok(()) };
        let (this, session) =
            (Self::new(store, id, None, Trigger::Acceptance), &JournalReader::read(store, id)?.session);
        let stored = session
            .verdict()
            .filter(|_| session.is_judgeable())
            .and_then(|verdict| TaskFolder::of(store, id).report(verdict));
        let Some(mut report) = stored.filter(|report| !report.lacks_work) else { return Ok(()) };
        let (seen, waiting) = (this.check(session, &|| false)?, report.reviews().count());
        Acceptances::of(store, &seen.task.tree()).apply_to(&mut report);
        if seen.report.tree == report.tree && report.reviews().count() < waiting {
            let (_, verdict) = this.conclude(session, Evaluation { report, ..seen })?;
            store.append(id, Body::Verdict(Verdict { follows: session.lines(), ..verdict }))?;
        }
        Ok(())
    }

    /// Overrules a pass, for a fault that the contract's own checks could not see.
    pub fn add_failed_check(store: &'a Store, id: SessionId, check: CheckReport) -> Result<()> {
        let (_lock, folder) = (Self::new(store, id, None, Trigger::Outdated).lock()?, TaskFolder::of(store, id));
        let mut report = folder.latest_report().context("donewatch's files for the session are missing")?;
        report.accepted = None;
        report.checks.retain(|earlier| earlier.kind != check.kind);
        report.checks.push(check);
        folder.save_report(&report)?;
        let follows = JournalReader::read(store, id)?.session.lines();
        Ok(store.append(id, Body::Verdict(Verdict { follows, ..report.verdict() }))?)
    }

    /// `latest` returns the session as it is now, or `None` once no verdict on it can stand.
    fn record_verdict(
        &self,
        first: &Session,
        latest: &dyn Fn() -> Option<Session>,
    ) -> Result<Option<VerificationResult>> {
        let is_void = &|| latest().is_none();
        let checked = self.check(first, is_void);
        let Some(session) = &await_the_stop(latest).filter(|session| {
            session.moved_on_since(first.lines()).is_none()
                || checked.as_ref().is_ok_and(|checked| checked.is_current(&TaskFolder::of(self.store, self.id)))
        }) else {
            debug!(session = %self.id.short(), "verifier: cancelled, as the session has moved on");
            return Ok(None);
        };
        let is_at_a_stop = matches!(self.trigger, Trigger::Stop | Trigger::Gate);
        let awaits_other_hooks = is_at_a_stop
            && checked.as_ref().is_ok_and(|checked| {
                checked.report.verdict().has_passed()
                    && may_be_sent_back(self.store, self.id, session, &checked.task.root)
            });
        if awaits_other_hooks {
            await_other_stop_hooks(session, is_void);
        }
        if is_void() {
            return Ok(None);
        }
        let folder = TaskFolder::of(self.store, self.id);
        let (report, verdict) = checked.and_then(|checked| self.conclude(session, checked)).unwrap_or_else(|error| {
            let doubt = error.downcast_ref().map_or(Doubt::VerifierFailed, |Doubted(doubt, _)| *doubt);
            let task = session.binding().and_then(|binding| binding.task.clone()).unwrap_or_default();
            let report = VerdictReport { task, doubt: Some((doubt, format!("{error:#}"))), ..VerdictReport::default() };
            // The error is ignored, so that the journal gets the doubt even if the task folder cannot store its cause.
            let _ = folder.save_report(&report);
            let verdict = report.verdict();
            (report, verdict)
        });
        let sent_back = verdict.sent_back;
        for check in &verdict.checks {
            debug!(session = %self.id.short(), check = check.name, result = %check.result, "verifier: checked");
        }
        debug!(session = %self.id.short(), conclusion = ?verdict.conclusion(), sent_back, "verifier: verdict");
        self.store
            .append(self.id, Body::Verdict(Verdict { follows: session.lines(), awaits_other_hooks, ..verdict }))?;
        Ok(Some(VerificationResult { report, sent_back }))
    }

    fn conclude(
        &self,
        session: &Session,
        Evaluation { task, contract, mut report, baseline, seen }: Evaluation,
    ) -> Result<(VerdictReport, Verdict)> {
        // Running the checks again does not undo a person's acceptance of the same files.
        let folder = TaskFolder::of(self.store, self.id);
        let is_same = |it: &VerdictReport| it.tree == report.tree && !report.verdict().has_passed();
        let same_files = folder.latest_report().filter(|it| session.is_work_finished() && is_same(it));
        report.accepted = report.accepted.or(same_files.and_then(|it| it.accepted));
        if report.reason() == Reason::Accepted {
            report.accepted.get_or_insert_default();
        }
        note_names(self.store, self.id, session, &task.root);
        // An error is ignored, since no verdict depends on this note.
        let _ = folder.note_piece(&task, &seen, &report);
        let verdict = Verdict {
            contract_changed: !matches!(task.edit(self.store), ContractEdit::None),
            sent_back: self.trigger == Trigger::Gate && gate::sends_back(&contract, session, &report),

            ..report.verdict()
        };
        if let (true, Ok(changes)) = (verdict.has_passed(), &seen.changes) {
            self.store.set_flag(self.id, Flag::Passed, true)?;
            folder.save_finished_work(&FinishedWork {
                task: task.clone(),
                baseline: baseline.clone(),
                base: changes.base.clone(),
                report: Some(report.clone()),
            })?;
        }
        if matches!(verdict.conclusion(), Conclusion::Failed | Conclusion::Passed) {
            folder.note_decision(task.binding, &seen.digest_of_changes())?;
        }
        task.note_edited_contracts(self.store, |path| {
            seen.change(path).is_some_and(|change| change.author() != Author::Person)
        })?;
        if verdict.ends_the_work() {
            save_next_baseline(&folder, session, &task.root, &contract)?;
        }
        if !report.no_changes {
            folder.save_judged_files(&task, &baseline, &seen)?;
        }
        folder.save_report(&report)?;
        Ok((report, verdict))
    }

    fn check(&self, session: &Session, is_cancelled: &dyn Fn() -> bool) -> Result<Evaluation> {
        let folder = TaskFolder::of(self.store, self.id);
        let stored = || {
            let task = folder.task(session.binding()?)?;
            Some((folder.baselines(task.binding).ok()?, task))
        };
        let lost = || Doubted(Doubt::TaskFolderLost, "donewatch's files for the session are missing or damaged".into());
        let (mut others, mut task) = stored().ok_or_else(lost)?;
        let contract = task.contract()?;
        let in_same_package =
            |tree: WorkTree| WorkTree { root: resolve(top_of(&tree.root), task.tree().package()), ..tree };
        let stopped_in =
            self.cwd.and_then(WorkTree::around).map(|it| if task.root.exists() { in_same_package(it) } else { it });
        if let Some(tree) = stopped_in.filter(|tree| moves_to(&task, tree, self.store)) {
            task.root = StoredPath(tree.root);
            if !is_cancelled() {
                folder.save_task(&task)?;
            }
        }
        let place = folder.place(&task.root);
        let baseline = match others.iter().position(|(root, _)| *root == task.root) {
            Some(index) => others.remove(index).1,
            None => Baseline::inferred(&place, &contract.watched_files(), task.began),
        };
        let slots = (self.trigger != Trigger::Request).then(|| Settings::load().unwrap_or_default().max_verifiers());
        let key = self.store.key()?;
        let is_this_one = |raw: &str| key.as_ref().is_some_and(|key| key.session(raw) == self.id);
        let variable_files = &Vec::from_iter(
            homes(self.store).flat_map(|it| it.client.sessions().variable_files(&it.path, &is_this_one)),
        );
        let earlier = folder.latest_report().unwrap_or_default();
        let on_check = &|name: &str| {
            // An error is ignored, since this only tells people how far the checks are.
            let _ = folder.save_progress(&Progress::of(name, &earlier));
            (self.on_check)(name)
        };
        let (store, arguments) = (self.store, &task.arguments);
        let options = RunOptions {
            shared_results: task.shared_results.as_deref(),
            variable_files,
            slots,
            is_cancelled,
            on_check,
            ..RunOptions::by_hand(store, arguments)
        };
        let keep = |baseline: &Baseline| {
            let all = others.iter().cloned().chain([(task.root.clone(), baseline.clone())]).collect();
            // The baseline is not saved during a turn, when a write that seems to be the checks' may be the agent's.
            Ok(if session.is_judgeable() || self.trigger == Trigger::Acceptance {
                folder.save_baselines(task.binding, &all)
            } else {
                Ok(())
            }?)
        };
        let authors = Some(Authors::read(self.store, self.id, &task)?);
        let mut work = Work { contract: &contract, place: &place, baseline, authors, options };
        let (report, seen) = if self.trigger == Trigger::Acceptance {
            let seen = work.observe(&|_| false)?;
            seen.changes.as_ref().map_err(|cause| anyhow!("{cause:#}"))?;
            keep(&work.baseline).map(|()| (VerdictReport::of(&contract), seen))?
        } else {
            work.judge(&keep)?
        };
        let (report, baseline) = (VerdictReport { tree: seen.digest(), ..report }, work.baseline);
        Ok(Evaluation { task, contract, report, baseline, seen })
    }
}

/// Whether the task follows the session to `tree`, which must be another worktree of the same repository.
/// A stop in any other folder is only a visit, and so is a stop where another session has been at work.
fn moves_to(task: &BoundTask, tree: &WorkTree, store: &Store) -> bool {
    let works_there = |other: SessionId| {
        TaskFolder::of(store, other).latest_task().is_some_and(|theirs| *theirs.root == tree.root)
            && store.journal(other).metadata().is_ok_and(|journal| Some(modified_at(&journal)) >= task.began)
    };
    let sessions = || [store.index().open_sessions(), store.index().ended_sessions()].into_iter().flatten().flatten();
    tree.repository == *task.repository
        && top_of(&tree.root) != top_of(&task.root)
        && !(task.root.exists() && sessions().any(works_there))
}

/// Removes the copies of untracked files if the session ended with no verifier to do so, as when its client was killed.
/// A session that is being bound or checked is left to the process that holds its lock.
pub fn forget_untracked_files_if_finished(store: &Store, id: SessionId) -> io::Result<()> {
    let folder = TaskFolder::of(store, id);
    if names_in(&folder.kept())?.is_empty() {
        return Ok(());
    }
    let Some(_lock) = store.locks().try_lock(&session_lock(id))? else { return Ok(()) };
    folder.forget_untracked_files_if_finished(&JournalReader::read(store, id)?.session)
}
