//! One way to walk the rows of a table, whether it is delimited text, JSON Lines or a JSON array.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::cells::typed;
use super::columns::{RowPosition, VisitRow, is_same_name, missing_column};
use super::delimited::Delimited;
use super::dialect::Delimiter;
use super::document::Format;
use super::json_rows::{each_item, each_line};
use super::schema::Schema;
use super::text::{excerpt, is_blank};
use crate::verify::check::judgement::Unmet;
use crate::verify::check::require;

/// Visits each row's cells of the `required` columns. `likely` columns only help to find the header.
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

/// Visits each row as a JSON object. A cell of delimited text gets the name and the type that the schema has for it.
pub fn each_record(
    path: &Path,
    delimiter: Option<Delimiter>,
    likely: &[&str],
    schema: &Schema,
    visit: &mut dyn FnMut(RowPosition, Value) -> Result<()>,
) -> Result<()> {
    let (asked, columns) = (schema.properties(), OnceCell::new());
    let column = |name: &String| {
        asked.iter().find(|(own, _)| is_same_name(own, name)).cloned().unwrap_or((name.trim().into(), Vec::new()))
    };
    let choose = &mut |names: &[String]| {
        Ok((0..columns.get_or_init(|| Vec::from_iter(names.iter().map(column))).len()).collect())
    };
    match Format::of(path) {
        Some(Format::Jsonl) => each_line(path, visit),
        Some(Format::Json) => each_item(path, visit),
        _ => Delimited::open(path, delimiter, likely)?.each_row_of(choose, &mut |place, cells| {
            let named = columns.get().into_iter().flatten().zip(cells).filter(|((name, _), _)| !name.is_empty());
            visit(place, named.filter_map(|((name, types), cell)| Some((name.clone(), typed(cell, types)?))).collect())
        }),
    }
}
