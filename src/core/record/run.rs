//! What `donewatch run` and `donewatch nudge` did with a session.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::envelope::ErrorClass;
use super::is_default;
use super::model::Model;
use super::presence::ProcessId;
use super::stamp::Millis;

/// Records that a run took charge of the session, released it, or was found dead.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub process: Option<ProcessId>,
    pub alive: bool,
    /// The client's name, as in `Envelope::client`.
    #[serde(skip_serializing_if = "is_default")]
    pub client: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub batch: Option<String>,
    /// Who reports the run's outcome, in place of the session's own alert. A run that is found dead has no reporter.
    #[serde(skip_serializing_if = "is_default")]
    pub reporter: Option<Reporter>,
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<Model>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reporter {
    Batch,
    /// A board worker, which also updates the task on the board.
    BoardWorker,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Intervention {
    /// The run waits to retry after an API error. The record is written when the wait begins.
    Retry {
        after: ErrorClass,
        wait_ms: Millis,
    },
    /// The run waits because another run hit a rate limit.
    Pause {
        wait_ms: Millis,
    },
    Nudge,
    /// A later run resumed the unfinished task.
    Restart,
    Halt(Halt),
}

/// Why the work was ended early.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    Silent,
    Tool,
    Background,
    Deadline,
    Signal,
    /// The client stopped by itself, as at `--max-turns`.
    Limit,
}

impl fmt::Display for Intervention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Retry { after, wait_ms } => write!(f, "retry in {} after {}", span(wait_ms), <&str>::from(after)),
            Self::Pause { wait_ms } => write!(f, "pause of {} for another run's rate limit", span(wait_ms)),
            Self::Nudge => f.write_str("nudge"),
            Self::Restart => f.write_str("resumed"),
            Self::Halt(Halt::Silent) => f.write_str("ended, since it was silent for too long"),
            Self::Halt(Halt::Tool) => f.write_str("ended, since a tool ran for too long"),
            Self::Halt(Halt::Background) => f.write_str("ended, since background work ran for too long"),
            Self::Halt(Halt::Deadline) => f.write_str("ended at the deadline"),
            Self::Halt(Halt::Signal) => f.write_str("ended by a signal"),
            Self::Halt(Halt::Limit) => f.write_str("cut short by the client, as at --max-turns"),
        }
    }
}

impl Intervention {
    /// Says what happened, for a person. Programs read the shorter `Display` text in JSON.
    pub fn sentence(self) -> String {
        match self {
            Self::Retry { after, wait_ms } => {
                format!("the API failed with {}, so the task is retried in {}", <&str>::from(after), span(wait_ms))
            }
            Self::Pause { wait_ms } => format!("another run hit a rate limit, so this one waits {}", span(wait_ms)),
            Self::Nudge => "the work is not done, so the agent gets another try".into(),
            Self::Restart => "the unfinished task runs again".into(),
            Self::Halt(_) => format!("the session was {self}"),
        }
    }
}

fn span(wait: Millis) -> impl fmt::Display {
    let rounded = if wait < 1_000 { wait } else { wait.saturating_add(500) / 1_000 * 1_000 };
    humantime::format_duration(Duration::from_millis(rounded.unsigned_abs()))
}
