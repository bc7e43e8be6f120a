//! What every kind of check provides.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::storage::config::Patterns;
use crate::verify::check::{CheckContext, Judgement, TestScope};
use crate::verify::contract::{ContractOf, ReadFile};
use crate::work::baseline::WatchedFiles;

/// The keys of a check, and how to judge them.
pub trait Kind {
    /// Reads the files that it refers to, which freezes them, and rejects keys that make no sense together.
    fn prepare(&mut self, _read: &mut ReadFile) -> Result<()> {
        Ok(())
    }

    /// What a pass takes, in a line.
    fn expected(&self) -> String;

    /// An `Unmet` error fails the check. Any other error means that it could not be judged.
    fn judge(&self, context: &CheckContext) -> Result<Judgement>;

    /// What it looks at and what it runs.
    fn needs(&self) -> Needs<'_>;

    /// For a kind that runs projects.
    fn test_scope(&self, _root: &Path, _is_of_a_package: bool) -> Option<TestScope> {
        None
    }

    /// Makes it ask only whether the code works, as after a merge. Returns false for a kind that cannot.
    fn ask_only_if_it_works(&mut self) -> bool {
        false
    }
}

#[derive(Default)]
pub struct Needs<'a> {
    /// The files whose changes it judges. Such checks run first.
    pub changes_of: Option<&'a Patterns>,
    /// Those files count even where git ignores them.
    pub ignored_files: bool,
    /// The baseline must remember the lines of those files.
    pub old_lines: bool,
    /// The baseline must keep the content of dirty files.
    pub old_files: bool,
    /// The path or glob of what the work must deliver.
    pub output: Option<&'a str>,
    /// A change of any file can make it fail, so another session's change may be the cause.
    pub all_files: bool,
    /// Tells whether a change of a file outside the work can make it fail.
    pub also_reads: Option<PathTest<'a>>,
    /// It looks at something that is deployed, so that its pass is work by itself.
    pub is_of_a_deployment: bool,
    /// The one of the contract's services that it calls.
    pub service: Option<&'a str>,
    /// It is skipped once a check on the changes has failed.
    pub is_slow: bool,
    /// It runs other versions of the files, and does so only where they can be confined.
    pub confinement: bool,
    /// What it runs, for the user to approve.
    pub command: Option<String>,
    /// The programs that it looks for on the hook's PATH.
    pub programs: Vec<String>,
    /// The longest that it can wait for something else.
    pub time_limit: Duration,
}

impl Needs<'_> {
    pub fn may_read(&self, path: &Path) -> bool {
        self.all_files || self.also_reads.as_ref().is_some_and(|reads| reads(path))
    }
}

pub type Contract = ContractOf<Box<dyn Kind>>;

impl Contract {
    /// What each of its checks needs.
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
