//! Counts of a session's events, for its notes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::core::record::{Envelope, Event, Tool};
use crate::core::words::times;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct EventCounts {
    pub(super) failures_in_a_row: u32,
    #[serde(with = "super::pairs")]
    pub(super) denials: BTreeMap<Option<Tool>, u32>,
    pub(super) compactions: u32,
    prompts: u32,
    pub(super) subagent_errors: u32,
    pub torn_lines: u32,
}

impl EventCounts {
    pub fn count(&mut self, envelope: &Envelope, is_headless: bool) {
        match envelope.event {
            Event::PostToolUse => self.failures_in_a_row = 0,
            Event::PostToolUseFailure => self.failures_in_a_row += 1,
            // With nobody to ask, the request is refused at once.
            Event::PermissionRequest if is_headless => {
                *self.denials.entry(envelope.tool.clone()).or_default() += 1;
            }
            Event::UserPromptSubmit => self.prompts += 1,
            Event::PreCompact => self.compactions += 1,
            Event::StopFailure if envelope.agent.is_some() => self.subagent_errors += 1,
            _ => {}
        }
    }

    /// A host or a hook granted the request after all.
    pub(super) fn take_back_denial(&mut self, tool: &Option<Tool>) {
        self.denials.entry(tool.clone()).and_modify(|count| *count -= 1);
        self.denials.retain(|_, count| *count > 0);
    }

    pub fn prompts(&self) -> u32 {
        self.prompts
    }

    /// As in "Bash denied 4 times".
    pub fn denials(&self) -> impl Iterator<Item = String> {
        self.denials.iter().map(|(tool, count)| match tool {
            Some(tool) => format!("{tool} denied {}", times(*count)),
            None => format!("a tool denied {}", times(*count)),
        })
    }
}
