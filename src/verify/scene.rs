//! What a check can look at and do.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};

use super::Contract;
use super::baseline::{Baseline, Observation, outputs_of};
use super::finding::require;
use super::outputs::{Output, find};
use super::runner::{Launch, Runner};
use super::tree::Change;
use crate::config::{CommandLine, StoredPath};
use crate::process::Stream;

const MAX_ANSWER: usize = 64 * 1024;

pub struct Scene<'a> {
    pub(super) contract: &'a Contract,
    pub(super) baseline: &'a Baseline,
    pub(super) observation: &'a Observation,
    pub runner: Runner<'a>,
    /// The outputs that the current check was given.
    pub(super) outputs_read: RefCell<Vec<PathBuf>>,
}

impl Scene<'_> {
    pub fn root(&self) -> &Path {
        self.runner.root
    }

    /// The files that differ from the baseline, among those that `is_wanted`.
    pub fn changes(&self, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<(&StoredPath, &Change)>> {
        let changes = self.observation.changes.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        Ok(changes.files.iter().filter(|(path, _)| is_wanted(path)).collect())
    }

    /// Files that a `scope` need not list: outputs named one by one, and a bound contract, whose edits have their own rule.
    pub fn declared_files(&self) -> Vec<PathBuf> {
        let contracts = self.contract.frozen.contracts.keys().filter(|_| self.baseline.is_of_a_session());
        let contracts = contracts.map(|task| format!(".donewatch/{task}.toml"));
        outputs_of(self.contract).into_iter().chain(contracts).map(|path| self.root().join(path)).collect()
    }

    /// At least one file. With `fresh`, only those written since the baseline.
    pub fn outputs(&self, written: &str, fresh: bool) -> Result<Vec<Output>> {
        let found = find(self.root(), written)?;
        require!(!found.is_empty() || !self.root().join(written).exists(), "{written} is not a regular file");
        require!(!found.is_empty(), "{written} does not exist");
        let mut outputs = Vec::new();
        for output in found {
            if !fresh || self.baseline.is_fresh(written, &output.path, self.observation, self.runner.has_run())? {
                outputs.push(output);
            }
        }
        require!(!outputs.is_empty(), "{written} is stale: it has not been written since the task began");
        self.outputs_read.borrow_mut().extend(outputs.iter().map(|output| output.path.clone()));
        Ok(outputs)
    }

    /// The standard output of a command that a check consults. Anything but exit 0 is an error.
    pub fn run(&self, line: &CommandLine, limit: Duration) -> Result<String> {
        let mut answer = Vec::new();
        let ran = self.runner.run(Launch::new(line, limit), &mut |stream, chunk| {
            if stream == Stream::Out && answer.len() <= MAX_ANSWER {
                answer.extend_from_slice(chunk);
            }
        })?;
        match ran.exit {
            Ok(0) => ensure!(answer.len() <= MAX_ANSWER, "`{line}` printed over 64 KiB: make it print only the answer"),
            Ok(code) => bail!("`{line}` exited {code}: {}", ran.tail),
            Err(cause) => bail!("`{line}` {cause}"),
        }
        Ok(String::from_utf8_lossy(&answer).into_owned())
    }
}
