//! Looks at the client's process, its status file and the verifier, and works out the records that the journal lacks.

use std::io;

use super::SessionReader;
use super::polling::owed_event;
use super::view::SessionView;
use crate::clients::{OpenSession, homes, open_session};
use crate::core::record::{
    Body, Envelope, Event, Line, Millis, Presence, ProcessId, Record, Run, SessionId, Stamp, StartSource, Verifier,
};
use crate::core::state::{Reason, Session, State, fold};
use crate::platform::{is_alive, now};
use crate::storage::journal::{JournalReader, log_fault};
use crate::verify::judge::{Trigger, Verification, observe_standing};
use crate::verify::task::{Look, Progress, SeenStamps, TaskFolder};

/// After this much silence, in awake time, a process that cannot be looked at counts as gone.
const UNSEEN_FOR: Millis = 24 * 60 * 60_000;

/// The most times to read a journal for one view, so that one that never stops growing cannot hold up its reader.
const MAX_READS: usize = 8;

impl SessionReader {
    /// Brings `journal_reader` up to date, and returns the view.
    /// A long-lived caller keeps the reader, and so reads each line once.
    pub fn read(&self, journal_reader: &mut JournalReader) -> io::Result<SessionView> {
        self.read_in_a_list(journal_reader, &SeenStamps::default())
    }

    /// Reads one of several sessions that are listed together, and that share `stamps`.
    pub(super) fn read_in_a_list(
        &self,
        journal_reader: &mut JournalReader,
        stamps: &SeenStamps,
    ) -> io::Result<SessionView> {
        journal_reader.refresh(&self.store)?;
        self.read_until_steady(journal_reader, stamps, |_, _| {})
    }

    /// Like `read`, but also shows each new line to `observer`.
    pub fn read_with(
        &self,
        journal_reader: &mut JournalReader,
        observer: impl FnMut(&Line, &Session),
    ) -> io::Result<SessionView> {
        self.read_until_steady(journal_reader, &SeenStamps::default(), observer)
    }

    fn read_until_steady(
        &self,
        journal_reader: &mut JournalReader,
        stamps: &SeenStamps,
        mut observer: impl FnMut(&Line, &Session),
    ) -> io::Result<SessionView> {
        journal_reader.refresh_with(&self.store, &mut observer)?;
        let mut view = self.observe(journal_reader, stamps)?;
        // A process writes its last record before it exits, so an observation counts only if the journal has not grown.
        for _ in 1..MAX_READS {
            if !journal_reader.refresh_with(&self.store, &mut observer)? {
                break;
            }
            view = self.observe(journal_reader, &SeenStamps::default())?;
        }
        Ok(view)
    }

    fn observe(&self, journal_reader: &JournalReader, stamps: &SeenStamps) -> io::Result<SessionView> {
        let (id, at) = (journal_reader.id, now());
        let mut session = journal_reader.session_with_losses(&self.store);
        let mut observed = Vec::new();
        let mut add = |session: &mut Session, body: Option<Body>| {
            body.iter().for_each(|body| fold::apply_record(session, &Record::new(at, body.clone())));
            observed.extend(body);
        };
        let resumption = self.silent_resumption(id, &session)?;
        add(&mut session, resumption.map(Body::Event));
        let open = open_session(&self.store, id, &session);
        let owed = owed_event(&session, open.as_ref().and_then(|it| it.sign), at);
        add(&mut session, owed.map(Body::Event));
        let (presence, verifier) = (new_presence(&session, open.as_ref(), at), dead_verifier(&session, at));
        add(&mut session, presence.map(Body::Presence));
        add(&mut session, verifier.map(Body::Verifier));
        let run = dead_run(&session, at);
        add(&mut session, run.map(Body::Run));
        let mut view =
            SessionView { label: open.map(|it| it.label), observed, ..SessionView::new(id, session, at, self.leases) };
        // Reading a contract is the most expensive step here, and tells nothing about a turn that is still going.
        if view.status.is_of_the_outcome {
            self.add_standing(&mut view, Look::Glance(stamps));
        } else {
            view.add_directions();
        }
        if view.status.reason == Some(Reason::Verifying) && view.session.verifier().is_some() {
            let is_of_this_run =
                |progress: &Progress| view.session.request_began().is_none_or(|began| progress.began >= began.wall);
            view.standing.progress = TaskFolder::of(&self.store, id)
                .progress()
                .filter(is_of_this_run)
                .map(|progress| progress.in_words(at.wall));
            view.status.next_action.extend(view.standing.progress.as_ref().map(|progress| format!(", {progress}")));
        }
        Ok(view)
    }

