//! `unchanged`: protected files were left alone.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Kind, Needs};
use crate::core::words::listed;
use crate::storage::config::Patterns;
use crate::verify::check::{CheckContext, Judgement, require};

/// The check passes when the work changed no file in `paths`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unchanged {
    /// The files that the work must leave alone, as globs.
    paths: Patterns,
}

impl Kind for Unchanged {
    fn expected(&self) -> String {
        format!("no change in {}", self.paths)
    }

    fn judge(&self, context: &CheckContext) -> Result<Judgement> {
        let changes = context.blamed(|path| self.paths.matches(path))?;
        let named = changes.iter().map(|(path, change)| {
            format!("{} was {}", path.display(), if change.now.is_some() { "changed" } else { "deleted" })
        });
        require!(changes.is_empty(), "{}", listed(named));
        Ok(Judgement::passed("nothing there changed"))
    }

    fn needs(&self) -> Needs<'_> {
        Needs {
            changes_of: Some(&self.paths),
            also_reads: Some(Box::new(|path| self.paths.matches(path))),
            ignored_files: true,
            ..Needs::default()
        }
    }
}
