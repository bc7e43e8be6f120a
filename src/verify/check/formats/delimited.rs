//! Streams CSV and similar formats. Every row must line up with the header, and every quote must close.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};
use std::mem;
use std::path::Path;

use anyhow::{Context, Result};
use csv::{ByteRecord, Reader};

use super::columns::{RowPosition, VisitRow, is_same_name, missing_column};
use super::dialect::{Delimiter, Dialect, fits, is_filled, names};
use super::text::{RowLimit, stream};
use crate::core::words::counted;
use crate::storage::config::decode;
use crate::verify::check::judgement::Unmet;
use crate::verify::check::require;

const SAMPLE_BYTES: u64 = 256 << 10;

/// A sentinel row that is read after the file, to detect a quote that is never closed.
/// The parser lets the end of input close a quote, but an open quote swallows this row.
const LAST_ROW: &[u8] = b"\n\0end";

pub struct Delimited {
    reader: Reader<Box<dyn Read>>,
    limit: RowLimit,
    title_rows: usize,
}

impl Delimited {
    pub fn open(path: &Path, delimiter: Option<Delimiter>, likely_columns: &[&str]) -> Result<Self> {
        let (mut text, mut sample) = (LineFeeds { text: stream(path)?, was_return: false }, Vec::new());
        text.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample)?;
        let Dialect { delimiter, title_rows, .. } = Dialect::detect(&sample, delimiter, likely_columns)?;
        let limit = RowLimit::default();
        let text: Box<dyn Read> = Box::new(limit.guard(Cursor::new(sample).chain(text).chain(LAST_ROW)));
        Ok(Self { reader: delimiter.reader(text), limit, title_rows })
    }

    pub fn each_row(self, columns: &[&str], visit: &mut VisitRow) -> Result<()> {
        self.each_row_of(&mut |names| columns.iter().map(|column| index_of(column, names)).collect(), visit)
    }

    /// Visits each row. `choose` is given the header's names, and returns the indexes of the cells that are wanted.
    pub fn each_row_of(
        mut self,
        choose: &mut dyn FnMut(&[String]) -> Result<Vec<usize>>,
        visit: &mut VisitRow,
    ) -> Result<()> {
        let (mut header, mut row) = (ByteRecord::new(), ByteRecord::new());
        for _ in 0..self.title_rows {
            self.next(&mut header)?;
        }
        let top = self.next(&mut header)?.ok_or(Unmet("has no header".into()))?;
        let names = names(&header);
        let indexes = choose(&names)?;
        let mut below = ByteRecord::new();
        let mut upcoming = self.next(&mut below)?;
        while let Some(place) = upcoming {
            mem::swap(&mut row, &mut below);
            upcoming = self.next(&mut below)?;
            if upcoming.is_none() && is_totals(&row) {
                break;
            }
            let (found, wanted) = (row.len() as u64, names.len());
            require!(
                fits(&row, &header),
                "{place} has {}, and the header on {top} has {wanted}",
                counted(found, "cell")
            );
            require!(row != header, "{place} repeats the header");
            let cells: Vec<_> =
                indexes.iter().map(|&index| Cow::from(row.get(index).unwrap_or_default().trim_ascii())).collect();
            visit(place, &cells).context(place)?;
        }
        Ok(())
    }

    /// Reads the next row that is not blank, and returns its position.
    fn next(&mut self, row: &mut ByteRecord) -> Result<Option<RowPosition>> {
        loop {
            self.limit.next_row();
            let near = RowPosition::Line(self.reader.position().line());
            let is_read = self.reader.read_byte_record(row).context(near)?;
            if !is_read || row.as_slice() == &LAST_ROW[1..] {
                return Ok(None);
            }
            let is_open = row.as_slice().ends_with(LAST_ROW);
            // The line is counted back from the row's end, since the parser places a row at the blank lines above it.
            let breaks = row.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
            let place = RowPosition::Line(self.reader.position().line() - breaks - u64::from(!is_open));
            require!(!is_open, "{place} opens a quote that is never closed");
            if is_filled(row) {
                return Ok(Some(place));
            }
        }
    }
}

/// Returns whether this is a row of totals. If a last row of totals counted as data, it would hide a missing row.
fn is_totals(row: &ByteRecord) -> bool {
    let label = decode(row.iter().find(|cell| !cell.trim_ascii().is_empty()).unwrap_or_default());
    ["total", "totals", "grand total", "sum"].iter().any(|word| is_same_name(label.trim_end_matches(':'), word))
}

fn index_of(column: &str, names: &[String]) -> Result<usize> {
    let mut similar = (0..names.len()).filter(|&index| is_same_name(&names[index], column));
    let first = similar.next().ok_or_else(|| missing_column(column, names))?;
    let mut exact = (0..names.len()).filter(|&index| names[index] == column);
    match (similar.next(), exact.next(), exact.next()) {
        (None, ..) => Ok(first),
        (_, Some(index), None) => Ok(index),
        _ => Err(Unmet(format!("two columns are called {column:?}")).into()),
    }
}

/// A reader that turns every line ending into a line feed, since the parser counts only those.
struct LineFeeds<R> {
    text: R,
    was_return: bool,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (count, mut kept) = (self.text.read(buffer)?, 0);
        for index in 0..count {
            let byte = buffer[index];
            if !(mem::replace(&mut self.was_return, byte == b'\r') && byte == b'\n') {
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += 1;
            }
        }
        if kept == 0 && count > 0 { self.read(buffer) } else { Ok(kept) }
    }
}
