//! Stores the parts of a session's task that are not in its journal.

mod acceptances;
mod batch_folder;
mod bound;
mod calls;
mod diff;
mod folder;
pub mod gate;
mod judged;
mod pieces;
mod progress;
mod report;
pub mod unchecked;
mod under_way;
mod write_times;

pub use acceptances::{Acceptance, Acceptances, sentences_of};
pub use batch_folder::{
    BatchFolder, BatchOrigin, BatchRecord, Delivered, DiffSize, Obstacle, TaskRecord, TaskStage, TaskState,
};
pub use bound::{BoundTask, ContractEdit, predecessors};
pub use calls::{ToolCall, ToolCalls};
pub use diff::{diff_of, task_diff};
pub use folder::{FinishedWork, TaskFolder, note_names, stored_names};
pub use gate::timeout_mismatch;
pub use judged::{Difference, Look, SeenStamps};
pub use pieces::Piece;
pub use progress::Progress;
pub use report::{CheckReport, VerdictReport};
pub use unchecked::{note_contracts_below, note_unchecked};
pub use under_way::{note_write_times, tasks_under_way};
pub use write_times::window_of;
