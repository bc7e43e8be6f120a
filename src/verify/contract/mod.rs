//! Contracts: how a prompt names one, where it is found, how it is read, and whether it may run.

mod approval;
mod choice;
mod load;
mod model;
mod parse;
mod sources;
mod task_ref;
mod typed;

pub use approval::{
    approvals_folder, approve, approve_command, approved_at, approved_commands, has_approved_a_package,
    is_an_unapproved_edit, last_approved, note_edit,
};
pub use choice::{TaskChoice, choose_task, is_known, is_no_task, meant_by_prompt};
pub use load::{load, load_existing};
pub use model::{COMMAND_LINE, Check, CheckSpec, ContractOf, FrozenContract, OnMissing, ReadFile, Service, meaning_of};
pub use parse::{Budget, Header};
pub use sources::{ContractFolders, ContractsAtCommit, FOLDER, LooseContract, is_among_contracts};
pub use task_ref::{Arguments, Markup, TaskRef};
pub use typed::{contract_in_waiting, is_in_waiting, shell_warning, typed_contract};
