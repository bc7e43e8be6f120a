//! What all formats of tables share: the positions of rows, and the names of columns.

use std::borrow::Cow;
use std::char::REPLACEMENT_CHARACTER as UNREADABLE;

use anyhow::Result;

use super::text::excerpt;
use crate::core::words::listed;
use crate::verify::check::judgement::Unmet;

#[derive(Debug, Clone, Copy, strum::Display)]
pub enum RowPosition {
    #[strum(to_string = "line {0}")]
    Line(u64),
    #[strum(to_string = "row {0}")]
    Item(u64),
}

pub type VisitRow<'a> = dyn FnMut(RowPosition, &[Cow<[u8]>]) -> Result<()> + 'a;

/// Compares column names loosely, so that `Order ID` equals `order_id`. In a file that is not UTF-8, an unreadable byte
/// matches any character outside ASCII, and also a space, which may stand for a no-break space.
pub fn is_same_name(one: &str, other: &str) -> bool {
    let [one, other] =
        [one, other].map(|name| Vec::from_iter(name.replace(['_', '-'], " ").split_whitespace()).join(" "));
    let fit = |pair: [char; 2]| {
        pair[0] == pair[1] || (pair.contains(&UNREADABLE) && !pair.iter().any(char::is_ascii_graphic))
    };
    let [ours, theirs] = [&one, &other].map(|name| Vec::from_iter(name.to_lowercase().chars()));
    one.to_uppercase() == other.to_uppercase()
        || (ours.len() == theirs.len() && ours.into_iter().zip(theirs).all(|pair| fit(pair.into())))
}

pub fn missing_column<S: AsRef<str>>(column: &str, present: impl IntoIterator<Item = S>) -> Unmet {
    let present = listed(present.into_iter().map(|name| format!("{:?}", excerpt(name.as_ref().trim()))));
    Unmet(format!("no column {column:?} among {present}"))
}
