//! What all formats of tables share: places of rows, and names of columns.

use std::borrow::Cow;

use anyhow::Result;

use super::text::excerpt;
use crate::check::finding::Unmet;
use crate::words::listed;

#[derive(Debug, Clone, Copy, strum::Display)]
pub enum RowPosition {
    #[strum(to_string = "line {0}")]
    Line(u64),
    #[strum(to_string = "row {0}")]
    Item(u64),
}

pub type VisitRow<'a> = dyn FnMut(RowPosition, &[Cow<[u8]>]) -> Result<()> + 'a;

/// `Order ID` is `order_id`.
pub fn is_same_name(one: &str, other: &str) -> bool {
    let words =
        |name: &str| name.replace(['_', '-'], " ").split_whitespace().map(str::to_lowercase).collect::<Vec<_>>();
    words(one) == words(other)
}

pub fn missing_column<S: AsRef<str>>(column: &str, present: impl IntoIterator<Item = S>) -> Unmet {
    let present = listed(present.into_iter().map(|name| format!("{:?}", excerpt(name.as_ref().trim()))));
    Unmet(format!("no column {column:?} among {present}"))
}
