//! Readers of the files that a session delivers.
//! A malformed file fails its check, and a file that exceeds a limit is not judged.

mod cells;
mod columns;
mod delimited;
mod dialect;
mod document;
mod json_rows;
mod links;
mod outline;
mod schema;
mod table;
mod test_report;
mod text;

#[cfg(test)]
mod fuzz;

pub use cells::{has_an_ambiguous_comma, text_of, write_meaning};
pub use columns::RowPosition;
pub use dialect::Delimiter;
pub use document::{Format, json_error};
pub use json_rows::each_line;
pub use links::{Links, is_markdown};
pub use outline::{Outline, without_code};
pub use schema::{Schema, serve_schema};
pub use table::{each_record, each_row};
pub use test_report::{Case, TestReport};
pub use text::{excerpt, is_blank, read_bytes, read_text, stream};
