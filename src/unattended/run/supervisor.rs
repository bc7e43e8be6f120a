//! Launches one session, checks it and retries it, until its state is final.

use std::collections::BTreeMap;
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::cutoff::Cutoff;
use super::outcome::{RunOutcome, report_of};
use super::pause::RateLimitPause;
use super::recovery::{RecoveryLimits, line_for};
use crate::alerts::watch::{Sender, ensure_watcher, share_variables};
use crate::clients::{Client, DEFAULT_CLIENT, Launch, homes};
use crate::core::record::{Body, ErrorClass, Halt, Intervention, Model, Record, Reporter, Run, SessionId, Tool};
use crate::core::state::{Reason, Session, State, fold};
use crate::observe::sessions::{SessionReader, SessionView};
use crate::platform::{MarkedProcesses, SparedDaemons, identify, now};
use crate::storage::journal::{JournalReader, Store, VERIFIER_EXIT, session_lock};
use crate::verify::judge::{Trigger, Verification, forget_untracked_files_if_finished};
use crate::verify::task::{CheckReport, TaskFolder, VerdictReport};

pub trait Progress {
    fn show(&self, view: &SessionView);
    fn tell(&self, news: &str);
}

#[derive(Clone, Copy)]
pub struct RunContext<'a> {
    pub reader: &'a SessionReader,
    pub client: &'static dyn Client,
    pub cutoff: &'a Cutoff,
    pub progress: &'a dyn Progress,
    pub reporter: Option<Reporter>,
    /// Called before each launch, to ask whether the client may be launched.
    pub may_spend: &'a dyn Fn(&Session) -> bool,
    /// Called once the work is complete.
    pub deliver: &'a dyn Fn(&SessionView) -> Result<Handover>,
    /// The user's own checkout, if the work is done in another worktree.
    pub checkout: Option<&'a Path>,
}

pub enum Handover {
    Done,
    /// The files have changed, as under a formatter, and must be checked again.
    Rewritten,
    /// The work was not delivered. The report counts like any failed check.
    Refused(Box<CheckReport>),
}

/// The most times that the files may be rewritten during one delivery. A formatter needs one rewrite.
const MAX_REWRITES: usize = 3;

pub(super) struct Supervisor<'a> {
    pub context: RunContext<'a>,
    pub launch: Launch,
    pub journal_reader: JournalReader,
    pub pause: RateLimitPause<'a>,
    pub is_cut_off: bool,
    leftovers: MarkedProcesses,
    last_words: Option<String>,
    denials: BTreeMap<String, Tool>,
    model: Option<Model>,
}

impl<'a> Supervisor<'a> {
    /// Becomes the session's supervisor. Returns None if a client or another run has the session.
    pub fn take_charge(context: RunContext<'a>, id: SessionId, launch: Launch, run: Run) -> Result<Option<Self>> {
        let (reader, store) = (context.reader, &context.reader.store);
        let lock = store.locks().lock_any(&[session_lock(id)], &|| context.cutoff.reached().is_some())?;
        let _lock = lock.context("the session's checks are still running")?;
        let mut journal_reader = JournalReader::new(id);
        let session = reader.read_and_record(&mut journal_reader)?.session;
        let has_a_client =
            || homes(store).flat_map(|it| it.open_sessions()).any(|it| it.label.client_id == launch.client_id);
        if session.lines() > 0 && (session.is_live() || has_a_client()) {
            return Ok(None);
        }
        context.client.installer().check_ready(&launch.command, &launch.folder)?;
        let facts = context.client.facts();
        let run = Run { client: (facts.name != DEFAULT_CLIENT.facts().name).then(|| facts.name.into()), ..run };
        let (leftovers, pause) = (
            MarkedProcesses::marked(launch.tag(facts), SparedDaemons::default())?,
            RateLimitPause::of_this_account(store, context.client)?,
        );
        store.append(
            id,
            Body::Run(Run { process: identify(std::process::id()), alive: true, reporter: context.reporter, ..run }),
        )?;
        store.index().mark_open(id)?;
        let (last_words, denials, model) = Default::default();
        Ok(Some(Self {
            context,
            launch,
            journal_reader,
            pause,
            is_cut_off: false,
            leftovers,
            last_words,
            denials,
            model,
        }))
    }

