//! Rendering: what was found, as text for a person or JSON for a program.

pub mod checks;
mod entry;
mod table;
mod text;

pub use entry::Entry;
pub use table::{table, terminal_width};
pub use text::{markdown_text, plain};
