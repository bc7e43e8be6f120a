//! Judges a session that has stopped, and journals the verdict. One runs per session at a time.

use std::cell::RefCell;
use std::path::Path;

use anyhow::{Context, Result};

use super::baseline::Baseline;
use super::bind::{Beginning, Binder, Notice};
use super::judge::judge;
use super::runner::Setting;
use super::task::{Edit, Task, TaskFolder};
use super::unannounced::{NEXT, bind_at_stop};
use super::{Contract, Report, gate};
use crate::config::{Settings, StoredPath};
use crate::journal::{Follower, Lock, Store, session_lock};
use crate::process::{WorkTree, identify};
use crate::record::{Body, SessionId, Verdict, Verifier};
use crate::state::Session;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Occasion {
    /// A Stop or a SessionEnd. A verdict that stands is left alone.
    Stop,
    /// The client waits, so a failure can go back to it.
    Gate,
    /// The files no longer have the verdict's digest.
    Outdated,
    /// A person asked. The checks run even mid-turn, though only a session at rest gets a verdict.
    Request,
}

pub struct Verification<'a> {
    pub store: &'a Store,
    pub id: SessionId,
    /// Where the session stopped. None for wherever it was judged last.
    pub cwd: Option<&'a Path>,
    pub occasion: Occasion,
    pub is_cancelled: &'a dyn Fn() -> bool,
    pub on_check: &'a dyn Fn(&str),
}

pub struct Judged {
    pub report: Report,
    pub sent_back: bool,
}

impl<'a> Verification<'a> {
    pub fn new(store: &'a Store, id: SessionId, cwd: Option<&'a Path>, occasion: Occasion) -> Self {
        Self { store, id, cwd, occasion, is_cancelled: &|| false, on_check: &|_| () }
    }

    fn lock(&self) -> Result<Lock> {
        self.store.lock_any(&[session_lock(self.id)], self.is_cancelled)?.context("the checks were cancelled")
    }

    /// Brings the binding up to date, which `run` does too.
    pub fn bind(&self) -> Result<Notice> {
        let _lock = self.lock()?;
        self.bind_under_lock()
    }

    fn bind_under_lock(&self) -> Result<Notice> {
        let (store, id) = (self.store, self.id);
        store.journal_gap(id)?;
        let session = &Follower::read(store, id)?.session;
        let is_settled = self.occasion == Occasion::Stop && session.verdict().is_some();
        let bound = session.binding().filter(|it| it.problem.is_none() && !session.binding_is_spent());
        match (bound, self.cwd) {
            _ if is_settled => Ok(None),
            (Some(binding), _) => {
                let Some(task) = TaskFolder::of(store, id).task(binding) else { return Ok(None) };
                let binder = Binder { store, id, session, tree: task.tree(), beginning: Beginning::Now };
                binder.follow_approved_edit(binding).map(|()| None)
            }
            (None, Some(cwd)) => bind_at_stop(store, id, session, cwd),
            (None, None) => Ok(None),
        }
    }

    /// None where there was nothing to judge, or the session moved on meanwhile.
    pub fn run(&self) -> Result<Option<Judged>> {
        let _lock = self.lock()?;
        self.bind_under_lock()?;
        let follower = Follower::read(self.store, self.id)?;
        let session = follower.session.clone();
        // A binding that is spent, with none to follow it, must not pass new work on the strength of the old.
        if !session.is_judgeable() || session.binding_is_spent() {
            let is_wanted = self.occasion == Occasion::Request && session.has_usable_contract();
            let trial = is_wanted.then(|| self.check(&session, self.is_cancelled)).transpose()?;
            return Ok(trial.map(|(_, _, report)| Judged { report, sent_back: false }));
        }
        if self.occasion == Occasion::Stop && session.verdict().is_some() {
            return Ok(None);
        }
        let announce = |alive| {
            self.store.append(self.id, Body::Verifier(Verifier { process: identify(std::process::id()), alive }))
        };
        announce(true)?;
        let follower = RefCell::new(follower);
        let is_void = || {
            let mut follower = follower.borrow_mut();
            (self.is_cancelled)()
                || follower.refresh(self.store).is_err()
                || follower.session.lines() < session.lines()
                || follower.session.moved_on_since(session.lines()).is_some()
        };
        let judged = self.pass_verdict(&session, &is_void);
        if !matches!(judged, Ok(Some(_))) {
            announce(false)?;
        }
        judged
    }

