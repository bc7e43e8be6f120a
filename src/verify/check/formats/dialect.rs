//! Finds a table's delimiter and its header, which may be below a title.
//! The columns that the contract names decide. Without them, the reading under which most rows line up wins.

use std::cmp::Reverse;
use std::io::Read;

use anyhow::Result;
use csv::{ByteRecord, Reader, ReaderBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::columns::is_same_name;
use crate::storage::config::decode;
use crate::verify::check::require;

const USUAL: [Delimiter; 4] = [Delimiter(b','), Delimiter(b';'), Delimiter(b'\t'), Delimiter(b'|')];
const SAMPLED_ROWS: usize = 100;

/// One ASCII character, such as ";" or "\t".
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Delimiter(u8);

impl TryFrom<String> for Delimiter {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.as_bytes() {
            b"\\t" | b"tab" => Ok(Self(b'\t')),
            [byte] if !b"\"\r\n\0".contains(byte) => Ok(Self(*byte)),
            _ => Err("a delimiter must be one ASCII character, such as \";\" or \"\\t\""),
        }
    }
}

impl Delimiter {
    pub fn reader<R: Read>(self, text: R) -> Reader<R> {
        ReaderBuilder::new().delimiter(self.0).has_headers(false).flexible(true).from_reader(text)
    }

    /// Returns the delimiter that Excel announces in a first line such as `sep=;`.
    fn announced(sample: &[u8]) -> Option<Self> {
        let line = sample.split(|byte| b"\r\n".contains(byte)).next()?.to_ascii_lowercase();
        let (&byte, rest) = line.strip_prefix(b"sep=").or_else(|| line.strip_prefix(b"\"sep="))?.split_first()?;
        rest.iter().all(|&it| it == byte || it == b'"').then_some(Self(byte))
    }
}

/// How many cells a row has, up to the last that is filled.
fn width(row: &ByteRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.trim_ascii().is_empty()).count()
}

/// Returns whether the row has content. Dashes do not count, nor do the usual delimiters, even if another is in use.
pub fn is_filled(row: &ByteRecord) -> bool {
    row.as_slice().iter().any(|&byte| !byte.is_ascii_whitespace() && byte != b'-' && !USUAL.contains(&Delimiter(byte)))
}

pub fn fits(row: &ByteRecord, header: &ByteRecord) -> bool {
    row.len() >= width(header) && width(row) <= header.len()
}

/// Returns the header's names, without quotes. The parser leaves a name's quotes on if a space follows the delimiter.
pub fn names(header: &ByteRecord) -> Vec<String> {
    header.iter().take(width(header)).map(|cell| decode(cell).trim().trim_matches('"').to_owned()).collect()
}

pub struct Dialect {
    pub delimiter: Delimiter,
    /// The number of rows above the header, not counting blank ones.
    pub title_rows: usize,
    merit: DialectScore,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
struct DialectScore {
    columns_found: usize,
    /// The rows that line up under a header of several columns.
    /// This outranks `rows_lined_up`, since any text lines up as a single column.
    rows_in_several_columns: usize,
    rows_lined_up: usize,
}

impl Dialect {
    pub fn detect(sample: &[u8], declared: Option<Delimiter>, columns: &[&str]) -> Result<Self> {
        require!(!sample.contains(&0), "is not text: save it as CSV in UTF-8");
        let announced = Delimiter::announced(sample);
        if let Some(delimiter) = declared.or(announced) {
            return Ok(Self::assuming(delimiter, sample, announced.is_some().into(), columns));
        }
        let mut readings = USUAL.map(|delimiter| Self::assuming(delimiter, sample, 0, columns));
        readings.sort_by_key(|reading| Reverse(reading.merit));
        let [best, second, ..] = readings;
        require!(
            best.merit != second.merit || best.merit.rows_in_several_columns == 0,
            "both {:?} and {:?} could separate its cells: set `delimiter` or `columns` in the check",
            char::from(best.delimiter.0),
            char::from(second.delimiter.0)
        );
        Ok(best)
    }

    fn assuming(delimiter: Delimiter, sample: &[u8], skipped: usize, columns: &[&str]) -> Self {
        let filled = delimiter.reader(sample).into_byte_records().flatten().filter(is_filled);
        let rows: Vec<_> = filled.skip(skipped).take(SAMPLED_ROWS).collect();
        let found_in = |row| {
            let names = names(row);
            columns.iter().filter(|column| names.iter().any(|name| is_same_name(name, column))).count()
        };
        let columns_found = rows.iter().map(found_in).max().unwrap_or(0);
        let by_name = rows.iter().position(|row| columns_found > 0 && found_in(row) == columns_found);
        let header = by_name.or_else(|| header_by_shape(&rows)).unwrap_or(0);
        let rows_lined_up = rows[header..].iter().filter(|row| fits(row, &rows[header])).count();
        let has_several = rows.get(header).is_some_and(|header| width(header) > 1);
        let rows_in_several_columns = if has_several { rows_lined_up } else { 0 };
        let merit = DialectScore { columns_found, rows_in_several_columns, rows_lined_up };
        Self { delimiter, title_rows: skipped + header, merit }
    }
}

/// Guesses the header: the first row that has several cells, and at least as many as the median row.
fn header_by_shape(rows: &[ByteRecord]) -> Option<usize> {
    let start = rows.iter().position(|row| width(row) > 1)?;
    let body = &rows[start..];
    let frequency = |cells: usize| body.iter().filter(|row| row.len() == cells).count();
    let usual_length = body.iter().map(ByteRecord::len).max_by_key(|&cells| (frequency(cells), cells))?;
    let mut widths: Vec<_> = body.iter().map(width).collect();
    widths.sort_unstable();
    let header = body.iter().position(|row| width(row) >= widths[widths.len() / 2].max(2))?;
    (usual_length > 1).then_some(start + header)
}
