//! `scope`: the work stayed where it belongs.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Kind;
use crate::verify::finding::{Finding, listed, require};
use crate::verify::patterns::Patterns;
use crate::verify::scene::Scene;

/// Nothing outside the globs differs from the baseline, but for the contract's outputs.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scope {
    paths: Patterns,
}

impl Kind for Scope {
    fn expected(&self) -> String {
        format!("no change outside {}", self.paths)
    }

    fn judge(&self, scene: &Scene) -> Result<Finding> {
        let declared = scene.declared_files();
        let outside = scene.changes(|path| !self.paths.matches(path) && !declared.iter().any(|it| it.matches(path)))?;
        require!(outside.is_empty(), "out of scope: {}", listed(outside.iter().map(|(path, _)| path.display())));
        Ok(Finding::passed("every change is in scope"))
    }

    fn patterns(&self) -> Option<&Patterns> {
        Some(&self.paths)
    }
}
