//! `table`: an export has its columns, the right number of whole rows, and no key twice.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Kind, Needs};
use super::rows::{COUNT_TIMEOUT, Rows};
use crate::core::words::{counted, listed};
use crate::storage::config::{Texts, one_or_many};
use crate::verify::check::{CheckContext, Delimiter, FrozenScripts, Judgement, Unmet, each_row, excerpt};
use crate::verify::contract::ReadFile;

/// An export has its columns, the right number of whole rows, and no key twice.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Table {
    /// A CSV, TSV, .jsonl or .json file, or a glob: the rows of all matches count together.
    path: String,
    /// With false, it may be older than the task. Default: true.
    fresh: Option<bool>,
    /// The columns that it must have, in any order and letter case.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "Texts")]
    columns: Vec<String>,
    /// How many rows it must have. Default: at least one.
    #[serde(default)]
    rows: Rows,
    /// The columns of its key: no two rows may agree in all of them.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "Texts")]
    unique: Vec<String>,
    /// What separates the cells. Default: a comma, semicolon, tab or bar, whichever fits.
    delimiter: Option<Delimiter>,
    #[serde(skip)]
    scripts: FrozenScripts,
}

impl Kind for Table {
    fn prepare(&mut self, read: &mut ReadFile) -> Result<()> {
        self.scripts = self.rows.command().map(|line| FrozenScripts::of(line, None, read)).unwrap_or_default();
        ensure!(self.named_columns().iter().all(|name| !name.trim().is_empty()), "a column has no name: give it one");
        self.rows.validate(&self.path)
    }

    fn expected(&self) -> String {
        let demands = [
            Some(self.rows.to_string()),
            (!self.columns.is_empty()).then(|| format!("the columns {}", listed(&self.columns))),
            (!self.unique.is_empty()).then(|| format!("no {} twice", self.unique.join(" + "))),
        ];
        format!("{} has {}", self.path, demands.into_iter().flatten().collect::<Vec<_>>().join("; "))
    }

    fn judge(&self, context: &CheckContext) -> Result<Judgement> {
        self.scripts.require_intact(context.root())?;
        let outputs = context.outputs(&self.path, self.fresh.unwrap_or(true))?;
        let columns = self.named_columns();
        let (mut count, mut keys) = (0, HashMap::new());
        for output in &outputs {
            each_row(&output.path, self.delimiter, &columns, &columns, &mut |place, cells| {
                count += 1;
                if self.unique.is_empty() {
                    return Ok(());
                }
                let key = cells[self.columns.len()..].join(&0);
                if let Some((file, first)) = keys.get(&key) {
                    let value = excerpt(&String::from_utf8_lossy(&key).replace('\0', ", "));
                    bail!(Unmet(format!("{} {value:?} is also on {first} of {file}", self.unique.join(" + "))));
                }
                keys.insert(key, (&output.name, place));
                Ok(())
            })
            .with_context(|| output.name.clone())?;
        }
        let found = format!("{} has {}", self.path, counted(count, "row"));
        self.rows.judge(count, &found, &columns, context)?;
        Ok(Judgement::passed(found))
    }

    fn needs(&self) -> Needs<'_> {
        let count = self.rows.command();
        Needs {
            output: Some(&self.path),
            also_reads: Some(Box::new(|path| self.rows.may_read(path))),
            command: count.map(ToString::to_string),
            programs: count.map(|line| line.programs()).unwrap_or_default(),
            time_limit: count.map(|_| COUNT_TIMEOUT).unwrap_or_default(),
            ..Needs::default()
        }
    }
}

impl Table {
    /// The key's columns come last.
    fn named_columns(&self) -> Vec<&str> {
        self.columns.iter().chain(&self.unique).map(String::as_str).collect()
    }
}
