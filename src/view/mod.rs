//! Rendering: what was found, as text for a person or JSON for a program.

mod batch;
pub mod checks;
mod detail;
mod detail_text;
mod explain;
pub mod proof;
mod report;
mod review;
mod row;
mod session_json;
mod status_line;
mod table;
mod text;
mod time_range;
mod timeline;
mod tone;
mod top;

pub use batch::{BatchSummary, TaskSummary};
pub use detail::SessionDetail;
pub use detail_text::{detail_text, heading};
pub use report::PeriodReport;
pub use review::review_text;
pub use row::{SessionRow, rows_of};
pub use session_json::SessionJson;
pub use status_line::{status_line, tally};
pub use table::{table, terminal_width};
pub use text::{age, markdown_text, no_sessions_yet, plain};
pub use timeline::Timeline;
pub use top::{KEYS, top};
