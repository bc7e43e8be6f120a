//! Rendering: what was found, as text for a person or JSON for a program.

mod entry;
mod table;
mod text;

pub use entry::Entry;
pub use table::{table, terminal_width};
pub use text::plain;
