//! The Agent Board format: tasks and asks kept as JSON files, shared with Qwen Code's `qwen board`.
//! Both programs may work on one board at once, so the files, locks and messages follow Qwen Code 0.24.4.
//! From the rest of this crate it uses only a few helpers, and it knows nothing of sessions.
//!
//! It differs from `qwen board` in these ways:
//! - A new record appears whole. `qwen` writes it in place, where a reader can find it empty.
//! - A writer checks that it still holds its lock before it replaces a record, and refreshes the lock then, not on a timer.
//! - Another user's record is replaced by rename where its owner can be kept, and otherwise in place.
//! - A record that is 128 levels deep, or has a number beyond a double's range, counts as malformed.
//! - Half of a surrogate pair reads as U+FFFD, and the keys inside an unknown field are sorted when it is written.
//! - Text after `--` may start with `-`. Help, usage mistakes and errors of JSON or the file system have other words.

mod ask;
mod error;
mod lock;
mod record;
mod render;
mod store;
mod task;
mod verbs;

pub use ask::{Ask, AskState, NewAsk};
pub use error::{Error, Result};
pub use record::{AskId, TaskId, check_actor_name, check_board_name};
pub use render::{one_line, printable};
pub use task::{NewTask, Origin, Task, TaskStatus};
pub use verbs::Board;

pub use crate::clients::find_home;
