//! What every kind of check provides.

use std::time::Duration;

use anyhow::Result;

use crate::baseline::WatchedFiles;
use crate::check::{CheckContext, Finding};
use crate::config::Patterns;
use crate::contract::{ContractOf, ReadFile};

/// The keys of a check, and how to judge them.
pub trait Kind {
    /// Reads the files that it refers to, which freezes them, and rejects keys that make no sense together.
    fn prepare(&mut self, _read: &mut ReadFile) -> Result<()> {
        Ok(())
    }

    /// What a pass takes, in a line.
    fn expected(&self) -> String;

    /// An `Unmet` error fails the check. Any other error means that it could not be judged.
    fn judge(&self, context: &CheckContext) -> Result<Finding>;

    /// The files whose changes it judges. Such checks run first.
    fn patterns(&self) -> Option<&Patterns> {
        None
    }

    /// Whether those files count even where git ignores them.
    fn sees_ignored_files(&self) -> bool {
        false
    }

    /// Whether it is skipped once a check on the changes has failed.
    fn is_slow(&self) -> bool {
        false
    }

    /// Whether the baseline must remember the lines of those files.
    fn reads_lines(&self) -> bool {
        false
    }

    /// Whether the baseline must keep the content of dirty files.
    fn needs_the_old_files(&self) -> bool {
        false
    }

    /// Whether it runs other versions of the files, and does so only where they can be confined.
    fn needs_confinement(&self) -> bool {
        false
    }

    /// The path or glob of what the work must deliver.
    fn output(&self) -> Option<&str> {
        None
    }

    /// Whether a change of any file can make it fail, so that another session's may be the cause.
    fn rests_on_all_files(&self) -> bool {
        self.patterns().is_none() && self.output().is_none()
    }

    /// Makes it ask only whether the code works, as after a merge. Returns false for a kind that cannot.
    fn ask_only_if_it_works(&mut self) -> bool {
        false
    }

    /// What it runs, for the user to approve.
    fn command(&self) -> Option<String> {
        None
    }

    /// The programs that it looks for on the hook's PATH.
    fn programs(&self) -> Vec<String> {
        Vec::new()
    }

    /// The longest that it can wait for something else.
    fn time_limit(&self) -> Duration {
        Duration::ZERO
    }
}

pub type Contract = ContractOf<Box<dyn Kind>>;

impl Contract {
    pub fn watched_files(&self) -> WatchedFiles<'_> {
        let specs = || self.checks.iter().map(|check| &*check.spec);
        let patterns =
            |is_wanted: fn(&dyn Kind) -> bool| specs().filter(|it| is_wanted(*it)).filter_map(Kind::patterns).collect();
        WatchedFiles {
            outputs: specs().filter_map(Kind::output).map(str::to_owned).collect(),
            judged: patterns(|_| true),
            even_if_ignored: patterns(|it| it.sees_ignored_files()),
            by_line: patterns(|it| it.reads_lines()),
            needs_the_old_files: specs().any(Kind::needs_the_old_files),
        }
    }
}
