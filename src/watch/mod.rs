//! The watcher: notices what fires no hook, journals it, routes changes of state and applies retention.
//! It holds no truth of its own. All that it knows is in the journals, so it can be killed at any moment.

mod courier;
mod hints;
mod post;
mod retention;
mod roster;
mod watcher;

pub use post::{Heartbeat, Post, summon};
pub use retention::sweep;
pub use watcher::watch;
