//! Things worth a remark that are never a state.

use std::collections::BTreeMap;

use super::session::{Session, Turn};
use crate::record::{Envelope, Event, Tool};

const REPEATED_FAILURES: u32 = 3;

#[derive(Debug, Clone, Default)]
pub(super) struct Tally {
    failures_in_a_row: u32,
    denials: BTreeMap<Option<Tool>, u32>,
    compactions: u32,
    prompts: u32,
    subagent_errors: u32,
    pub torn_lines: u32,
}

impl Tally {
    pub fn count(&mut self, envelope: &Envelope) {
        match envelope.event {
            Event::PostToolUse => self.failures_in_a_row = 0,
            Event::PostToolUseFailure => self.failures_in_a_row += 1,
            // Nobody is asked in an unattended session: the request is refused at once.
            Event::PermissionRequest if envelope.unattended => {
                *self.denials.entry(envelope.tool.clone()).or_default() += 1;
            }
            Event::UserPromptSubmit => self.prompts += 1,
            Event::PreCompact => self.compactions += 1,
            Event::StopFailure if envelope.agent.is_some() => self.subagent_errors += 1,
            _ => {}
        }
    }
}

pub fn times(count: u32) -> String {
    if count == 1 { "once".into() } else { format!("{count} times") }
}

impl Session {
    pub fn prompts(&self) -> u32 {
        self.tally.prompts
    }

    /// As in "Bash denied 4 times".
    pub fn denials(&self) -> impl Iterator<Item = String> {
        self.tally.denials.iter().map(|(tool, count)| match tool {
            Some(tool) => format!("{tool} denied {}", times(*count)),
            None => format!("a tool denied {}", times(*count)),
        })
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let Tally { failures_in_a_row: failures, compactions, subagent_errors, torn_lines, .. } = self.tally;
        let blocks = self.blocks();
        let unlisted = self.background.unlisted && self.turn == Turn::Stopped;
        let remarks = [
            self.budget_note(),
            (failures >= REPEATED_FAILURES).then(|| format!("{failures} tool calls failed in a row")),
            (compactions > 0).then(|| format!("compacted {}", times(compactions))),
            (subagent_errors > 0).then(|| format!("a subagent hit an API error {}", times(subagent_errors))),
            (blocks > 0).then(|| format!("the gate sent the work back {}", times(blocks))),
            unlisted.then(|| "the client did not list its background work".into()),
            (torn_lines > 0).then(|| format!("damaged journal lines skipped: {torn_lines}")),
            self.evidence.unreadable.then(|| "the journal has records of a newer donewatch: upgrade".into()),
        ];
        let observed = self.evidence.observed_notes.iter().cloned();
        self.denials().chain(observed).chain(remarks.into_iter().flatten()).chain(self.failed_deliveries()).collect()
    }
}
