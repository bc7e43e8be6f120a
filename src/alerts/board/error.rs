//! The errors of a board. Scripts match on these messages, so they are the same as those of `qwen board`.

use std::io;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A name, id, text or time that the format does not allow. Nothing was written.
    #[error("{0}")]
    Invalid(String),
    #[error("{kind} \"{id}\" not found.")]
    NotFound { kind: &'static str, id: String },
    /// The file is there but breaks a rule of the format. It is left as it is.
    #[error("{0}")]
    Malformed(String),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("Lock file is already being held")]
    LockBusy,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The record is valid, but its state does not allow the operation.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("Task \"{id}\" is already completed.")]
    AlreadyCompleted { id: String },
    #[error("Task \"{id}\" is already claimed by \"{}\".", owner.as_deref().unwrap_or("null"))]
    AlreadyClaimed { id: String, owner: Option<String> },
    #[error("Task \"{id}\" is not in progress for \"{actor}\".")]
    NotInProgress { id: String, actor: String },
    #[error("Ask \"{id}\" is addressed to \"{to}\".")]
    AddressedToAnother { id: String, to: String },
    #[error("Ask \"{id}\" is already {state}.")]
    AlreadySettled { id: String, state: String },
}

/// Fails with `message` unless `rule` holds.
pub(super) fn require(rule: bool, message: &str) -> Result<()> {
    if rule { Ok(()) } else { Err(invalid(message)) }
}

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::Invalid(message.into())
}
