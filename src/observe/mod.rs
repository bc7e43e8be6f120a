//! What is true of sessions now: from their journals, from their telemetry, or from a recording.

pub mod replay;
pub mod sessions;
pub mod telemetry;
