//! Turns a session's records into its current state.
//! No I/O and no clock: callers pass `now`, so any journal replays to the same answer.

mod advice;
mod alerts;
mod background;
mod classify;
mod dialogs;
mod events;
mod evidence;
mod meter;
mod notes;
mod presence;
mod selector;
mod session;
mod status;
mod supervision;

pub use classify::{Leases, SETTLING, classify, match_row};
pub use notes::times;
pub use selector::Selector;
pub use session::Session;
pub use status::{Reason, State, Status};

use crate::record::Stamp;

/// A point in a journal. The line number is what stays put when clocks do not.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Mark {
    pub line: u64,
    pub at: Stamp,
}

#[cfg(test)]
mod tests;
#[cfg(test)]
pub use tests::for_random_journals;
