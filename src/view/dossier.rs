//! All that is known of one session. `show` prints it, and `top` has it in its lower pane.

use std::collections::BTreeMap;

use serde::Serialize;

use super::checks::Detail;
use super::stretch::Stretch;
use super::text::plain;
use super::timeline::{Spell, Timeline};
use super::{Entry, grounds};
use crate::journal::Store;
use crate::record::{CheckResult, Millis, Stamp, Tool, Verdict};
use crate::state::{Reason, State};
use crate::survey::Sighting;
use crate::verify::{Checked, TaskFolder};

#[derive(Debug, Clone)]
pub struct Dossier {
    pub sighting: Sighting,
    pub spells: Vec<Spell>,
    pub last_hook: Option<(String, Millis)>,
    /// Those of the standing verdict.
    pub checks: Vec<Checked>,
}

impl Dossier {
    pub fn new(sighting: Sighting, timeline: Timeline, store: &Store) -> Self {
        // The journal has the results even where the task folder has lost the details.
        let bare = |result: &CheckResult| Checked {
            result: result.clone(),
            kind: String::new(),
            expected: String::new(),
            found: String::new(),
            output: None,
            notes: Vec::new(),
            diff: None,
        };
        let checks = |verdict: &Verdict| match TaskFolder::of(store, sighting.id).report(verdict) {
            Some(report) => report.checks,
            None => verdict.checks.iter().map(bare).collect(),
        };
        let last_hook = timeline.last_hook.as_ref().map(|(event, tool, at)| match tool {
            Some(tool) => (format!("{event} ({tool})"), *at),
            None => (event.to_string(), *at),
        });
        let checks = sighting.session.verdict().map(checks).unwrap_or_default();
        Self { spells: timeline.spells(&sighting), last_hook, checks, sighting }
    }

    pub fn stretch(&self) -> Stretch<'_> {
        Stretch::new(&self.spells, Millis::MIN, self.sighting.at.wall)
    }

    /// A line for a shell. None where the client has no trace of the session.
    pub fn resume_command(&self) -> Option<String> {
        let label = self.sighting.label.as_ref()?;
        // What cannot be shown as it is cannot be copied either.
        let quoted = |word: &str| shlex::try_quote(word).ok().filter(|it| plain(it) == *it).map(String::from);
        let resume = format!("claude --resume {}", quoted(&label.client_id).filter(|id| !id.starts_with('-'))?);
        Some(match label.folder.as_ref().and_then(|folder| quoted(folder.to_str()?)) {
            Some(folder) => format!("cd {folder} && {resume}"),
            None => resume,
        })
    }

    pub fn json(&self) -> impl Serialize {
        let stretch = self.stretch();
        let spell = |(spell, from, duration_ms)| {
            let Spell { state, reason, tool, .. } = Spell::clone(spell);
            SpellJson { from: Stamp::from_wall(from).rfc3339(), duration_ms, state, reason, tool }
        };
        Json {
            entry: Entry::with_checks(&self.sighting, self.checks.iter().map(Detail::from).collect()),
            row: self.sighting.status.row,
            rule: grounds::rule(&self.sighting.status),
            evidence: grounds::evidence(self),
            resume: self.resume_command(),
            time_ms: stretch.time_by_state(),
            timeline: stretch.parts().map(spell).collect(),
        }
    }
}

/// Programs depend on these fields: add, but never rename or remove.
#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    entry: Entry<'a, Detail<'a>>,
    row: u8,
    rule: &'static str,
    evidence: Vec<String>,
    resume: Option<String>,
    time_ms: BTreeMap<State, Millis>,
    timeline: Vec<SpellJson>,
}

#[derive(Serialize)]
struct SpellJson {
    from: String,
    duration_ms: Millis,
    state: State,
    reason: Option<Reason>,
    tool: Option<Tool>,
}
