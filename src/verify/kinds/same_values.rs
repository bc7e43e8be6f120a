//! Compares the rows of tables by their hashes, in little memory. The rows that a finding shows are read again.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};

use anyhow::{Context, Result, bail};

use crate::core::words::counted;
use crate::verify::check::{
    Delimiter, RowPosition, Unmet, each_row, excerpt, has_an_ambiguous_comma, text_of, write_meaning,
};
use crate::work::baseline::Output;

/// The most rows that are shown for each sort of difference: missing, extra and different.
const MAX_SHOWN: usize = 3;

/// The files of one table, and how to read them.
pub struct TableFiles<'a> {
    pub files: &'a [Output],
    pub delimiter: Option<Delimiter>,
    /// The columns that the table must have besides `key` and `values`.
    pub others: &'a [String],
    pub key: &'a [String],
    /// The columns whose values are compared. If there are none, keys are compared by spelling and not by meaning.
    pub values: &'a [String],
}

/// The hashes of each row's key and of its values, sorted.
pub struct Hashed(Vec<(u64, u64)>);

type Visit<'a> = dyn FnMut((u64, u64), &Output, RowPosition, &[Cow<[u8]>]) + 'a;

impl TableFiles<'_> {
    fn each(&self, visit: &mut Visit) -> Result<()> {
        let (columns, mut meaning) = (
            Vec::from_iter([self.others, self.key, self.values].into_iter().flatten().map(String::as_str)),
            Vec::new(),
        );
        let mut hash = |cells: &[Cow<[u8]>]| {
            meaning.clear();
            for cell in cells {
                if self.values.is_empty() {
                    meaning.extend_from_slice(cell)
                } else {
                    write_meaning(cell, &mut meaning)
                }
                meaning.push(0xff);
            }
            let mut hasher = DefaultHasher::new();
            hasher.write(&meaning);
            hasher.finish()
        };
        self.files.iter().try_for_each(|file| {
            let row = &mut |place, cells: &[Cow<[u8]>]| {
                let cells = &cells[self.others.len()..];
                let (key, values) = cells.split_at(self.key.len());
                visit((hash(if key.is_empty() { values } else { key }), hash(values)), file, place, cells);
                Ok(())
            };
            each_row(&file.path, self.delimiter, &columns, &columns, row).with_context(|| file.name.clone())
        })
    }

    /// Returns the number of rows, and their hashes if any column is compared.
    pub fn read(&self) -> Result<(u64, Hashed)> {
        let (mut count, mut hashes, is_compared) = (0, Vec::new(), !self.key.is_empty() || !self.values.is_empty());
        self.each(&mut |row, _, _, _| {
            count += 1;
            hashes.extend(is_compared.then_some(row));
        })?;
        hashes.sort_unstable();
        Ok((count, Hashed(hashes)))
    }

    pub fn require_unique(&self, Hashed(rows): &Hashed) -> Result<()> {
        if self.key.is_empty() || rows.windows(2).all(|pair| pair[0].0 != pair[1].0) {
            return Ok(());
        }
        let is_repeated =
            |key: u64| rows.get(rows.partition_point(|row| row.0 < key) + 1).is_some_and(|row| row.0 == key);
        let (mut first_at, mut fault) = (BTreeMap::new(), None);
        self.each(&mut |(key, _), file, place, cells| {
            let earlier = (fault.is_none() && is_repeated(key))
                .then(|| first_at.insert(key, format!("{place} of {}", file.name)))
                .flatten();
            if let Some(earlier) = earlier {
                let value =
                    excerpt(&Vec::from_iter(cells[..self.key.len()].iter().map(|cell| text_of(cell))).join(", "));
                fault =
                    Some(format!("{}: {place}: {} {value:?} is also on {earlier}", file.name, self.key.join(" + ")));
            }
        })?;
        bail!(Unmet(fault.context("the table changed while it was read")?))
    }

    /// Describes the rows whose keys have these hashes.
    fn shown(&self, keys: &[u64]) -> Result<BTreeMap<u64, String>> {
        let mut shown = BTreeMap::new();
        self.each(&mut |(key, _), _, place, cells| {
            if keys.contains(&key) {
                let named = self
                    .key
                    .iter()
                    .chain(self.values)
                    .zip(cells)
                    .enumerate()
                    .filter(|(index, (name, _))| *index < self.key.len() || !self.key.contains(name));
                let words =
                    Vec::from_iter(named.map(|(_, (name, cell))| format!("{name} {:?}", excerpt(&text_of(cell)))))
                        .join(", ");
                let doubt = if cells.iter().any(|cell| has_an_ambiguous_comma(cell)) {
                    ", whose comma could mean thousands or decimals"
                } else {
                    ""
                };
                shown.entry(key).or_insert(format!("{words} on {place}{doubt}"));
            }
        })?;
        Ok(shown)
    }

    pub fn require_the_same(&self, Hashed(ours): &Hashed, source: &Self, Hashed(theirs): &Hashed) -> Result<()> {
        let [mut missing, mut extra, mut different] = [(); 3].map(|()| Vec::new());
        let (mut ours, mut theirs) = (ours.iter().peekable(), theirs.iter().peekable());
        while ours.peek().is_some() || theirs.peek().is_some() {
            let order = match (ours.peek(), theirs.peek()) {
                (Some(our), Some(their)) => our.0.cmp(&their.0),
                (our, _) => {
                    if our.is_some() {
                        Ordering::Less
                    } else {
                        Ordering::Greater
                    }
                }
            };
            match (ours.next_if(|_| order.is_le()), theirs.next_if(|_| order.is_ge())) {
                (Some(our), Some(their)) => different.extend((our.1 != their.1).then_some(our.0)),
                (our, their) => {
                    extra.extend(our.map(|row| row.0));
                    missing.extend(their.map(|row| row.0));
                }
            }
        }
        if missing.is_empty() && extra.is_empty() && different.is_empty() {
            return Ok(());
        }
        let few = |keys: &[u64]| Vec::from_iter(keys.iter().copied().take(MAX_SHOWN));
        let (here, there) = (
            self.shown(&[few(&extra), few(&different)].concat())?,
            source.shown(&[few(&missing), few(&different)].concat())?,
        );
        let words = |rows: &BTreeMap<u64, String>, key| rows.get(&key).cloned().unwrap_or_default();
        let examples =
            (few(&missing).into_iter().map(|key| format!("missing: {} of the source", words(&there, key))))
                .chain(few(&extra).into_iter().map(|key| format!("extra: {}", words(&here, key))))
                .chain(few(&different).into_iter().map(|key| {
                    format!("different: {}, where the source has {}", words(&here, key), words(&there, key))
                }));
        let counts = format!(
            "{} missing, {} extra and {} different",
            counted(missing.len() as u64, "row"),
            extra.len(),
            different.len()
        );
        bail!(Unmet(format!("{counts}; {}", Vec::from_iter(examples).join("; "))))
    }
}
