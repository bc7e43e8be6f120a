//! Runs the checks again where a verdict that passed is outdated.

use anyhow::Result;

use super::standing::is_outdated;
use super::verifier::{Trigger, Verification};
use crate::core::record::{Conclusion, SessionId};
use crate::core::state::Session;
use crate::storage::journal::Store;

/// Whether the verdict passed and is outdated. It costs a `git status`.
pub fn needs_checking_again(store: &Store, id: SessionId, session: &Session) -> bool {
    let may_stand = match session.conclusion() {
        Conclusion::Doubted(doubt) => doubt.is_staleness(),
        conclusion => conclusion == Conclusion::Passed,
    };
    may_stand && session.is_judgeable() && is_outdated(store, id, session)
}

/// Returns whether it was.
pub fn check_again_if_outdated(
    store: &Store,
    id: SessionId,
    session: &Session,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<bool> {
    let is_outdated = needs_checking_again(store, id, session);
    if is_outdated {
        Verification { is_cancelled, ..Verification::new(store, id, None, Trigger::Outdated) }.run()?;
    }
    Ok(is_outdated)
}
