//! What a work tree held when the work began, and what differs now. The user's index is only ever read.

mod changes;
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
mod manifest;
mod reflog;
mod snapshot;
mod upstream;

pub use changes::{Change, Changes};
pub use deferred::hash_deferred;
pub use inventory::{ignored_entries, inventory, tracked_files, unignored_files, untracked_files};
pub use kept::{StoredFile, forget_all_but};
pub use lines::added_lines;
pub use litter::{can_be_made_again, is_cache, is_litter, is_lock_file};
pub use manifest::{CLOCK_TICK, Content, FileStamp, LARGE_FILE, Manifest, is_written_since, last_change};
pub use snapshot::{Snapshot, WatchList};
