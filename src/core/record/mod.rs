//! The shared vocabulary: everything that a journal can hold.
//! These types are the stored format. Add optional fields; never rename or remove one.

mod delivery;
mod envelope;
mod id;
mod model;
mod outcome;
mod presence;
mod run;
mod stamp;
mod usage;

pub use delivery::{Delivery, DeliveryOutcome, SendError, Token};
pub use envelope::{Envelope, ErrorClass, Event, Notice, Prompt, StartSource, Target, Tasks, Tool, UsageLimit, Wakeup};
pub use id::{SessionId, Tag, sha256_hex};
pub use model::Model;
pub use outcome::{
    Binding, BindingProblem, CheckOutcome, CheckResult, Conclusion, DEFAULT_TASK, Doubt, Policy, TYPED_TASK, Verdict,
    Verifier,
};
pub use presence::{Activity, Presence, ProcessId};
pub use run::{Halt, Intervention, Reporter, Run};
use serde::{Deserialize, Serialize};
pub use stamp::{Millis, Stamp, millis};
pub use usage::{Consumption, Cost, Measure, SampleId, Signal, Usage, dollars};

pub const FORMAT_VERSION: u32 = 1;

/// One line of a journal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    #[serde(rename = "v")]
    pub version: u32,
    pub at: Stamp,
    pub body: Body,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    Event(Envelope),
    Presence(Presence),
    Binding(Binding),
    Verifier(Verifier),
    Verdict(Verdict),
    Run(Run),
    Intervention(Intervention),
    Delivery(Delivery),
    /// A person has acknowledged this episode.
    Ack(Token),
    /// A person has visited the session during this episode.
    Seen(Token),
    /// The user dropped the task with `done:none`.
    TaskDropped,
    /// An unchecked turn has changed files since the last work that passed.
    PassOutdated,
    Usage(Consumption),
    ContinuedFrom(Continuation),
    ContinuedIn(SessionId),
}

impl Record {
    pub fn new(at: Stamp, body: Body) -> Self {
        Self { version: FORMAT_VERSION, at, body }
    }
}

/// What a reader makes of one line.
#[derive(Debug, Clone, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "nearly every line is a record")]
pub enum Line {
    Record(Record),
    /// The line is cut short or garbled, so a record is lost here.
    Torn,
    /// Written in a format that this release does not know.
    UnknownVersion,
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What the new session takes over, besides the binding that follows this record.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Continuation {
    pub from: SessionId,
    /// How often the gate has blocked since the last typed prompt.
    pub blocks: u32,
    pub hears_prompts: bool,
    /// A prompt named a task whose binder never finished.
    pub owes_a_task: bool,
}
