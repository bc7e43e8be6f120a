//! Streams JSON Lines and the items of a JSON array, one value in memory at a time.

use std::fmt;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserializer;
use serde::de::{Error, SeqAccess, Visitor};
use serde_json::Value;

use super::columns::RowPosition;
use super::document::{Format, json_error};
use super::text::{RowLimit, stream};

type Visit<'a> = dyn FnMut(RowPosition, Value) -> Result<()> + 'a;

/// Visits the value on each line of a JSON Lines file. Blank lines are skipped.
pub fn each_line(path: &Path, visit: &mut Visit) -> Result<()> {
    let limit = RowLimit::default();
    for (line, number) in BufReader::new(limit.guard(stream(path)?)).split(b'\n').zip(1..) {
        let place = RowPosition::Line(number);
        let line = line.context(place)?;
        limit.next_row();
        if !line.trim_ascii().is_empty() {
            // The parser sees one line at a time, so only the column in its error means anything.
            let value = serde_json::from_slice(&line)
                .map_err(|error| Format::Json.unreadable(error.to_string().replace("at line 1 ", "at ")));
            visit(place, value.context(place)?).context(place)?;
        }
    }
    Ok(())
}

pub fn each_item(path: &Path, visit: &mut Visit) -> Result<()> {
    let mut items = Items { limit: RowLimit::default(), visit, stopped_by: None };
    let mut parser = serde_json::Deserializer::from_reader(BufReader::new(items.limit.guard(stream(path)?)));
    let parsed = parser.deserialize_seq(&mut items).and_then(|()| parser.end());
    items.stopped_by.map_or_else(|| parsed.map_err(json_error), Err)
}

struct Items<'a, 'b> {
    limit: RowLimit,
    visit: &'a mut Visit<'b>,
    stopped_by: Option<anyhow::Error>,
}

impl<'de> Visitor<'de> for &mut Items<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array of rows (JSON Lines go in a .jsonl file)")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        for place in (1..).map(RowPosition::Item) {
            let Some(value) = items.next_element()? else { break };
            self.limit.next_row();
            if let Err(error) = (self.visit)(place, value).context(place) {
                self.stopped_by = Some(error);
                return Err(A::Error::custom("stopped"));
            }
        }
        Ok(())
    }
}