    fn add_standing(&self, view: &mut SessionView, look: Look) {
        view.standing = observe_standing(&self.store, view.id, &mut view.session, look);
        view.advance(view.at, self.leases);
    }

    /// Compares every file with the verdict.
    /// That costs a `git status`, so it is only for the session that a command is about.
    pub fn look_closely(&self, view: &mut SessionView) {
        if view.status.is_of_the_outcome {
            self.add_standing(view, Look::Thorough);
        }
        if view.status.state == State::Complete && view.standing.is_outdated {
            view.status.notes.push("the files have changed since they were checked".into());
            view.status.next_action = format!("check it again: donewatch verify --session {}", view.id.short());
        }
    }

    /// Reads the session, and compares every file with its verdict to see whether that still stands.
    pub fn standing(&self, id: SessionId) -> io::Result<SessionView> {
        let mut view = self.read(&mut JournalReader::new(id))?;
        self.look_closely(&mut view);
        Ok(view)
    }

    /// Runs the checks again if they passed and the files have changed since. Returns whether they ran.
    pub fn check_again_if_outdated(&self, id: SessionId, is_cancelled: &dyn Fn() -> bool) -> anyhow::Result<bool> {
        let is_due = self.standing(id)?.needs_checking_again();
        if is_due {
            Verification { is_cancelled, ..Verification::new(&self.store, id, None, Trigger::Outdated) }.run()?;
        }
        Ok(is_due)
    }

    /// Makes the event for a resume that no hook announced, as under a minimal install.
    /// Without it, the old verdict would stand while the work goes on.
    fn silent_resumption(&self, id: SessionId, session: &Session) -> io::Result<Option<Envelope>> {
        if session.is_open() || session.hears_prompts() || session.verdict().is_none() {
            return Ok(None);
        }
        let (Some(key), Some((old, _))) = (self.store.key()?, session.process()) else { return Ok(None) };
        let mut open = homes(&self.store).flat_map(|home| home.open_sessions());
        let process = open.find(|it| key.session(&it.label.client_id) == id && it.process != old).map(|it| it.process);
        let start = Envelope { source: Some(StartSource::Resume), process, ..Envelope::bare(Event::SessionStart) };
        Ok(process.map(|_| start))
    }
}

fn lives(process: Option<(ProcessId, u32)>, session: &Session, now: Stamp) -> bool {
    let last = session.last_record_at();
    let seen = process.and_then(|(process, boot)| is_alive(process, boot));
    seen.unwrap_or_else(|| last.boot == now.boot && now.awake_since(last) < UNSEEN_FOR)
}

/// Returns the session's presence, or `None` if the journal already says the same.
fn new_presence(session: &Session, open: Option<&OpenSession>, now: Stamp) -> Option<Presence> {
    // With no record that can be read, there is neither a process nor a time to go by.
    if !session.is_open() || session.last_record_at() == Stamp::default() {
        return None;
    }
    let alive = lives(session.process(), session, now);
    let known = session.presence();
    let known_activity = known.and_then(|presence| presence.activity);
    let activity = open.and_then(|it| it.activity);
    let changed_at = open.and_then(|it| it.changed_at).filter(|_| alive && activity.is_some());
    let is_same_episode = changed_at.is_none_or(|wall| known.is_some_and(|presence| presence.since.wall == wall));
    let since = changed_at.map_or(now, |wall| session.last_record_at().carried_to(wall, now));
    let reports_interrupts = open.is_some_and(|it| it.reports_interrupts);
    let presence = Presence { alive, activity, since, reports_interrupts };
    (!alive || activity != known_activity || !is_same_episode).then_some(presence)
}

fn dead_verifier(session: &Session, now: Stamp) -> Option<Verifier> {
    let (process, boot) = session.verifier()?;
    (!lives(process.map(|process| (process, boot)), session, now)).then_some(Verifier { process, alive: false })
}

fn dead_run(session: &Session, now: Stamp) -> Option<Run> {
    let (process, boot) = session.supervision.supervisor()?;
    (!lives(process.map(|process| (process, boot)), session, now)).then(|| Run { process, ..Run::default() })
}

impl SessionReader {
    /// Reads the session and journals what was observed. If the disk takes no writes, the view is still correct.
    pub fn read_and_record(&self, journal_reader: &mut JournalReader) -> io::Result<SessionView> {
        let view = self.read(journal_reader)?;
        if view.observed.is_empty() {
            return Ok(view);
        }
        if let Err(error) = view.observed.iter().try_for_each(|body| self.store.append(view.id, body.clone())) {
            log_fault(&self.store, "cannot write to the journal", Some(error.kind()));
        }
        self.read(journal_reader)
    }
}
