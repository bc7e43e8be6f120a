//! Rendering: what was found, as text for a person or JSON for a program.

pub mod checks;
mod dossier;
mod entry;
mod grounds;
mod report;
mod sheet;
mod stretch;
mod table;
mod tally;
mod text;
mod timeline;
mod tone;
mod top;

pub use dossier::Dossier;
pub use entry::Entry;
pub use report::Report;
pub use sheet::{heading, sheet};
pub use table::{table, terminal_width};
pub use tally::tally;
pub use text::{NO_SESSIONS_YET, age, markdown_text, plain};
pub use timeline::Timeline;
pub use top::top;
