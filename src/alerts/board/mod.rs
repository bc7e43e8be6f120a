//! The Agent Board format: tasks and asks kept as JSON files, shared with Qwen Code's `qwen board`.
//! Both programs may work on one board at once, so files, locks and messages follow its 0.24.4.
//! Imports nothing else of this crate.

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
