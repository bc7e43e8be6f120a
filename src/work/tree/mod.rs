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
pub use inventory::{
    ignored_entries, ignored_sources, inventory, tracked_files, tracked_files_with_submodules, unignored_files,
    untracked_files,
};
pub use kept::{StoredFile, forget_all_but};
pub use line_hashes::read_if_text;
pub use lines::added_lines;
pub use litter::{can_be_made_again, is_cache, is_litter, is_lock_file, is_prose, may_be_source};
pub use manifest::{CLOCK_TICK, Content, FileStamp, LARGE_FILE, Manifest, is_written_since, last_change, made_at};
pub use snapshot::{Snapshot, WatchList};
