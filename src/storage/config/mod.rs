//! Where things live, the user's settings, and the reading of TOML that people type.

mod command_line;
mod duration;
mod expression;
mod patterns;
mod places;
mod secret;
mod settings;
mod source;
mod stored_path;
mod telemetry;
mod text;

pub use command_line::CommandLine;
pub use duration::{TimeSpan, parse_duration};
pub use expression::{Expression, Expressions};
pub use patterns::{Pattern, Patterns, Texts, is_literal, one_or_many};
pub use places::{config_file, home_dir, state_dir, variable};
pub use secret::Secret;
pub use settings::Settings;
pub use source::{Excerpt, SourceError, SourceFile, nearest};
pub use stored_path::StoredPath;
pub use telemetry::Telemetry;
pub use text::{decode, decode_exactly};
