//! Looks for crashes, lost events and clock changes in the open sessions and those of the last day.

use std::collections::BTreeSet;

use crate::clients::{Client, Component, Diagnosis, Setup, homes};
use crate::core::record::{Body, Delivery, Intervention, Line, Millis, SessionId, Stamp};
use crate::core::state::Reason;
use crate::core::words::listed_if_any;
use crate::observe::sessions::{SessionReader, SessionView};
use crate::platform::{modified_at, now};
use crate::storage::journal::{JournalReader, Store};
use crate::view::{age, plain};

const SESSIONS: Component = Component("sessions");

pub const RECENT: Millis = 24 * 60 * 60_000;

/// The wall clock and awake time normally drift apart by less than this between two records. More counts as a jump.
const JUMP: Millis = 60_000;

#[derive(Default)]
pub struct History {
    pub views: Vec<SessionView>,
    pub deliveries: Vec<(Delivery, Stamp)>,
    pub unknown: BTreeSet<&'static str>,
    unreadable: BTreeSet<SessionId>,
    torn: BTreeSet<SessionId>,
    of_newer_version: BTreeSet<SessionId>,
    lost_verifier: BTreeSet<SessionId>,
    of_a_run: BTreeSet<SessionId>,
    /// The sessions whose run last recorded that it would try again.
    promised_a_retry: BTreeSet<SessionId>,
    /// The most that the wall clock has gained on awake time, and the most that it has lost.
    gained: Millis,
    lost: Millis,
}

impl History {
    pub fn read(reader: &SessionReader) -> Self {
        let (store, now) = (&reader.store, now());
        let is_recent = |id: &_| store.journal(*id).metadata().is_ok_and(|file| now.wall - modified_at(&file) < RECENT);
        let recent = store.all_sessions().unwrap_or_default().into_iter().filter(is_recent);
        let mut history = Self::default();
        for id in recent.chain(store.index().open_sessions().unwrap_or_default()).collect::<BTreeSet<_>>() {
            history.add(reader, id);
        }
        history
    }

    fn add(&mut self, reader: &SessionReader, id: SessionId) {
        let (mut journal_reader, mut last) = (JournalReader::new(id), None);
        let looked = reader.read_with(&mut journal_reader, |line, _| match line {
            Line::Torn => _ = self.torn.insert(id),
            Line::UnknownVersion => _ = self.of_newer_version.insert(id),
            Line::Record(record) => {
                self.compare_clocks(last.replace(record.at), record.at);
                self.note(id, &record.body, record.at);
            }
        });
        let Ok(view) = looked else {
            self.unreadable.insert(id);
            return;
        };
        self.compare_clocks(last, view.at);
        view.observed.iter().for_each(|body| self.note(id, body, view.at));
        self.torn.extend(journal_reader.ends_torn().then_some(id));
        self.views.push(view);
    }

    fn note(&mut self, id: SessionId, body: &Body, at: Stamp) {
        match body {
            Body::Delivery(delivery) => self.deliveries.push((delivery.clone(), at)),
            Body::Verifier(verifier) if !verifier.alive => _ = self.lost_verifier.insert(id),
            Body::Run(_) => _ = self.of_a_run.insert(id),
            Body::Intervention(Intervention::Retry { .. } | Intervention::Pause { .. }) => {
                _ = self.promised_a_retry.insert(id)
            }
            Body::Intervention(_) => _ = self.promised_a_retry.remove(&id),
            Body::Event(envelope) => {
                self.promised_a_retry.remove(&id);
                self.unknown.extend(envelope.unknown_part());
            }
            _ => {}
        }
    }

    fn compare_clocks(&mut self, earlier: Option<Stamp>, later: Stamp) {
        let offset = |stamp: Stamp| stamp.wall.saturating_sub(stamp.awake);
        let gain = earlier.filter(|it| it.boot == later.boot).map_or(0, |it| offset(later).saturating_sub(offset(it)));
        (self.gained, self.lost) = (self.gained.max(gain), self.lost.max(gain.saturating_neg()));
    }

    pub fn open(&self) -> impl Iterator<Item = &SessionView> {
        self.views.iter().filter(|it| it.session.is_known() && it.session.is_live())
    }

    fn having(&self, test: impl Fn(&SessionView) -> bool) -> BTreeSet<SessionId> {
        self.views.iter().filter(|it| test(it)).map(|it| it.id).collect()
    }

