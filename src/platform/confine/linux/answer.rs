//! What the supervisor says to a system call.

use rustix::io::Errno;

use crate::platform::confine::Refusal;

pub enum Answer {
    Allow,
    /// The call fails as it could outside the sandbox too.
    Fail(Errno),
    /// The call fails only because it is confined.
    Refuse(Errno, Refusal),
}

impl Answer {
    pub fn forbid(what: &str) -> Self {
        Self::Refuse(Errno::PERM, Refusal::Other(what.into()))
    }

    /// The first that does not allow the call.
    pub fn of_all<E>(answers: impl IntoIterator<Item = Result<Self, E>>) -> Result<Self, E> {
        answers.into_iter().find(|answer| !matches!(answer, Ok(Self::Allow))).unwrap_or(Ok(Self::Allow))
    }
}
