//! Every exit code.

use std::process::ExitCode;

use crate::core::state::State;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Exit(u8);

impl Exit {
    pub const SUCCESS: Self = Self(0);
    /// The condition that the command tested does not hold, such as that the work is complete.
    pub const UNMET: Self = Self(1);
    /// The call, the contract or the settings are at fault.
    pub const BAD_CALL: Self = Self(2);
}

impl From<State> for Exit {
    fn from(state: State) -> Self {
        match state {
            State::Complete => Self::SUCCESS,
            State::OutcomeMissing => Self::UNMET,
            State::Uncertain => Self(3),
            State::Failed => Self(4),
            State::Stalled => Self(5),
            State::WaitingHuman => Self(6),
            State::Working | State::WaitingBackground => Self(7),
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        exit.0.into()
    }
}
