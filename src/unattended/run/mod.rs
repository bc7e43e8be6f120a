//! An unattended run: launches the client, retries what is safe to retry within limits, and reports the evidence.

mod attempt;
mod contract;
mod cutoff;
mod nudge;
mod outcome;
mod pause;
mod recovery;
mod start;
mod supervisor;

pub use attempt::LostConversation;
pub use contract::{ContractChoice, RunContract};
pub use cutoff::Cutoff;
pub use nudge::nudge;
pub use outcome::RunOutcome;
pub use recovery::RecoveryLimits;
pub use start::{RunRequest, session_of, start};
pub use supervisor::{Handover, Progress, RunContext, prompt_after};
