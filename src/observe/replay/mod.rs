//! Plays a recorded file through the same normalizer and classifier as live events. It stores nothing.

mod export;
mod line;
mod reader;

use std::collections::BTreeMap;
use std::fmt;

pub use export::export;
pub use line::parse_time;
use line::{Expectation, Fact};
pub use reader::{Action, Step, StepReader};

use crate::clients::{DEFAULT_CLIENT, Label};
use crate::core::record::{Line, Millis, Stamp};
use crate::core::state::{Leases, Session, Status, classify, fold};
use crate::observe::sessions::SessionView;
use crate::storage::journal::Key;

/// An example replay file, with seven sessions in seven states.
pub const EXAMPLE: &str = include_str!("../../../fixtures/seven-sessions.jsonl");

pub struct Replay {
    pub leases: Leases,
    /// The turn's lease as the caller gave it, which overrides the file's.
    lease: Option<Millis>,
    /// Steps after this time are ignored.
    until: Option<Millis>,
    latest: Option<Millis>,
    sessions: BTreeMap<String, Session>,
}

/// An `expect` line that did not hold.
pub struct Miss {
    line: u64,
    session: String,
    expected: Expectation,
    found: Option<Status>,
}

impl Replay {
    pub fn new(lease: Option<Millis>, until: Option<Millis>) -> Self {
        let default = Leases::default();
        Self {
            leases: Leases { turn: lease.unwrap_or(default.turn), ..default },
            lease,
            until,
            latest: None,
            sessions: BTreeMap::new(),
        }
    }

    pub fn play(&mut self, step: Step) -> Option<Miss> {
        if self.until.is_some_and(|until| step.at.wall > until) {
            return None;
        }
        self.latest = self.latest.max(Some(step.at.wall));
        match step.action {
            Action::Append(records) => {
                for record in records {
                    fold::apply_record(self.sessions.entry(step.session.clone()).or_default(), &record);
                }
                None
            }
            Action::Note(fact) => {
                let session = self.sessions.entry(step.session).or_default();
                match fact {
                    Fact::Record(record) => fold::apply_record(session, &record),
                    Fact::Torn => fold::apply(session, &Line::Torn),
                    Fact::UnknownVersion => fold::apply(session, &Line::UnknownVersion),
                    Fact::ContractChanged(changed) => session.observe_contract(changed),
                    Fact::Doubt(doubt) => session.observe_doubt(Some(doubt), Vec::new()),
                    Fact::Leases(turn, background) => {
                        self.leases = Leases { turn: self.lease.unwrap_or(turn), background }
                    }
                }
                None
            }
            Action::Expect(expected) => {
                let found = self
                    .sessions
                    .get(&step.session)
                    .map(|session| classify(Key::BLANK.session(&step.session), session, step.at, self.leases));
                let is_met = found.as_ref().is_some_and(|status| expected.is_met_by(status));
                (!is_met).then_some(Miss { line: step.line, session: step.session, expected, found })
            }
        }
    }

    pub fn finish(self) -> Vec<SessionView> {
        let now = Stamp::from_wall(self.until.or(self.latest).unwrap_or_default());
        self.sessions.into_iter().map(|(name, session)| view_of(name, session, now, self.leases)).collect()
    }
}

/// Builds the view of a replayed session, labelled with its name in the file.
pub fn view_of(name: String, session: Session, now: Stamp, leases: Leases) -> SessionView {
    let id = Key::BLANK.session(&name);
    let label =
        Some(Label { client: DEFAULT_CLIENT.facts().name, project: name.clone(), client_id: name, ..Label::default() });
    SessionView { label, ..SessionView::new(id, session, now, leases) }
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let found = self.found.as_ref().map_or_else(|| "no such session".into(), Status::name);
        write!(f, "line {}: expected {} to be {}, found {found}", self.line, self.session, self.expected)
    }
}
