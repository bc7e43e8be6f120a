//! What a session remembers of the run that is, or was, in charge of it.

use super::session::{End, Session, Turn};
use super::{Mark, Reason};
use crate::record::{Halt, Intervention, ProcessId, Run, Stamp};

#[derive(Debug, Clone, Default)]
pub(super) struct Supervision {
    name: Option<String>,
    batch: Option<String>,
    /// With the boot in which it ran.
    supervisor: Option<(Option<ProcessId>, u32)>,
    interventions: Vec<(Intervention, Stamp)>,
    /// Stands until a client takes up the session again.
    pub halted: Option<(Halt, Mark)>,
}

impl Session {
    pub(super) fn on_run(&mut self, run: &Run) {
        let supervision = &mut self.supervision;
        supervision.name = run.name.clone().or(supervision.name.take());
        supervision.batch = run.batch.clone().or(supervision.batch.take());
        if run.alive {
            supervision.supervisor = Some((run.process, self.head.at.boot));
        } else if supervision.supervisor.take_if(|(process, _)| *process == run.process).is_some() {
            // A client does not outlive its run, even one that never fired a hook.
            self.end.get_or_insert(End::Died(self.head));
        }
    }

    pub(super) fn on_intervention(&mut self, intervention: Intervention) {
        self.supervision.interventions.push((intervention, self.head.at));
        let Intervention::Halt(halt) = intervention else { return };
        if matches!(self.turn, Turn::Running | Turn::Stopped) {
            self.set_turn(Turn::Cut, self.head);
        }
        if halt != Halt::Limit {
            self.supervision.halted = Some((halt, self.head));
            self.evidence.void(self.head);
        }
    }

    /// A session that was ended for taking too long stays stalled, so that a person hears of it.
    pub(super) fn halted_as_stalled(&self) -> Option<(Reason, Mark)> {
        let (halt, mark) = self.supervision.halted?;
        let reason = match halt {
            Halt::Silent => Reason::Silent,
            Halt::Tool => Reason::Tool,
            Halt::Background => Reason::Background,
            Halt::Deadline => Reason::Deadline,
            Halt::Signal | Halt::Limit => return None,
        };
        Some((reason, mark))
    }

    /// `run --name`.
    pub fn run_name(&self) -> Option<&str> {
        self.supervision.name.as_deref()
    }

    /// `run --batch`.
    pub fn batch(&self) -> Option<&str> {
        self.supervision.batch.as_deref()
    }

    /// The oldest first.
    pub fn interventions(&self) -> &[(Intervention, Stamp)] {
        &self.supervision.interventions
    }

    /// The run that is in charge and not known to be dead, with its boot.
    pub fn supervisor(&self) -> Option<(Option<ProcessId>, u32)> {
        self.supervision.supervisor
    }

    /// While it is, no state is the last word: the run may yet retry, nudge or check again.
    pub fn is_supervised(&self) -> bool {
        self.supervision.supervisor.is_some()
    }

    /// A client has it open, or a run may start one.
    pub fn is_live(&self) -> bool {
        self.is_open() || self.is_supervised()
    }
}
