//! The state and the usage of sessions.

mod replay;
mod seen;
mod status;
mod telemetry;
mod telemetry_fleet;
mod telemetry_receiver;
