//! `command`: runs a program, and passes if it exits 0.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Kind, Needs};
use crate::core::record::CheckOutcome;
use crate::storage::config::{CommandLine, Expression, TimeSpan};
use crate::verify::check::{CheckContext, CommandSpec, FrozenScripts, Judgement};
use crate::verify::contract::ReadFile;

const DEFAULT_TIMEOUT: TimeSpan = TimeSpan::seconds(600);

/// `output_matches` sees at least this much of a stream at once.
const WINDOW: usize = 1 << 20;

/// The check passes when a command exits 0 in time.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Command {
    /// The command: a line for `sh`, several lines that stop at the first failure, or a list of words that no shell reads.
    run: CommandLine,
    /// How long the command may take. Default: 10m.
    timeout: Option<TimeSpan>,
    /// The folder in which it runs. Default: the root.
    cwd: Option<String>,
    /// Variables to add to its environment.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// A regular expression that its standard output or standard error must match. `^` and `$` match at each line.
    output_matches: Option<Expression>,
    /// Commands with the same lock never run at once on this machine.
    lock: Option<String>,
    #[serde(skip)]
    scripts: FrozenScripts,
}

impl Kind for Command {
    fn prepare(&mut self, read: &mut ReadFile) -> Result<()> {
        self.scripts = FrozenScripts::of(&self.run, self.cwd.as_deref(), read);
        Ok(())
    }

    fn expected(&self) -> String {
        let output = self.output_matches.as_ref().map(|pattern| format!(" and prints {pattern}")).unwrap_or_default();
        format!("`{}` exits 0{output}", self.run)
    }

    fn judge(&self, context: &CheckContext) -> Result<Judgement> {
        self.scripts.require_intact(context.root())?;
        let launch = CommandSpec {
            cwd: self.cwd.as_deref().map(Path::new),
            env: self.env.iter().collect(),
            lock: self.lock.as_deref(),
            ..CommandSpec::new(&self.run, self.timeout())
        };
        let mut search =
            self.output_matches.as_ref().map(|pattern| Search { pattern, streams: Default::default(), found: false });
        let ran = context.runner.run(launch, &mut |stream, chunk| {
            search.iter_mut().for_each(|search| search.push(stream as usize, chunk));
        })?;
        let (outcome, found) = match (&ran.exit, search) {
            (Err(cause), _) => (CheckOutcome::Error, format!("it {cause}")),
            (Ok(0), Some(search)) if !search.has_matched() => {
                (CheckOutcome::Failed, format!("exit 0, but its output does not match {}", search.pattern))
            }
            (Ok(0), _) => (CheckOutcome::Passed, "exit 0".into()),
            (Ok(code), _) => (CheckOutcome::Failed, format!("exit {code}")),
        };
        Ok(Judgement {
            exit: ran.exit.ok(),
            tail: Some(ran.tail),
            digest: Some(ran.digest),
            ..Judgement::new(outcome, found)
        })
    }

    fn ask_only_if_it_works(&mut self) -> bool {
        true
    }

    fn needs(&self) -> Needs<'_> {
        let variables: String = self.env.iter().map(|(name, value)| format!("{name}={value} ")).collect();
        let folder = self.cwd.as_ref().map(|cwd| format!(" (in {cwd})")).unwrap_or_default();
        Needs {
            all_files: true,
            is_slow: true,
            command: Some(format!("{variables}{}{folder}", self.run)),
            programs: if self.env.contains_key("PATH") { Vec::new() } else { self.run.programs() },
            time_limit: self.timeout(),
            ..Needs::default()
        }
    }
}

impl Command {
    fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT).0
    }
}

/// Looks for a pattern in output of any length, in bounded memory.
struct Search<'a> {
    pattern: &'a Expression,
    streams: [Vec<u8>; 2],
    found: bool,
}

impl Search<'_> {
    fn push(&mut self, stream: usize, chunk: &[u8]) {
        let text = &mut self.streams[stream];
        text.extend_from_slice(chunk);
        if text.len() > 2 * WINDOW {
            // Cut at the ends of lines, so that `^` and `$` match nowhere else.
            let line_start = |before: usize| text[..before].iter().rposition(|byte| *byte == b'\n').map(|end| end + 1);
            self.found |= matches(self.pattern, &text[..line_start(text.len()).unwrap_or(text.len())]);
            text.drain(..line_start(WINDOW).filter(|start| *start > WINDOW / 2).unwrap_or(WINDOW));
        }
    }

    fn has_matched(&self) -> bool {
        self.found || self.streams.iter().any(|text| matches(self.pattern, text))
    }
}

/// Matches the pattern against the text, ignoring its colour codes.
fn matches(pattern: &Expression, text: &[u8]) -> bool {
    pattern.0.is_match(&anstream::adapter::strip_bytes(text).into_vec())
}
