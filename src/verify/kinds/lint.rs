//! `lint`: a linter or a type checker finds nothing new.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Kind, Needs};
use crate::platform::resolve;
use crate::storage::config::{CommandLine, TimeSpan};
use crate::verify::check::{CheckContext, FrozenScripts, Judgement};
use crate::verify::contract::ReadFile;
use crate::verify::lint::{Linter, REWRITING, Tool};

const DEFAULT_TIMEOUT: TimeSpan = TimeSpan::seconds(600);
/// The most runs that one verdict takes: on the current files, on the baseline, and with and without new suppressions.
const RUNS: u32 = 4;

/// The check passes when a linter or a type checker finds nothing that it did not find before the work.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lint {
    /// The linter or type checker to run.
    pub tool: Option<Tool>,
    /// The command that calls the tool. With no `tool`, it may be any command that prints `FILE:LINE: MESSAGE`. Default: the call in the project's `lint` or `typecheck` script, else the usual one.
    pub run: Option<CommandLine>,
    /// The folder in which it runs. Default: the root.
    pub cwd: Option<String>,
    /// How long each run may take. Default: 10m.
    pub timeout: Option<TimeSpan>,
    #[serde(skip)]
    pub scripts: FrozenScripts,
}

impl Lint {
    pub fn linter(&self, root: &Path) -> Linter<'_> {
        let folder = resolve(root, Path::new(self.cwd.as_deref().unwrap_or_default())).components().collect();
        Linter { tool: self.tool, run: self.run.as_ref(), folder, limit: self.timeout.unwrap_or(DEFAULT_TIMEOUT).0 }
    }

    fn name(&self) -> String {
        self.run
            .as_ref()
            .map(ToString::to_string)
            .or(self.tool.map(|tool| tool.description().call.into()))
            .unwrap_or_default()
    }
}

impl Kind for Lint {
    fn prepare(&mut self, read: &mut ReadFile) -> Result<()> {
        ensure!(self.tool.is_some() || self.run.is_some(), "the check needs a `tool`, or a command as `run`");
        if let Some(flag) = self.run.iter().flat_map(CommandLine::words).find(|word| REWRITING.contains(&word.as_str()))
        {
            bail!("`{flag}` would rewrite the files: leave it out");
        }
        self.scripts =
            self.run.as_ref().map(|run| FrozenScripts::of(run, self.cwd.as_deref(), read)).unwrap_or_default();
        Ok(())
    }

    fn expected(&self) -> String {
        format!("`{}` finds nothing new", self.name())
    }

    fn judge(&self, context: &CheckContext) -> Result<Judgement> {
        self.scripts.require_intact(context.root())?;
        self.linter(context.root()).judge(context)
    }

    fn needs(&self) -> Needs<'_> {
        Needs {
            old_files: true,
            all_files: true,
            is_slow: true,
            confinement: true,
            command: Some(self.name() + &self.cwd.as_ref().map(|cwd| format!(" (in {cwd})")).unwrap_or_default()),
            time_limit: self.timeout.unwrap_or(DEFAULT_TIMEOUT).0.saturating_mul(RUNS),
            ..Needs::default()
        }
    }
}
