//! `scope`: the work stayed where it belongs.

use std::path::Path;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Kind, Needs};
use crate::core::words::listed;
use crate::storage::config::Patterns;
use crate::verify::check::{CheckContext, Judgement, require};

/// The check passes when the work changed no file outside `paths`. An output that another check names with no glob may change too.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scope {
    /// The files that the work may change, as globs.
    paths: Patterns,
}

impl Kind for Scope {
    fn expected(&self) -> String {
        format!("no change outside {}", self.paths)
    }

    fn judge(&self, context: &CheckContext) -> Result<Judgement> {
        let declared = &context.declared_files;
        let is_declared = |path: &Path| declared.contains(&context.root().join(path)) && !self.paths.excludes(path);
        let outside = context.blamed(|path| {
            let is_anothers = context.is_of_a_package && path.starts_with("..");
            !(is_anothers || self.paths.matches(path) || is_declared(path))
        })?;
        require!(outside.is_empty(), "out of scope: {}", listed(outside.iter().map(|(path, _)| path.display())));
        Ok(Judgement::passed("every change is in scope"))
    }

    fn needs(&self) -> Needs<'_> {
        Needs {
            changes_of: Some(&self.paths),
            also_reads: Some(Box::new(|path| !self.paths.matches(path))),
            ..Needs::default()
        }
    }
}
