//! What a session remembers of the run that is, or was, in charge of it.

use serde::{Deserialize, Serialize};

use super::point::JournalPoint;
use super::status::Reason;
use crate::core::record::{Halt, Intervention, ProcessId, Reporter, Stamp};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Supervision {
    pub(super) name: Option<String>,
    pub(super) batch: Option<String>,
    pub reporter: Option<Reporter>,
    /// With the boot in which it ran.
    pub(super) supervisor: Option<(Option<ProcessId>, u32)>,
    pub(super) interventions: Vec<(Intervention, Stamp)>,
    /// Stands until a client takes up the session again.
    pub halted: Option<(Halt, JournalPoint)>,
}

impl Supervision {
    /// A session that was ended for taking too long stays stalled, so that a person hears of it.
    pub(super) fn halted_as_stalled(&self) -> Option<(Reason, JournalPoint)> {
        let (halt, point) = self.halted?;
        let reason = match halt {
            Halt::Silent => Reason::Silent,
            Halt::Tool => Reason::Tool,
            Halt::Background => Reason::Background,
            Halt::Deadline => Reason::Deadline,
            Halt::Signal | Halt::Limit => return None,
        };
        Some((reason, point))
    }

    /// `run --name`.
    pub fn run_name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// `run --batch`.
    pub fn batch(&self) -> Option<&str> {
        self.batch.as_deref()
    }

    /// The oldest first.
    pub fn interventions(&self) -> &[(Intervention, Stamp)] {
        &self.interventions
    }

    /// The run that is in charge and not known to be dead, with its boot.
    pub fn supervisor(&self) -> Option<(Option<ProcessId>, u32)> {
        self.supervisor
    }
}
