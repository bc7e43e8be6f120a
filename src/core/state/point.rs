//! A place in a journal.

use serde::{Deserialize, Serialize};

use crate::core::record::Stamp;

/// A point in a journal. The line number is what stays put when clocks do not.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct JournalPoint {
    pub line: u64,
    pub at: Stamp,
}
