//! Is in charge of one session: attempt, checks, recovery, until a state is the last word.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use super::outcome::report_of;
use super::pause::Pause;
use super::recovery::line_for;
use super::{Bounds, Cutoff, Outcome};
use crate::claude::StatusFile;
use crate::claude::launch::Launch;
use crate::journal::{Follower, Store, session_lock};
use crate::process::{Strays, identify, now};
use crate::record::{Body, ErrorClass, Halt, Intervention, Record, Run, SessionId, Tool};
use crate::state::{Reason, State};
use crate::survey::{Sighting, Survey};
use crate::verify::{Occasion, Report, Verification, check_again_if_outdated};
use crate::watch::summon;

/// A cancelled verifier needs a moment to end its commands and to note what they wrote.
const WINDING_DOWN: Duration = Duration::from_secs(5);

pub trait Progress {
    fn show(&self, sighting: &Sighting);
    fn tell(&self, news: &str);
}

#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub survey: &'a Survey,
    pub cutoff: &'a Cutoff,
    pub progress: &'a dyn Progress,
}

pub(super) struct Supervisor<'a> {
    pub around: Surroundings<'a>,
    pub launch: Launch,
    pub follower: Follower,
    pub pause: Pause<'a>,
    pub is_cut_off: bool,
    strays: Strays,
    last_words: Option<String>,
    denials: BTreeMap<String, Tool>,
}

impl<'a> Supervisor<'a> {
    /// None where a client or another run has the session.
    pub fn take_charge(around: Surroundings<'a>, id: SessionId, launch: Launch, run: Run) -> Result<Option<Self>> {
        let (survey, store) = (around.survey, &around.survey.store);
        let lock = store.lock_any(&[session_lock(id)], &|| around.cutoff.reached().is_some())?;
        let _lock = lock.context("the session's checks are still running")?;
        let mut follower = Follower::new(id);
        let session = survey.look_and_record(&mut follower)?.session;
        if session.lines() > 0
            && (session.is_live() || StatusFile::has_client(&survey.client_folder, &launch.client_id))
        {
            return Ok(None);
        }
        let (strays, pause) = (Strays::marked(launch.tag())?, Pause::of_this_account(store)?);
        store.append(id, Body::Run(Run { process: identify(std::process::id()), alive: true, ..run }))?;
        store.mark_open(id)?;
        let (last_words, denials) = Default::default();
        Ok(Some(Self { around, launch, follower, pause, is_cut_off: false, strays, last_words, denials }))
    }

