//! Ties a session's work to a contract, and takes its baseline.

mod binder;
mod continuation;
mod start;

pub use binder::{UserNotice, bind_again, bind_at_prompt, bind_at_skill, bind_at_stop, bind_to};
pub use continuation::{continue_session, hand_over};
pub use start::save_next_baseline;
