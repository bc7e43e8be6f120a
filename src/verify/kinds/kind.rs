//! What every kind of check provides.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::storage::config::Patterns;
use crate::verify::check::{CheckContext, Judgement, TestScope};
use crate::verify::contract::{ContractOf, ReadFile};
use crate::work::baseline::WatchedFiles;

/// A kind of check. The implementing type holds the check's keys, and judges the work by them.
pub trait Kind {
    /// Reads the files that the check refers to, which freezes them, and rejects keys that make no sense together.
    fn prepare(&mut self, _read: &mut ReadFile) -> Result<()> {
        Ok(())
    }

    /// Describes in one line what the check needs in order to pass.
    fn expected(&self) -> String;

    /// Judges the work. An `Unmet` error fails the check. Any other error means that the check could not be judged.
    fn judge(&self, context: &CheckContext) -> Result<Judgement>;

    /// Says what the check looks at and what it runs.
    fn needs(&self) -> Needs<'_>;

    /// Returns which projects the check tests. Only a kind that runs projects' tests overrides this.
    fn test_scope(&self, _root: &Path, _is_of_a_package: bool) -> Option<TestScope> {
        None
    }

    /// Makes the check ask only whether the code works, as after a merge. Returns false for a kind that cannot do that.
    fn ask_only_if_it_works(&mut self) -> bool {
        false
    }
}

#[derive(Default)]
pub struct Needs<'a> {
    /// The files whose changes the check judges. Checks that have such files run first.
    pub changes_of: Option<&'a Patterns>,
    /// Whether the files in `changes_of` count even if git ignores them.
    pub ignored_files: bool,
    /// Whether the baseline must remember the lines of the files in `changes_of`.
    pub old_lines: bool,
    /// Whether the baseline must keep the content of dirty files.
    pub old_files: bool,
    /// The path or glob of what the work must deliver.
    pub output: Option<&'a str>,
    /// Whether a change to any file can make the check fail, so that another session's change may be the cause.
    pub all_files: bool,
    /// Tells whether a change to a given file outside the work can make the check fail.
    pub also_reads: Option<PathTest<'a>>,
    /// Whether the check looks at something that is deployed, so that its pass counts as work by itself.
    pub is_of_a_deployment: bool,
    /// The name of the contract's service that the check calls.
    pub service: Option<&'a str>,
    /// Whether the check is slow, and so is skipped once a check on the changes has failed.
    pub is_slow: bool,
    /// Whether the check runs other versions of the files, which it does only where they can be confined.
    pub confinement: bool,
    /// A description of what the check runs, for the user to approve.
    pub command: Option<String>,
    /// The programs that the check looks for on the hook's PATH.
    pub programs: Vec<String>,
    /// The longest that the check can wait for commands or servers.
    pub time_limit: Duration,
}

impl Needs<'_> {
    pub fn may_read(&self, path: &Path) -> bool {
        self.all_files || self.also_reads.as_ref().is_some_and(|reads| reads(path))
    }
}

pub type Contract = ContractOf<Box<dyn Kind>>;

impl Contract {
    /// Lists what each of the contract's checks needs.
    pub fn needs(&self) -> impl Iterator<Item = Needs<'_>> {
        self.checks.iter().map(|check| check.spec.needs())
    }

    pub fn may_read(&self, path: &Path) -> bool {
        self.needs().any(|needs| needs.may_read(path))
    }

    pub fn test_scopes(&self, root: &Path, is_of_a_package: bool) -> Vec<TestScope> {
        self.checks.iter().filter_map(|check| check.spec.test_scope(root, is_of_a_package)).collect()
    }

    pub fn watched_files(&self) -> WatchedFiles<'_> {
        let patterns = |is_wanted: fn(&Needs) -> bool| {
            self.needs().filter(is_wanted).filter_map(|needs| needs.changes_of).collect()
        };
        WatchedFiles {
            outputs: self.needs().filter_map(|needs| needs.output).map(str::to_owned).collect(),
            judged: patterns(|_| true),
            even_if_ignored: patterns(|needs| needs.ignored_files),
            by_line: patterns(|needs| needs.old_lines),
            needs_the_old_files: self.needs().any(|needs| needs.old_files),
        }
    }
}

type PathTest<'a> = Box<dyn Fn(&Path) -> bool + 'a>;
