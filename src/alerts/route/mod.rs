//! Decides who is told what, and when. The router is pure, and the sinks do the sending.

mod alert;
mod batch_end;
mod dry_run;
mod router;
mod routes;
mod sending;
mod sinks;

pub use alert::SessionSubject;
pub use batch_end::tell_of_batch;
pub use dry_run::{DryRun, PlannedAlert};
pub use router::{Grouping, due_in, grouping, outcome_of};
pub use routes::{Route, Routes};
pub use sinks::{Need, SendFailure};
