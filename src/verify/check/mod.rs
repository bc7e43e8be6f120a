//! What a check can use: the changes, the project's commands, and readers of files.

mod command_runner;
mod context;
mod environment;
mod formats;
mod frozen_scripts;
mod judgement;
mod leftovers;
mod secrets;

pub use command_runner::{CommandResult, CommandRunner, CommandSpec, RunOptions};
pub use context::{CheckContext, Leniency, TestScope};
pub use environment::{has_a_virtual_environment, project_has};
pub use formats::{
    Case, Delimiter, Format, Links, Outline, Schema, TestReport, each_line, each_row, excerpt, is_blank, is_markdown,
    json_error, read_bytes, read_text, serve_schema, stream,
};
pub use frozen_scripts::FrozenScripts;
pub(crate) use judgement::require;
pub use judgement::{Doubted, Finding, Judgement, Printed, Severity, Unmet};
pub use leftovers::Leftovers;
pub use secrets::KnownSecrets;