    fn pass_verdict(&self, session: &Session, is_void: &dyn Fn() -> bool) -> Result<Option<Judged>> {
        let (task, contract, report) = self.check(session, is_void)?;
        if is_void() {
            return Ok(None);
        }
        let verdict = Verdict {
            follows: session.lines(),
            tree: Some(report.tree.clone()),
            checks: report.results(),
            no_changes: report.no_changes,
            contract_changed: matches!(task.edit(self.store), Edit::Unapproved),
            sent_back: self.occasion == Occasion::Gate && gate::sends_back(&contract, session, &report),
        };
        let folder = TaskFolder::of(self.store, self.id);
        if !session.hears_prompts() && (verdict.all_passed() || verdict.no_changes) {
            // No hook will say when the next request begins, so it begins here.
            let baseline = Baseline::take(&folder.place(&task.root), &contract);
            folder.save_baselines(NEXT, &vec![(task.root, baseline)])?;
        }
        folder.save_report(&report)?;
        let sent_back = verdict.sent_back;
        self.store.append(self.id, Body::Verdict(verdict))?;
        Ok(Some(Judged { report, sent_back }))
    }

    fn check(&self, session: &Session, is_cancelled: &dyn Fn() -> bool) -> Result<(Task, Contract, Report)> {
        let folder = TaskFolder::of(self.store, self.id);
        let task = session.binding().and_then(|binding| folder.task(binding));
        let mut task = task.context("the session's task folder is gone: name the task in a new prompt")?;
        let (contract, mut baselines) = (task.contract()?, folder.baselines(task.binding)?);
        if let Some(tree) = self.cwd.and_then(WorkTree::around).filter(|tree| task.moves_to(tree, self.store)) {
            task.root = StoredPath(tree.root);
            if !is_cancelled() {
                folder.save_task(&task)?;
            }
        }
        let place = folder.place(&task.root);
        let mut baseline = match baselines.iter().position(|(root, _)| *root == task.root) {
            Some(index) => baselines.remove(index).1,
            None => Baseline::look_back(&place, &contract, task.began),
        };
        let slots = (self.occasion != Occasion::Request).then(|| Settings::load().unwrap_or_default().max_verifiers());
        let setting =
            Setting { store: self.store, arguments: &task.arguments, slots, is_cancelled, on_check: self.on_check };
        let report = judge(&contract, &place, &mut baseline, setting);
        // Beside a running turn, what seems the checks' doing may be the agent's. Only a prompt hook holds a turn back.
        if session.is_judgeable() && (session.hears_prompts() || !is_cancelled()) {
            baselines.push((task.root.clone(), baseline));
            folder.save_baselines(task.binding, &baselines)?;
        }
        Ok((task, contract, report))
    }
}

/// Whether the files differ from those that the standing verdict saw. A work tree that is gone outdates nothing.
pub fn is_outdated(store: &Store, id: SessionId, session: &Session) -> bool {
    let folder = TaskFolder::of(store, id);
    let digest = || {
        let task = folder.task(session.binding()?).filter(|task| task.root.exists())?;
        let (_, baseline) = folder.baselines(task.binding).ok()?.into_iter().find(|(root, _)| *root == task.root)?;
        Some(baseline.observe(&folder.place(&task.root), &task.contract().ok()?).digest())
    };
    session
        .verdict()
        .and_then(|verdict| verdict.tree.as_ref())
        .is_some_and(|seen| digest().is_some_and(|now| now != *seen))
}
