//! `diff`: what the added lines must say, and must not.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Kind, Needs};
use crate::core::words::listed;
use crate::storage::config::{Expression, Expressions, Patterns};
use crate::verify::check::{CheckContext, Judgement, read_text, require, without_code};
use crate::verify::contract::ReadFile;
use crate::work::tree::added_lines;

/// The check passes when the added lines match each of `adds` and none of `forbids`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Diff {
    /// The files whose added lines count, as globs. Default: every file.
    #[serde(default = "Patterns::everything")]
    paths: Patterns,
    /// Regular expressions, each of which some added line must match.
    #[serde(default)]
    adds: Expressions,
    /// Regular expressions that no added line may match.
    #[serde(default)]
    forbids: Expressions,
    /// With true, `forbids` ignores what a page has in backticks or in a block of code.
    #[serde(default)]
    skip_code: bool,
}

impl Kind for Diff {
    fn prepare(&mut self, _: &mut ReadFile) -> Result<()> {
        ensure!(
            !self.adds.0.is_empty() || !self.forbids.0.is_empty(),
            "this check could never fail: add `adds` or `forbids`"
        );
        Ok(())
    }

    fn expected(&self) -> String {
        let rules = [("match", &self.adds.0), ("never match", &self.forbids.0)];
        let rules =
            rules.iter().filter(|(_, list)| !list.is_empty()).map(|(verb, list)| format!("{verb} {}", listed(*list)));
        format!("lines added to {} {}", self.paths, rules.collect::<Vec<_>>().join(" and "))
    }

    fn judge(&self, context: &CheckContext) -> Result<Judgement> {
        let mut missing: Vec<_> = self.adds.0.iter().collect();
        let (mut forbidden, mut count) = (Vec::new(), 0);
        let mut prose = HashMap::new();
        let changes = context.changes(|path| self.paths.matches(path))?;
        added_lines(context.root(), &changes, |path, change, number, line| {
            count += 1;
            missing.retain(|wanted| !context.credits(change) || !wanted.0.is_match(line));
            let mut is_in_prose = |rule: &Expression| {
                let lines = prose
                    .entry(path.to_owned())
                    .or_insert_with(|| without_code(&read_text(&context.root().join(path)).unwrap_or_default()));
                lines.split(|byte| *byte == b'\n').nth(number - 1).is_none_or(|line| rule.0.is_match(line))
            };
            let broken = self.forbids.0.iter().find(|rule| {
                rule.0.is_match(line) && context.blames(path, change) && (!self.skip_code || is_in_prose(rule))
            });
            forbidden.extend(broken.map(|rule| format!("{}:{number} matches {rule}", path.display())));
        })?;
        require!(forbidden.is_empty(), "{}", listed(forbidden));
        require!(missing.is_empty(), "no added line matches {}", listed(missing));
        Ok(Judgement::passed(format!("lines added: {count}")))
    }

    fn needs(&self) -> Needs<'_> {
        Needs {
            changes_of: Some(&self.paths),
            also_reads: Some(Box::new(|path| self.paths.matches(path))),
            old_lines: true,
            ..Needs::default()
        }
    }
}
