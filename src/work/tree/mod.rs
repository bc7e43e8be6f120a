//! What a work tree held when the work began, and what differs now. The user's index is only ever read.

mod changes;
mod content;
mod deferred;
mod history;
mod ignored;
mod index;
mod inventory;
mod kept;
mod line_hashes;
mod lines;
mod listing;
mod litter;
mod reflog;
mod snapshot;
mod stamp;
mod upstream;

pub use changes::{Change, Changes, Origin};
pub use content::{Content, LARGE_FILE, is_written_since};
pub use deferred::hash_deferred;
pub use inventory::{ignored_entries, inventory, tracked_files, unignored_files, untracked_files};
pub use kept::{StoredFile, forget_all_but};
pub use lines::added_lines;
pub use litter::{can_be_made_again, is_cache, is_litter, is_lock_file};
pub use snapshot::{Snapshot, WatchList};
pub use stamp::{CLOCK_TICK, FileStamp, last_change};
