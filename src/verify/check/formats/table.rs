//! One way to walk the rows of a table, whether it is delimited text, JSON Lines or a JSON array.

use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::columns::{VisitRow, is_same_name, missing_column};
use super::delimited::Delimited;
use super::dialect::Delimiter;
use super::document::Format;
use super::json_rows::{each_item, each_line};
use super::text::{excerpt, is_blank};
use crate::verify::check::judgement::Unmet;
use crate::verify::check::require;

/// Gives each row's cells of the `required` columns. `likely` columns only help to find the header.
pub fn each_row(
    path: &Path,
    delimiter: Option<Delimiter>,
    required: &[&str],
    likely: &[&str],
    visit: &mut VisitRow,
) -> Result<()> {
    let mut visit_json = |place, row: Value| visit(place, &cells_of(&row, required)?);
    match Format::of(path) {
        Some(Format::Jsonl) => each_line(path, &mut visit_json),
        _ if is_blank(path)? => Err(Unmet("is empty".into()).into()),
        Some(Format::Json) => each_item(path, &mut visit_json),
        _ => Delimited::open(path, delimiter, likely)?.each_row(required, visit),
    }
}

fn cells_of<'a>(row: &'a Value, columns: &[&str]) -> Result<Vec<Cow<'a, [u8]>>> {
    require!(!row.is_null() && row.as_object().is_none_or(|it| !it.is_empty()), "the row is empty");
    require!(!row[0].is_object(), "an array of rows counts as one row here: name the file .json");
    let cell = |&column: &&str| {
        let row = row.as_object().ok_or_else(|| Unmet(format!("{} is not an object", excerpt(&row.to_string()))))?;
        let similar = || row.iter().find(|(key, _)| is_same_name(key, column)).map(|(_, value)| value);
        Ok(match row.get(column).or_else(similar).ok_or_else(|| missing_column(column, row.keys()))? {
            Value::String(text) => text.trim().as_bytes().into(),
            other => other.to_string().into_bytes().into(),
        })
    };
    columns.iter().map(cell).collect()
}
