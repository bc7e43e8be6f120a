//! Receives OTLP and serves Prometheus metrics. An export goes through `endpoint`, `wire`, `allowlist` and `recorder`
//! to the journal, and only numbers and hashes get past the allowlist.

mod allowlist;
mod counts;
mod endpoint;
mod exposition;
mod receiver;
mod reception;
mod recorder;
mod server;
mod wire;

pub use receiver::Receiver;
pub use reception::Reception;
