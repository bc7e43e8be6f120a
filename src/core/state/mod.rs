//! Turns a session's records into its current state.
//! No I/O and no clock: callers pass `now`, so any journal replays to the same answer.

mod advice;
mod alerts;
mod background;
mod classify;
mod dialogs;
mod events;
mod evidence;
pub mod fold;
mod meter;
mod pairs;
mod parts;
mod presence;
mod selector;
mod session;
mod status;

#[cfg(test)]
mod tests;
pub use classify::{Leases, SETTLING, budget_alarm, classify, match_row};
pub use evidence::Pass;
pub use selector::Selector;
pub use session::Session;
pub use status::{Reason, State, Status};
#[cfg(test)]
pub use tests::for_random_journals;
