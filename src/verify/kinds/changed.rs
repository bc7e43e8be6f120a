//! `changed`: the work touched the files that it was meant to.

use std::path::Path;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Kind, Needs};
use crate::core::words::listed;
use crate::storage::config::{Pattern, Patterns, StoredPath};
use crate::verify::check::{CheckContext, Judgement, require};
use crate::verify::contract::is_among_contracts;
use crate::work::author::Author;
use crate::work::tree::Change;

/// The check passes when the work changed a file that each glob matches.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Changed {
    /// The globs that must each match a changed file.
    paths: Patterns,
    /// With true, a change that matches any one glob is enough.
    #[serde(default)]
    any: bool,
    /// With true, the changes must also be committed.
    #[serde(default)]
    committed: bool,
}

impl Kind for Changed {
    fn expected(&self) -> String {
        let which = match (self.paths.included.len(), self.any) {
            (1, _) => "",
            (_, true) => "one of ",
            (_, false) => "each of ",
        };
        let files = match &*self.paths.to_string() {
            "**" => "any file".into(),
            "**, !.donewatch/**" => "any file outside .donewatch/".into(),
            globs => format!("{which}{globs}"),
        };
        format!("a {}change in {files}", if self.committed { "committed " } else { "" })
    }

    fn judge(&self, context: &CheckContext) -> Result<Judgement> {
        let is_of_contracts =
            |all: Vec<(&StoredPath, &Change)>| !all.is_empty() && all.iter().all(|(path, _)| is_among_contracts(path));
        if context.runner.options.reviews_contracts && is_of_contracts(context.changes(|_| true)?) {
            return Ok(Judgement::passed("only contracts changed"));
        }
        // `**` matches any change, even one outside the contract's package.
        let matches = |glob: &Pattern, path: &Path| glob.matches(path) || glob.text == "**";
        let mut changes = context
            .changes(|path| self.paths.included.iter().any(|glob| matches(glob, path)) && !self.paths.excludes(path))?;
        changes.retain(|(_, change)| !matches!(change.author(), Author::Unproven | Author::Person));
        if self.committed {
            let pending: Vec<_> = changes.iter().filter(|(path, it)| it.is_dirty && context.blames(path, it)).collect();
            require!(pending.is_empty(), "not committed: {}", listed(pending.iter().map(|(path, _)| path.display())));
            changes.retain(|(_, change)| change.is_committed);
        }
        changes.retain(|(_, change)| context.credits(change));
        let globs = self.paths.included.iter();
        let unmet: Vec<_> = globs.filter(|glob| !changes.iter().any(|(path, _)| matches(glob, path))).collect();
        let is_met = if self.any { !changes.is_empty() } else { unmet.is_empty() };
        let wants_any = unmet.iter().any(|glob| glob.text == "**");
        require!(is_met || !wants_any || !is_of_contracts(context.changes(|_| true)?), "only contracts changed");
        require!(is_met || !wants_any, "no file has changed");
        require!(is_met, "no change in {}", listed(unmet.iter().map(|glob| &glob.text)));
        Ok(Judgement::passed(listed(changes.iter().map(|(path, _)| path.display()))))
    }

    fn needs(&self) -> Needs<'_> {
        Needs { changes_of: Some(&self.paths), ignored_files: true, ..Needs::default() }
    }
}
