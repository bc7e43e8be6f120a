//! All that depends on the operating system: files, clocks, processes and signals, and the programs git, ssh and tmux.

mod capped;
mod clock;
mod confine;
mod desktop;
mod detach;
pub mod files;
mod git;
mod group;
mod http;
mod identity;
mod mailbox;
mod marked;
mod metadata;
pub mod signals;
mod ssh;
pub mod stdin;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;
mod temporary;
pub mod tmux;
mod variables;
mod work_tree;

pub use capped::{CappedProcess, serve_capped};
pub use clock::{file_clock, local_zone, now};
pub use confine::{
    Policy, REPORTS_REFUSALS, Refusal, Refusals, Service, Unconfinable, confined, read_refusals, run_confined,
};
pub use desktop::{Desktop, copy_to_clipboard, notification};
pub use detach::{become_program, detach, in_own_session, on_path, sibling, without_terminal};
pub use git::{Git, USUAL_DEFAULT_BRANCHES};
pub use group::{Ending, Group, Job, Stream, Tail};
pub use http::Url;
pub use identity::{carrying, identify, is_alive, lineage, may_have_started_at, parent_pid, started_at, variables_of};
pub use mailbox::{Mailbox, local_socket};
pub use marked::{MarkedProcesses, RUN_VARIABLE, SparedDaemons, reap_marked};
pub use metadata::{
    ExactTime, copy_owner, inode, is_deleted, mode, modified_at, modified_exactly, os_text, set_mode, symlink,
    takes_writes, touched_at, touched_exactly,
};
pub use ssh::donewatch_on;
pub use system::{
    all_pids, arguments_of, born_at, folder_of, listener_on, listening_sockets, listens_on_a_port, parent_of,
};
pub use temporary::{TemporaryFolder, remove_abandoned_folder};
pub use variables::Variables;
pub use work_tree::{WorkTree, branch_at, git_folder, relative, resolve, top_of};
