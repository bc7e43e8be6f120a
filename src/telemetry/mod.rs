//! OTLP in, Prometheus' metrics out. An export goes through `endpoint`, `wire`, `allowlist` and `ledger`
//! to the journal, and only numbers and hashes get past the allowlist.

mod allowlist;
mod census;
mod endpoint;
mod exposition;
mod ledger;
mod receiver;
mod server;
mod wire;

pub use receiver::{Receiver, Reception};