    pub fn store(&self) -> &'a Store {
        &self.around.survey.store
    }

    pub fn look(&mut self) -> Result<Sighting> {
        Ok(self.around.survey.look(&mut self.follower)?)
    }

    pub fn intervene(&self, intervention: Intervention) -> Result<()> {
        record(self.around, self.follower.id, intervention)
    }

    /// The record comes before the end of the client, and tells any verifier to stop.
    pub fn halt_at_cutoff(&mut self) -> Result<bool> {
        if let Some(halt) = self.around.cutoff.reached().filter(|_| !self.is_cut_off) {
            self.is_cut_off = true;
            self.intervene(Intervention::Halt(halt))?;
        }
        Ok(self.is_cut_off)
    }

    pub fn drive(mut self, mut prompt: String, mut bounds: Bounds) -> Result<Outcome> {
        while self.await_turn()? {
            let conversation = self.attempt(&prompt)?;
            (self.launch.resumes, self.last_words) = (true, conversation.last_words);
            self.denials.extend(conversation.denials);
            // The hook has listed it as ended, and from that list it would drop during a long wait.
            self.store().mark_open(self.follower.id)?;
            let sighting = self.settle()?;
            let next =
                bounds.next(&sighting, conversation.resets_at).filter(|_| self.around.cutoff.reached().is_none());
            match next {
                Some(retry @ Intervention::Retry { after, wait_ms }) => {
                    let end = now().wall.saturating_add(wait_ms);
                    if self.around.cutoff.comes_before(end) {
                        self.around.progress.tell("no retry: the deadline would come first");
                        break;
                    }
                    if after == ErrorClass::RateLimit {
                        self.pause.extend_to(end)?;
                    }
                    self.pause.stand_down();
                    self.intervene(retry)?;
                    self.around.progress.show(&sighting);
                    self.around.cutoff.sleep_until(end);
                }
                Some(other) => self.intervene(other)?,
                None => break,
            }
            self.pause.stand_down();
            prompt = self.prompt_for(&sighting);
        }
        self.conclude()
    }

    /// A session that waits to retry stays failed if its turn never comes.
    fn await_turn(&mut self) -> Result<bool> {
        let (around, id) = (self.around, self.follower.id);
        let has_come =
            self.pause.await_turn(around.cutoff, |wait_ms| record(around, id, Intervention::Pause { wait_ms }))?;
        if !has_come && self.look()?.status.state != State::Failed {
            self.is_cut_off = true;
            self.intervene(Intervention::Halt(around.cutoff.reached().unwrap_or(Halt::Deadline)))?;
        }
        Ok(has_come)
    }

    pub fn prompt_for(&self, sighting: &Sighting) -> String {
        let report = report_of(self.store(), sighting).filter(|_| sighting.status.state == State::OutcomeMissing);
        report.map_or_else(|| line_for(sighting), |report| report.feedback())
    }

    /// The state once the checks have run. It is `complete` only while the files are those that they saw.
    pub fn settle(&mut self) -> Result<Sighting> {
        let mut sighting = self.await_verdict()?;
        if sighting.session.is_judgeable() && sighting.session.verdict().is_none() {
            self.check(Occasion::Stop)?;
            sighting = self.await_verdict()?;
        }
        if self.is_cut_off || sighting.status.state == State::Stalled || sighting.has_passed() {
            let _lock = self.store().lock_within(&session_lock(sighting.id), WINDING_DOWN)?;
            self.strays.end();
        }
        let is_cut_off = &|| self.around.cutoff.reached().is_some();
        if sighting.has_passed() && check_again_if_outdated(self.store(), sighting.id, &sighting.session, is_cut_off)? {
            self.halt_at_cutoff()?;
            sighting = self.await_verdict()?;
        }
        Ok(sighting)
    }

    /// The hook starts the verifier, since only the hook knows which work tree the session stopped in.
    fn await_verdict(&mut self) -> Result<Sighting> {
        let mut rest = Duration::from_millis(1);
        loop {
            let sighting = self.look()?;
            if sighting.status.reason != Some(Reason::Verifying) {
                return Ok(sighting);
            }
            self.halt_at_cutoff()?;
            self.around.progress.show(&sighting);
            thread::sleep(rest);
            rest = (rest * 5 / 4).min(Duration::from_millis(100));
        }
    }

    pub fn check(&mut self, occasion: Occasion) -> Result<Option<Report>> {
        let cutoff = self.around.cutoff;
        let is_cancelled = &|| cutoff.reached().is_some();
        let judged =
            Verification { is_cancelled, ..Verification::new(self.store(), self.follower.id, None, occasion) }.run();
        if self.halt_at_cutoff()? {
            return Ok(None);
        }
        Ok(judged?.map(|judged| judged.report))
    }

    pub fn conclude(mut self) -> Result<Outcome> {
        let mut sighting = self.look()?;
        sighting.session.apply_record(&Record::new(sighting.at, release()));
        sighting.advance(sighting.at, self.around.survey.leases);
        let mut outcome = Outcome {
            client_id: Some(self.launch.client_id.clone()),
            last_words: self.last_words.take(),
            denied: self.denials.values().cloned().collect(),
            ..Outcome::of(self.store(), sighting)
        };
        // A stalled session gets no verdict, but the checks still show how far it came.
        if outcome.state() == State::Stalled && !self.is_cut_off {
            outcome.report = self.check(Occasion::Request)?.unwrap_or_default();
        }
        Ok(outcome)
    }
}

impl Drop for Supervisor<'_> {
    /// Where this fails, readers still find that the process is gone.
    fn drop(&mut self) {
        let (store, id) = (self.store(), self.follower.id);
        let _ = store.append(id, release()).and_then(|()| store.mark_open(id));
        let _ = store.retire(id, now().wall, u64::MAX).and_then(|()| summon(store));
    }
}

fn release() -> Body {
    Body::Run(Run { process: identify(std::process::id()), ..Run::default() })
}

fn record(around: Surroundings, id: SessionId, intervention: Intervention) -> Result<()> {
    around.progress.tell(&intervention.to_string());
    Ok(around.survey.store.append(id, Body::Intervention(intervention))?)
}