    pub fn examine(&self) -> Vec<Diagnosis> {
        let has_crashed = |it: &SessionView| it.status.reason == Some(Reason::Crashed);
        let is_of_this_boot = |it: &SessionView| it.session.process().is_none_or(|(_, boot)| boot == it.at.boot);
        let unjudged =
            self.having(|it| self.lost_verifier.contains(&it.id) && it.status.reason == Some(Reason::CheckError));
        let rebooted = self.having(|it| has_crashed(it) && !is_of_this_boot(it));
        let killed = self.having(|it| has_crashed(it) && is_of_this_boot(it));
        let (mut killed_runs, killed): (BTreeSet<_>, _) = killed.into_iter().partition(|id| self.of_a_run.contains(id));
        killed_runs.extend(self.having(|it| self.promised_a_retry.contains(&it.id) && !it.session.is_supervised()));
        let resume = "`donewatch show SESSION` gives the command to resume";
        let mishaps = [
            (&self.unreadable, "the journal cannot be read", "make the state folder and its files yours"),
            (
                &self.torn,
                "the journal has damaged or lost lines, which are skipped",
                "no fix is needed: the checks run again after the next turn",
            ),
            (&self.of_newer_version, "a newer donewatch wrote to the journal", "upgrade this donewatch"),
            (&unjudged, "the checks were killed before they finished", "run `donewatch verify --session SESSION`"),
            (&rebooted, "the machine restarted in the middle of the work", resume),
            (&killed, "the client's process died in the middle of the work", resume),
            (&killed_runs, "`donewatch run`, or its client, was killed", "run the same command again"),
        ];
        let mut findings = vec![SESSIONS.ok(format!("{} open", self.open().count()))];
        findings.extend(mishaps.into_iter().filter_map(|(ids, what, fix)| {
            Some(SESSIONS.warning(format!("{what}: {}", listed_if_any(ids.iter().map(|id| id.short()))?), fix))
        }));
        if self.lost > JUMP {
            let found = format!(
                "the clock was set back by {}, so the times shown are off, though the states are right",
                age(self.lost)
            );
            findings.push(SESSIONS.warning(found, "check the machine's time service"));
        }
        if self.gained > JUMP {
            let span = age(self.gained);
            findings.push(SESSIONS.ok(format!(
                "the machine slept, or its clock jumped ahead, by {span}, which does not count towards a stall"
            )));
        }
        findings
    }
}

/// Warns of open sessions for which no event is stored.
/// This catches causes that no settings file shows, such as an organisation's ban on hooks.
pub fn unheard(reader: &SessionReader, client: &dyn Client, setup: &Setup) -> Option<Diagnosis> {
    let key = reader.store.key().ok()?;
    let is_heard = |id: &str| key.as_ref().is_some_and(|key| reader.store.journal(key.session(id)).exists());
    let open = client
        .sessions()
        .open_sessions(&client.folder()?)
        .into_iter()
        .filter(|it| setup.hears_starts && it.activity.is_some());
    let silent = open.filter(|it| !is_heard(&it.label.client_id)).map(|it| it.process.pid);
    Some(SESSIONS.warning(
        format!(
            "no event is stored for the client with pid {}: it began before the hook was there, the state folder or \
             its key was deleted since, or its hooks are off",
            listed_if_any(silent)?
        ),
        "send it a prompt. If it is still not listed, look at its `/hooks`, at `--bare` and at managed settings",
    ))
}

const DRIFT: Component = Component("drift");
const FIX: &str = "upgrade donewatch. Until then, a state may be less exact";

pub fn examine(store: &Store, history: &History) -> Vec<Diagnosis> {
    let open = homes(store).flat_map(|home| home.open_sessions());
    let statuses: BTreeSet<_> = open.filter_map(|it| Some(format!("\"{:.40}\"", plain(&it.unknown_status?)))).collect();
    let has_no_file = |it: &&SessionView| it.session.is_open() && it.session.process().is_some() && it.label.is_none();
    let without_file = history.open().filter(has_no_file).map(|it| it.id.short());
    let found = [
        listed_if_any(&history.unknown)
            .map(|it| format!("the client sent something that donewatch does not know: {it}")),
        listed_if_any(statuses).map(|it| format!("the client shows a status that donewatch does not know: {it}")),
        listed_if_any(without_file).map(|it| {
            format!("these sessions have no readable status file, so donewatch notices an answered dialog late: {it}")
        }),
    ];
    found.into_iter().flatten().map(|found| DRIFT.warning(found, FIX)).collect()
}
