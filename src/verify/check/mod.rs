//! What a check can use: the changes, the project's commands, and readers of files.

mod command_runner;
mod context;
mod environment;
mod formats;
mod frozen_scripts;
mod judgement;
mod leftovers;
mod secrets;
mod services;

pub use command_runner::{CommandResult, CommandRunner, CommandSpec, RunOptions};
pub use context::{CheckContext, Leniency, TestScope};
pub use environment::{has_a_virtual_environment, project_has};
pub use formats::{
    Case, Delimiter, Format, Links, Outline, RowPosition, Schema, TestReport, each_line, each_record, each_row,
    excerpt, has_an_ambiguous_comma, is_blank, is_markdown, json_error, read_bytes, read_text, serve_schema, stream,
    text_of, without_code, write_meaning,
};
pub use frozen_scripts::FrozenScripts;
pub(crate) use judgement::require;
pub use judgement::{Doubted, Excerpt, Finding, Judgement, Printed, Severity, Unmet};
pub use leftovers::Leftovers;
pub use secrets::KnownSecrets;
pub use services::start_service;
