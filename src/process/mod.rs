//! The operating system: clocks, process identity, children in groups of their own, git and HTTP.

mod clock;
mod detach;
mod git;
mod group;
mod http;
mod identity;
mod strays;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;
mod tail;
pub mod tmux;
mod work_tree;

pub use clock::{local_zone, now};
pub use detach::{detach, on_path, sibling};
pub use git::Git;
pub use group::{Ending, Group, Job, Stream};
pub use http::Url;
pub use identity::{identify, is_alive, lineage, started_at};
pub use strays::{MARK, Strays, reap};
pub use system::arguments_of;
pub use tail::Tail;
pub use work_tree::{WorkTree, relative, resolve, top_of};
