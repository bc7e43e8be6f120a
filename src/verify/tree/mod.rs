//! What a work tree held when the work began, and what differs now. The user's index is only ever read.

mod changes;
mod content;
mod history;
mod ignored;
mod lines;
mod listing;
mod snapshot;

pub use changes::{Change, Changes};
pub use content::{Content, LARGE_FILE, is_written_since};
pub use lines::added_lines;
pub use snapshot::{Snapshot, Watch};
