//! Who is told what, and when. The router is pure; the sinks do the telling.

mod alert;
mod rehearsal;
mod router;
mod routes;
mod sinks;

pub use alert::Message;
pub use rehearsal::{Rehearsal, Sending};
pub use router::{Company, company, due_in, outcome_of};
pub use routes::{Route, Routes};
pub use sinks::{Failure, Need, has_desktop};
