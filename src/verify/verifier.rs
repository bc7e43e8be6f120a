//! Judges a session that has stopped, and journals the verdict. One runs per session at a time.

use std::cell::RefCell;
use std::path::Path;

use anyhow::{Context, Result};

use super::authors::Authors;
use super::baseline::Baseline;
use super::bind::{Binder, Notice};
use super::finding::Doubted;
use super::judge::Judge;
use super::runner::Setting;
use super::standing::{WorkFiles, record_staleness_at_end};
use super::task::{Edit, Task, TaskFolder};
use super::unannounced::{NEXT, bind_at_stop};
use super::{Contract, Report, gate};
use crate::claude::environment::variable_files;
use crate::config::{Settings, StoredPath};
use crate::journal::{Follower, Lock, Store, session_lock};
use crate::process::{WorkTree, identify, resolve, top_of};
use crate::record::{Body, Doubt, SessionId, Verdict, Verifier};
use crate::state::Session;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Occasion {
    /// A Stop or a SessionEnd. A verdict that stands is left alone.
    Stop,
    /// The client waits, so a failure can go back to it.
    Gate,
    /// The files or the contract are no longer those of the verdict.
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

struct Checked {
    task: Task,
    contract: Contract,
    report: Report,
    work: WorkFiles,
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
                Binder::new(store, id, session, task.tree()).follow_approved_edit(binding)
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
            return Ok(trial.map(|trial| Judged { report: trial.report, sent_back: false }));
        }
        if self.occasion == Occasion::Stop && session.verdict().is_some() {
            return record_staleness_at_end(self.store, self.id, &session).map(|()| None);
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
        let checked = self.check(session, is_void);
        if is_void() {
            return Ok(None);
        }
        let folder = TaskFolder::of(self.store, self.id);
        let (report, verdict) = checked.and_then(|checked| self.conclude(session, checked)).unwrap_or_else(|error| {
            let doubt = error.downcast_ref().map_or(Doubt::VerifierFailed, |Doubted(doubt, _)| *doubt);
            let task = session.binding().and_then(|binding| binding.task.clone()).unwrap_or_default();
            let report = Report { task, doubt: Some((doubt, format!("{error:#}"))), ..Report::default() };
            // The journal takes the doubt even where the task folder cannot take its cause.
            let _ = folder.save_report(&report, &WorkFiles::default());
            let verdict = report.verdict();
            (report, verdict)
        });
        let sent_back = verdict.sent_back;
        self.store.append(self.id, Body::Verdict(Verdict { follows: session.lines(), ..verdict }))?;
        Ok(Some(Judged { report, sent_back }))
    }

    fn conclude(
        &self,
        session: &Session,
        Checked { task, contract, report, work }: Checked,
    ) -> Result<(Report, Verdict)> {
        let verdict = Verdict {
            contract_changed: !matches!(task.edit(self.store), Edit::None),
            sent_back: self.occasion == Occasion::Gate && gate::sends_back(&contract, session, &report),
            ..report.verdict()
        };
        let folder = TaskFolder::of(self.store, self.id);
        if !session.hears_prompts() && verdict.ends_the_work() {
            // No hook will say when the next request begins, so it begins here.
            let baseline = Baseline::take(&folder.place(&task.root), &contract);
            folder.save_baselines(NEXT, &vec![(task.root, baseline)])?;
        }
        folder.save_report(&report, &work)?;
        Ok((report, verdict))
    }

    fn check(&self, session: &Session, is_cancelled: &dyn Fn() -> bool) -> Result<Checked> {
        let folder = TaskFolder::of(self.store, self.id);
        let stored = || {
            let task = folder.task(session.binding()?)?;
            Some((folder.baselines(task.binding).ok()?, task))
        };
        let lost = || Doubted(Doubt::TaskFolderLost, "the session's task folder is gone or damaged".into());
        let (mut others, mut task) = stored().ok_or_else(lost)?;
        let contract = task.contract()?;
        let in_same_package =
            |tree: WorkTree| WorkTree { root: resolve(top_of(&tree.root), task.tree().package()), ..tree };
        let stopped_in =
            self.cwd.and_then(WorkTree::around).map(|it| if task.root.exists() { in_same_package(it) } else { it });
        if let Some(tree) = stopped_in.filter(|tree| task.moves_to(tree, self.store)) {
            task.root = StoredPath(tree.root);
            if !is_cancelled() {
                folder.save_task(&task)?;
            }
        }
        let place = folder.place(&task.root);
        let mut baseline = match others.iter().position(|(root, _)| *root == task.root) {
            Some(index) => others.remove(index).1,
            None => Baseline::look_back(&place, &contract, task.began),
        };
        let slots = (self.occasion != Occasion::Request).then(|| Settings::load().unwrap_or_default().max_verifiers());
        let key = self.store.key()?;
        let variable_files = &variable_files(|raw| key.as_ref().is_some_and(|key| key.session(raw) == self.id));
        let (store, arguments, on_check) = (self.store, &task.arguments, self.on_check);
        let setting = Setting { store, arguments, variable_files, slots, is_cancelled, on_check };
        let keep = |baseline: &Baseline| {
            let all = others.iter().cloned().chain([(task.root.clone(), baseline.clone())]).collect();
            // Beside a running turn, what seems the checks' doing may be the agent's.
            Ok(if session.is_judgeable() { folder.save_baselines(task.binding, &all) } else { Ok(()) }?)
        };
        let mut authors = Authors::read(self.store, self.id, &task)?;
        let (report, work) =
            Judge { contract: &contract, place: &place, setting }.session(&mut baseline, &mut authors, &keep)?;
        Ok(Checked { task, contract, report, work })
    }
}
