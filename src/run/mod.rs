//! An unattended run: launch the client, recover within bounds from what is safe to retry, and end in evidence.

mod attempt;
mod cutoff;
mod nudge;
mod outcome;
mod pause;
mod promise;
mod recovery;
mod start;
mod supervisor;

pub use cutoff::Cutoff;
pub use nudge::nudge;
pub use outcome::Outcome;
pub use promise::{Promise, Terms};
pub use recovery::Bounds;
pub use start::{Order, start};
pub use supervisor::{Progress, Surroundings};
