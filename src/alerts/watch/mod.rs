//! The watcher notices what fires no hook, journals it, routes changes of state and applies retention.
//! It has no state of its own. All that it knows is in the journals, so it can be killed at any moment.

mod dispatcher;
mod lock;
mod retention;
mod session_variables;
mod sessions;
mod wake;
mod watcher;

pub use lock::{Heartbeat, WatcherLock, ensure_watcher, replace_a_killed_watcher};
pub use retention::sweep;
pub use session_variables::{Sender, share_variables};
pub use watcher::watch;