    pub fn store(&self) -> &'a Store {
        &self.context.reader.store
    }

    pub fn read(&mut self) -> Result<SessionView> {
        Ok(self.context.reader.read(&mut self.journal_reader)?)
    }

    pub fn intervene(&self, intervention: Intervention) -> Result<()> {
        record(self.context, self.journal_reader.id, intervention)
    }

    /// Journals a halt once the cutoff is reached, and returns whether the run is cut off.
    /// The record is written before the client is ended, and tells any verifier to stop.
    pub fn halt_at_cutoff(&mut self) -> Result<bool> {
        if let Some(halt) = self.context.cutoff.reached().filter(|_| !self.is_cut_off) {
            self.is_cut_off = true;
            self.intervene(Intervention::Halt(halt))?;
        }
        Ok(self.is_cut_off)
    }

    pub fn drive(mut self, task: String, mut limits: RecoveryLimits) -> Result<RunOutcome> {
        let mut prompt = task.clone();
        while self.await_turn()? {
            let conversation = self.attempt(&prompt)?;
            (self.launch.resumes, self.last_words) = (true, conversation.last_words);
            if self.journal_reader.session.binding().is_some() {
                TaskFolder::of(self.store(), self.journal_reader.id)
                    .save_closing_message(self.last_words.as_deref())?;
            }
            self.model = conversation.model.or(self.model.take());
            self.launch.own_id = conversation.own_id.or(self.launch.own_id.take());
            self.denials.extend(conversation.denials);
            // The hook has listed the session as ended, and it would drop off that list during a long wait.
            self.store().index().mark_open(self.journal_reader.id)?;
            let view = self.await_delivery()?;
            let is_a_persons = view.status.state == State::OutcomeMissing
                && report_of(self.store(), &view).is_some_and(|report| report.for_the_agent().next().is_none());
            let next = limits
                .next(&view, conversation.resets_at)
                .filter(|_| !is_a_persons && self.context.cutoff.reached().is_none() && self.may_launch(&view));
            match next {
                Some(retry @ Intervention::Retry { after, wait_ms }) => {
                    let end = now().wall.saturating_add(wait_ms);
                    if self.context.cutoff.comes_before(end) {
                        self.context.progress.tell("there is no time to retry before the deadline");
                        break;
                    }
                    if after == ErrorClass::RateLimit {
                        self.pause.extend_to(end)?;
                    }
                    self.pause.stand_down();
                    self.intervene(retry)?;
                    self.context.progress.show(&view);
                    self.context.cutoff.sleep_until(end);
                }
                Some(other) => self.intervene(other)?,
                None => break,
            }
            self.pause.stand_down();
            prompt = prompt_after(self.store(), &view);
            if !self.context.client.facts().can_resume {
                prompt = format!("{task}\n\n{prompt}");
            }
        }
        self.conclude()
    }

    pub fn may_launch(&self, view: &SessionView) -> bool {
        (self.context.may_spend)(&view.session)
    }

    /// Waits out any rate-limit pause, and returns whether the run may launch.
    /// A session that is waiting to retry stays failed if the cutoff comes first.
    fn await_turn(&mut self) -> Result<bool> {
        let (context, id) = (self.context, self.journal_reader.id);
        let has_come =
            self.pause.await_turn(context.cutoff, |wait_ms| record(context, id, Intervention::Pause { wait_ms }))?;
        if !has_come && self.read()?.status.state != State::Failed {
            self.is_cut_off = true;
            self.intervene(Intervention::Halt(context.cutoff.reached().unwrap_or(Halt::Deadline)))?;
        }
        Ok(has_come)
    }

    /// Waits for the checks, and returns the state. It is `complete` only if the files are still those that they saw.
    pub fn await_final_state(&mut self) -> Result<SessionView> {
        let mut view = self.await_verdict()?;
        if view.session.is_judgeable() && view.session.verdict().is_none() {
            self.check(Trigger::Stop)?;
            view = self.await_verdict()?;
        }
        if self.is_cut_off || view.status.state == State::Stalled || view.has_passed() {
            let _lock = self.store().locks().lock_within(&session_lock(view.id), VERIFIER_EXIT)?;
            self.leftovers.end();
        }
        let is_cut_off = &|| self.context.cutoff.reached().is_some();
        if view.has_passed() && self.context.reader.check_again_if_outdated(view.id, is_cut_off)? {
            self.halt_at_cutoff()?;
            view = self.await_verdict()?;
        }
        Ok(view)
    }

    /// Waits as `await_final_state` does, and also delivers the work if it is complete.
    pub fn await_delivery(&mut self) -> Result<SessionView> {
        for _ in 0..=MAX_REWRITES {
            let view = self.await_final_state()?;
            if view.status.state != State::Complete {
                return Ok(view);
            }
            match (self.context.deliver)(&view)? {
                Handover::Done => return Ok(view),
                Handover::Rewritten => drop(self.check(Trigger::Outdated)?),
                Handover::Refused(check) => Verification::add_failed_check(self.store(), view.id, *check)?,
            }
        }
        bail!("the files change each time they are checked or committed: see what a git hook or a check rewrites")
    }

    /// Waits for the verifier. The hook starts it, since only the hook knows which work tree the session stopped in.
    fn await_verdict(&mut self) -> Result<SessionView> {
        let mut rest = Duration::from_millis(1);
        loop {
            let view = self.read()?;
            if view.status.reason != Some(Reason::Verifying) {
                return Ok(view);
            }
            self.halt_at_cutoff()?;
            self.context.progress.show(&view);
            thread::sleep(rest);
            rest = (rest * 5 / 4).min(Duration::from_millis(100));
        }
    }

    pub fn check(&mut self, trigger: Trigger) -> Result<Option<VerdictReport>> {
        let cutoff = self.context.cutoff;
        let is_cancelled = &|| cutoff.reached().is_some();
        let judged =
            Verification { is_cancelled, ..Verification::new(self.store(), self.journal_reader.id, None, trigger) }
                .run();
        if self.halt_at_cutoff()? {
            return Ok(None);
        }
        Ok(judged?.map(|judged| judged.report))
    }

    fn release(&self) -> Body {
        Body::Run(Run {
            process: identify(std::process::id()),
            reporter: self.context.reporter,
            model: self.model.clone(),
            ..Run::default()
        })
    }

    pub fn conclude(mut self) -> Result<RunOutcome> {
        let mut view = self.read()?;
        fold::apply_record(&mut view.session, &Record::new(view.at, self.release()));
        view.advance(view.at, self.context.reader.leases);
        self.context.reader.add_names(&mut view);
        let mut outcome = RunOutcome {
            client_id: Some(self.launch.id_to_resume().into()),
            last_words: self.last_words.take(),
            denied: self.denials.values().cloned().collect(),
            ..RunOutcome::of(self.store(), view)
        };
        // A stalled session gets no verdict, but the checks still show how far it came.
        if outcome.state() == State::Stalled && !self.is_cut_off {
            outcome.report = self.check(Trigger::Request)?.unwrap_or_default();
        }
        Ok(outcome)
    }
}

impl Drop for Supervisor<'_> {
    /// Releases the session. Errors are ignored, since readers can still see that this process is gone.
    fn drop(&mut self) {
        let (store, id) = (self.store(), self.journal_reader.id);
        let _ = share_variables(store, id, Sender::Command);
        let _ = store.append(id, self.release()).and_then(|()| store.index().mark_open(id));
        let _ = store.retire(id, now().wall, u64::MAX).and_then(|()| ensure_watcher(store, id, Sender::Command));
        let _ = TaskFolder::of(store, id).latest_task().map(|task| task.note_edited_contracts(store, |_| false));
        let _ = forget_untracked_files_if_finished(store, id);
    }
}

/// Returns the prompt that makes the agent go on: the failed checks, or else a single line.
pub fn prompt_after(store: &Store, view: &SessionView) -> String {
    let report = report_of(store, view).filter(|_| view.status.state == State::OutcomeMissing);
    report.map_or_else(|| line_for(view), |report| report.feedback())
}

fn record(context: RunContext, id: SessionId, intervention: Intervention) -> Result<()> {
    context.progress.tell(&intervention.sentence());
    Ok(context.reader.store.append(id, Body::Intervention(intervention))?)
}
