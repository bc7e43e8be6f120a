//! What a check can look at and do.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};

use super::command_runner::{CommandRunner, CommandSpec};
use super::judgement::{Doubted, Printed};
use crate::core::record::{Doubt, sha256_hex};
use crate::platform::Stream;
use crate::storage::config::{CommandLine, StoredPath};
use crate::verify::check::require;
use crate::work::author::Author;
use crate::work::baseline::{Baseline, CheckedFolder, Observation, Output, find};
use crate::work::tree::Change;

const MAX_ANSWER: usize = 64 * 1024;

/// How much benefit of the doubt the work is given. A check passes only if it passes with no leniency.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Leniency {
    #[default]
    None,
    /// A file that could be another session's is attributed in whichever way helps this session.
    SharedFiles,
    /// As `SharedFiles`, and an untracked file is excused too, since the checks themselves may have written it.
    UntrackedFiles,
}

pub struct CheckContext<'a> {
    /// The files that a `scope` need not list: outputs that are named without a glob, and the bound contract, whose
    /// edits have their own rule.
    pub declared_files: Vec<PathBuf>,
    pub place: &'a CheckedFolder,
    pub baseline: &'a Baseline,
    pub observation: &'a Observation,
    pub runner: CommandRunner<'a>,
    /// Returns whether the agent edited the file with a tool call that names it.
    pub is_named: Box<dyn Fn(&Path) -> bool + 'a>,
    /// The scopes of the contract's own `tests` checks, in order.
    pub test_scopes: Vec<TestScope>,
    /// The packages whose own contracts run their tests in this verdict.
    pub tested_packages: Vec<PathBuf>,
    /// Whether the contract belongs to a package, and applies to a session that began elsewhere.
    pub is_of_a_package: bool,
    /// Whether the agent edited, by name, a file that is not among the changes, such as one that git ignores.
    pub has_edited_unseen_files: bool,
    pub leniency: Cell<Leniency>,
    /// The outputs that the current check was given.
    pub outputs_read: RefCell<Vec<PathBuf>>,
}

impl CheckContext<'_> {
    pub fn root(&self) -> &Path {
        self.runner.root
    }

    /// Lists the wanted files that differ from the baseline. Other sessions' changes are left out.
    pub fn changes(&self, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<(&StoredPath, &Change)>> {
        self.baseline.require_known_start()?;
        let changes = self.observation.changes.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        Ok(changes.files.iter().filter(|(path, it)| it.author() != Author::Neighbour && is_wanted(path)).collect())
    }

    /// Returns a digest of the changes, leaving out Markdown, reStructuredText and files that the checks rewrite.
    pub fn digest_of_the_code(&self) -> String {
        let is_prose =
            |path: &Path| path.extension().is_some_and(|ending| ["md", "rst"].iter().any(|prose| ending == *prose));
        let files =
            self.observation.files().filter(|(path, change)| !change.clues.is_rewritten_by_checks && !is_prose(path));
        sha256_hex(serde_json::json!(Vec::from_iter(files.map(|(path, change)| (path, &change.now)))).to_string())
    }

    /// Lists the wanted changes that count against the work.
    pub fn blamed(&self, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<(&StoredPath, &Change)>> {
        Ok(self.changes(is_wanted)?.into_iter().filter(|(path, change)| self.blames(path, change)).collect())
    }

    pub fn blames(&self, path: &Path, change: &Change) -> bool {
        let is_excused = match self.leniency.get() {
            Leniency::None => false,
            Leniency::UntrackedFiles if change.is_untracked && !(self.is_named)(path) => true,
            _ => change.author() == Author::Either,
        };
        !is_excused && change.author() != Author::Checks
    }

    pub fn credits(&self, change: &Change) -> bool {
        change.author() == Author::Session
            || (change.author() == Author::Either && self.leniency.get() > Leniency::None)
    }

    /// Whether some change is another session's, or may be.
    pub fn has_neighbours(&self) -> bool {
        self.observation.files().any(|(_, change)| matches!(change.author(), Author::Either | Author::Neighbour))
    }

    /// Finds the files that the path or glob `written` matches, and fails the check if there are none.
    /// With `fresh`, only files written since the baseline count.
    pub fn outputs(&self, written: &str, fresh: bool) -> Result<Vec<Output>> {
        let found = find(self.root(), written)?;
        require!(!found.is_empty() || !self.root().join(written).exists(), "{written} is not a regular file");
        require!(!found.is_empty(), "{written} does not exist");
        let (mut outputs, mut is_anothers) = (Vec::new(), false);
        for output in found {
            let is_fresh = || self.baseline.is_fresh(written, &output.path, self.observation, self.runner.has_run());
            match self.observation.author_of_output(&output.path) {
                _ if !fresh => outputs.push(output),
                Author::Neighbour => is_anothers = true,
                Author::Person => {}
                Author::Either => {
                    bail!(Doubted(Doubt::SharedTree, format!("{} may be another session's", output.name)))
                }
                _ => outputs.extend(is_fresh()?.then_some(output)),
            }
        }
        require!(!outputs.is_empty() || !is_anothers, "{written} was written by another session");
        require!(!outputs.is_empty(), "{written} is stale: it was not written during this task");
        self.outputs_read.borrow_mut().extend(outputs.iter().map(|output| output.path.clone()));
        Ok(outputs)
    }

    /// Runs a command that a check consults, and returns its standard output. Anything but exit 0 is an error.
    pub fn run(&self, line: &CommandLine, limit: Duration) -> Result<String> {
        let mut answer = Vec::new();
        let ran = self.runner.run(
            CommandSpec { max_output: MAX_ANSWER, ..CommandSpec::new(line, limit) },
            &mut |stream, chunk| {
                if stream == Stream::Out && answer.len() <= MAX_ANSWER {
                    answer.extend_from_slice(chunk);
                }
            },
        )?;
        ensure!(answer.len() <= MAX_ANSWER, "`{line}` printed over 64 KiB: make it print only the answer");
        let cause = match ran.exit {
            Ok(0) => return Ok(String::from_utf8_lossy(&answer).into_owned()),
            Ok(code) => format!("`{line}` exited {code}"),
            Err(cause) => format!("`{line}` {cause}"),
        };
        bail!(Printed { cause, output: ran.tail, is_of_the_set_up: false })
    }
}

/// Which projects one `tests` check of the contract asks for.
#[derive(Clone, PartialEq)]
pub struct TestScope {
    /// The contract's root, or the check's `cwd`.
    pub folder: PathBuf,
    /// Whether the check takes only the projects in `folder`, and not those of the whole repository.
    pub keeps_to_its_folder: bool,
    pub runner: Option<&'static str>,
    /// The check's own command. If it has one, the check has a single project.
    pub run: Option<CommandLine>,
    pub has_report: bool,
    /// Globs of the files that need no test, relative to the contract's root.
    pub ignore: Vec<String>,
}
