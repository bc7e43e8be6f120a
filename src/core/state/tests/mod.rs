//! The fold and the classifier, on journals that are written by hand or at random.

mod dialogs;
mod endings;
mod episodes;
mod modes;
mod presence;
mod properties;
mod rows;
mod usage;
mod verdicts;

pub use properties::for_random_journals;

use super::classify::{Leases, classify};
use super::fold;
use super::session::Session;
use super::status::Status;
use crate::core::record::{
    Activity, Binding, Body, CheckOutcome, CheckResult, Envelope, Event, Line, Millis, Notice, Presence, Record,
    SessionId, Stamp, Tag, Tasks, Verdict,
};

const SECOND: Millis = 1_000;
const MINUTE: Millis = 60 * SECOND;
const HOUR: Millis = 60 * MINUTE;

const SHELL: Tasks = Tasks { shell: 1, server: 0, subagent: 0, monitor: 0, teammate: 0, other: 0 };
const SUBAGENT: Tasks = Tasks { shell: 0, server: 0, subagent: 1, monitor: 0, teammate: 0, other: 0 };

const ASKS: &str = "waiting_human/permission";
const VERIFIED: &str = "complete/verified";

/// A session with a clock. Each record takes a second.
#[derive(Clone)]
struct Story {
    session: Session,
    now: Stamp,
}

fn task(name: &str) -> Binding {
    Binding { task: Some(name.into()), ..Binding::default() }
}

fn checks(outcomes: &[CheckOutcome]) -> Vec<CheckResult> {
    let check = |(index, &result)| CheckResult {
        name: format!("check {index}"),
        result,
        exit: None,
        at: None,
        duration_ms: None,
        digest: None,
        doubt: None,
    };
    outcomes.iter().enumerate().map(check).collect()
}

fn stop_with(tasks: Tasks) -> Envelope {
    Envelope { tasks: Some(tasks), wakeups: Some(Vec::new()), ..Envelope::bare(Event::Stop) }
}

fn call(event: Event, tool: &str) -> Envelope {
    Envelope { tool: Some(tool.to_owned().into()), ..Envelope::bare(event) }
}

fn notice(notice: Notice) -> Envelope {
    Envelope { notice: Some(notice), ..Envelope::bare(Event::Notification) }
}

fn by_subagent(envelope: Envelope) -> Envelope {
    Envelope { agent: Some(Tag(1)), ..envelope }
}

fn asking() -> Story {
    Story::prompted().event(call(Event::PreToolUse, "Bash")).event(call(Event::PermissionRequest, "Bash"))
}

fn complete() -> Story {
    Story::bound().stop().judged(&[CheckOutcome::Passed]).is("complete/verified")
}

/// Makes a judged session with no prompt hook, where the binding follows the Stop.
fn judged_unprompted(outcome: CheckOutcome) -> Story {
    Story::new().stop().record(Body::Binding(task("export"))).judged(&[outcome])
}

impl Story {
    fn new() -> Self {
        Self { session: Session::default(), now: Stamp { wall: 1_800_000_000_000, boot: 7, awake: HOUR } }
    }

    fn prompted() -> Self {
        Self::new().on(Event::UserPromptSubmit)
    }

    fn bound() -> Self {
        Self::prompted().record(Body::Binding(task("export")))
    }

    fn line(mut self, line: &Line) -> Self {
        fold::apply(&mut self.session, line);
        self.after(SECOND)
    }

    fn record(self, body: Body) -> Self {
        let record = Record::new(self.now, body);
        self.line(&Line::Record(record))
    }

    fn event(self, envelope: Envelope) -> Self {
        self.record(Body::Event(envelope))
    }

    fn on(self, event: Event) -> Self {
        self.event(Envelope::bare(event))
    }

    fn stop(self) -> Self {
        self.event(stop_with(Tasks::default()))
    }

    fn presence(self, alive: bool, activity: Option<Activity>) -> Self {
        let since = self.now;
        self.record(Body::Presence(Presence { alive, activity, since, ..Presence::default() }))
    }

    fn shows(self, activity: Activity) -> Self {
        self.presence(true, Some(activity))
    }

    fn dies(self) -> Self {
        self.presence(false, None)
    }

    fn verdict(self, verdict: Verdict) -> Self {
        let follows = self.session.lines();
        self.record(Body::Verdict(Verdict { follows, ..verdict }))
    }

    fn judged(self, outcomes: &[CheckOutcome]) -> Self {
        self.verdict(Verdict { checks: checks(outcomes), ..Verdict::default() })
    }

    fn after(self, span: Millis) -> Self {
        Self { now: self.now.plus(span), ..self }
    }

    /// Sets the clock to 0.1 s after the last record, while the status file and the hook may still race.
    fn at_once(self) -> Self {
        self.after(100 - SECOND)
    }

    /// Only the wall clock moves, as in sleep.
    fn clock_jumps(self, span: Millis) -> Self {
        Self { now: Stamp { wall: self.now.wall.saturating_add(span), ..self.now }, ..self }
    }

    fn status(&self) -> Status {
        classify(SessionId(1), &self.session, self.now, Leases::default())
    }

    #[track_caller]
    fn is(self, name: &str) -> Self {
        assert_eq!(self.status().name(), name);
        self
    }
}
