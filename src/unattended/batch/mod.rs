//! Runs many tasks from one file or a board.
//! Each has its own worktree, and is committed to its branch once it is complete.

mod board_queue;
mod clean;
mod combine;
mod commit;
mod delivery;
mod extras;
mod file;
mod one_task;
mod plan;
mod redo;
mod schedule;
mod set_up;
mod task_run;
mod trial;
mod worktree;

pub use board_queue::{open_board, work_off_board};
pub use clean::clean;
pub use combine::combine;
pub use one_task::TaskOfABatch;
pub use plan::{GivenClient, Plan};
pub use schedule::run_tasks;
pub use task_run::{Batch, BatchProgress};
pub use trial::dry_run;
