//! All that knows the client: its payloads, environment, status file, transcripts' names and settings.

pub mod environment;
pub mod hooks;
mod labels;
pub mod launch;
mod normalize;
mod payload;
pub mod plugin;
pub mod settings;
mod status_file;
mod stream;
mod tools;

pub use labels::{Label, Labels};
pub use normalize::normalize;
pub use payload::Payload;
pub use status_file::{StatusFile, activity};
pub use stream::{Conversation, TurnEnd};
pub use tools::Reach;
