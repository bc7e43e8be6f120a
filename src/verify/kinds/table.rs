//! `table`: an export has its columns, the right number of whole rows, and no key twice.

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Kind, Needs};
use super::rows::{COUNT_TIMEOUT, Rows};
use super::same_values::TableFiles;
use crate::core::words::{all_of, counted};
use crate::storage::config::{Texts, one_or_many};
use crate::verify::check::{CheckContext, Delimiter, FrozenScripts, Judgement, Schema, each_record};
use crate::verify::contract::ReadFile;

/// The check passes when a table has its columns, the right number of whole rows, and no key twice.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Table {
    /// A CSV, TSV, .jsonl or .json file, or a glob: the rows of all matches count together.
    path: String,
    /// With false, the file may be older than the task. Default: true.
    fresh: Option<bool>,
    /// The columns that it must have, in any order and letter case.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "Texts")]
    columns: Vec<String>,
    /// How many rows it must have: a number, or [a table of bounds](#the-rows-of-a-table). Default: at least one.
    #[serde(default)]
    rows: Rows,
    /// The columns of its key: no two rows may agree in all of them.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "Texts")]
    unique: Vec<String>,
    /// The columns that must hold what `rows.same_as` holds, row for row by the `unique` key.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "Texts")]
    same_values: Vec<String>,
    /// The JSON Schema that each row must fit: a file's path, or a table.
    schema: Option<Schema>,
    /// What separates the cells. Default: a comma, semicolon, tab or bar, whichever fits.
    delimiter: Option<Delimiter>,
    #[serde(skip)]
    scripts: FrozenScripts,
}

impl Kind for Table {
    fn prepare(&mut self, read: &mut ReadFile) -> Result<()> {
        self.scripts = self.rows.command().map(|line| FrozenScripts::of(line, None, read)).unwrap_or_default();
        ensure!(self.named_columns().iter().all(|name| !name.trim().is_empty()), "a column has no name: give it one");
        ensure!(
            self.same_values.is_empty() || self.rows.source().is_some(),
            "`same_values` needs a source: add rows = {{ same_as = \"PATH\" }}"
        );
        self.schema.iter_mut().try_for_each(|schema| schema.prepare(read))?;
        self.rows.validate(&self.path)
    }

    fn expected(&self) -> String {
        let demands = [
            Some(self.rows.to_string()),
            (!self.columns.is_empty()).then(|| format!("the columns {}", all_of(&self.columns))),
            (!self.unique.is_empty()).then(|| format!("no repeated {}", self.unique.join(" + "))),
            (!self.same_values.is_empty()).then(|| format!("the same {} as its source", all_of(&self.same_values))),
            self.schema.as_ref().map(|schema| format!("rows that fit {schema}")),
        ];
        format!("{} has {}", self.path, demands.into_iter().flatten().collect::<Vec<_>>().join(", and "))
    }

    fn judge(&self, context: &CheckContext) -> Result<Judgement> {
        self.scripts.require_intact(context.root())?;
        let outputs = context.outputs(&self.path, self.fresh.unwrap_or(true))?;
        let columns = self.named_columns();
        let others = Vec::from_iter(
            self.columns.iter().filter(|name| !self.unique.contains(name) && !self.same_values.contains(name)).cloned(),
        );
        let table = TableFiles {
            files: &outputs,
            delimiter: self.delimiter,
            others: &others,
            key: &self.unique,
            values: &self.same_values,
        };
        let ((count, hashed), mut source_count) = (table.read()?, None);
        table.require_unique(&hashed)?;
        let found = format!("{} has {}", self.path, counted(count, "row"));
        if let Some(path) = self.rows.source().filter(|_| !self.same_values.is_empty()) {
            let source = TableFiles {
                files: &context.outputs(path, false).context("the source")?,
                delimiter: None,
                others: &[],
                ..table
            };
            let (rows, hashed_source) = source.read().context("the source")?;
            table
                .require_the_same(&hashed, &source, &hashed_source)
                .with_context(|| format!("{found}, and against {path}"))?;
            source_count = Some(rows);
        }
        self.rows.judge(count, source_count, &found, &columns, context)?;
        for (schema, file) in self.schema.iter().flat_map(|schema| outputs.iter().map(move |file| (schema, file))) {
            each_record(&file.path, self.delimiter, &columns, schema, &mut |_, row| schema.judge(&row))
                .with_context(|| file.name.clone())?;
        }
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
    fn named_columns(&self) -> Vec<&str> {
        self.columns.iter().chain(&self.unique).chain(&self.same_values).map(String::as_str).collect()
    }
}
