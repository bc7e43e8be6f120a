//! `unchanged`: protected files were left alone.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Kind;
use crate::verify::finding::{Finding, listed, require};
use crate::verify::patterns::Patterns;
use crate::verify::scene::Scene;

/// Nothing inside the globs differs from the baseline.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unchanged {
    paths: Patterns,
}

impl Kind for Unchanged {
    fn expected(&self) -> String {
        format!("no change in {}", self.paths)
    }

    fn judge(&self, scene: &Scene) -> Result<Finding> {
        let changes = scene.blamed(|path| self.paths.matches(path))?;
        let named = changes.iter().map(|(path, change)| {
            format!("{} was {}", path.display(), if change.now.is_some() { "changed" } else { "deleted" })
        });
        require!(changes.is_empty(), "{}", listed(named));
        Ok(Finding::passed("nothing there changed"))
    }

    fn patterns(&self) -> Option<&Patterns> {
        Some(&self.paths)
    }
}
