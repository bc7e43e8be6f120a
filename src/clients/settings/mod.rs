//! Edits the clients' hook settings: JSON files that share one shape, or a file that is all donewatch's.

mod document;
mod entries;
mod file;
mod hook_table;
mod own_file;

pub use document::{Document, strict_value_of, value_of};
pub use entries::{HookLine, Installed, has_other_hook, installed, shell_line};
pub use file::{Extras, SettingsFile};
pub use hook_table::HookTable;
pub use own_file::{OwnFile, STOP_TIMEOUT};
