//! Where things live, the user's settings, and the reading of TOML that people type.

mod command_line;
mod duration;
mod patterns;
mod places;
mod secret;
mod settings;
mod source;
mod stored_path;
mod telemetry;

pub use command_line::CommandLine;
pub use duration::{TimeSpan, parse_duration};
pub use patterns::{Expression, Expressions, Pattern, Patterns, Texts, is_literal, one_or_many};
pub use places::{config_file, data_dir, home_dir, state_dir, variable};
pub use secret::Secret;
pub use settings::Settings;
pub use source::{Excerpt, SourceError, SourceFile, decode, decode_exactly, nearest};
pub use stored_path::StoredPath;
pub use telemetry::Telemetry;
